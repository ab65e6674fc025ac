//! `--worktree` and `--branch`.

use std::path::PathBuf;

use crate::support::*;

/// Makes the agent note its folder for `worktree`.
fn note_the_folder(sandbox: &Sandbox) -> Step {
    save_output("pwd", sandbox.outside("place"))
}

fn worktree(sandbox: &Sandbox) -> PathBuf {
    sandbox.read("../place").trim_end().into()
}

#[test]
fn a_worktree_has_uncommitted_work_submodules_siblings_and_copied_files() {
    let sandbox = Sandbox::auth_with(&[
        package_manifest("../sibling", ""),
        write("../sibling/src/lib.rs", "pub const ONE: u8 = 1;"),
        package_manifest("../inner", ""),
        write("../inner/src/lib.rs", "pub const ONE: u8 = 1;"),
        within(
            "../inner",
            &[
                git("init -q"),
                git("add -A"),
                git_as_someone("commit -qm inner"),
            ],
        ),
        git("-c protocol.file.allow=always submodule -q add ../inner inner"),
        append_line(".gitignore", "/.env"),
        manifest(
            "copy = ['.env', 'absent']
            checks = ['test -s .env -a -s tests/new.rs']
            [dependencies]
            sibling.path = '../sibling'
            inner.path = 'inner'",
        ),
    ]);
    sandbox.agent(&[&[when(exists("secret"), &[exit(1)], &[solve()])]]);
    sandbox.apply(&[
        write(".env", "KEY=1"),
        touch("secret"),
        append_line("src/lib.rs", "// mine"),
        write(
            "tests/new.rs",
            "#[test] fn ones() { assert_eq!(sibling::ONE, inner::ONE); }",
        ),
    ]);
    let before = sandbox.checkout_state();
    sandbox
        .ralph("task fix-auth --worktree")
        .exits(0)
        .says("no untracked file for `absent`")
        .snapshot("complete");
    assert_eq!(sandbox.checkout_state(), before);

    sandbox.apply(&[write("NEWS", "1"), git("add NEWS"), git("commit -qm news")]);
    sandbox.ralph("merge").exits(0);
    assert_eq!(sandbox.status(), ["?? secret"]);
    assert_eq!(sandbox.git("ls-files .env"), "");
    assert!(sandbox.read("src/lib.rs").ends_with("\n// mine\n"));
    sandbox.apply(&[cargo("test -q")]);
    assert_contains(&sandbox.read("../sibling/src/lib.rs"), "ONE");
}

#[test]
fn a_stopped_worktree_resumes_even_if_its_folder_is_gone_and_abort_leaves_nothing() {
    let sandbox = Sandbox::auth();
    sandbox.agent(&[&[dither(), note_the_folder(&sandbox)]]);
    sandbox.apply(&[append_line("src/lib.rs", "// mine")]);
    let before = sandbox.checkout_state();

    sandbox
        .ralph("task fix-auth --worktree --max-iterations 1")
        .exits(1)
        .says("the worktree stays")
        .snapshot("stopped");
    sandbox.ralph("task --max-iterations 1").exits(1);
    sandbox.apply(&[remove(worktree(&sandbox))]);
    sandbox.ralph("task fix-auth --max-iterations 1").exits(1);
    let source = sandbox.file_at("ralph/fix-auth", "src/lib.rs");
    assert!(
        source.ends_with("\n// mine\n// call 1\n// call 2\n// call 3"),
        "{source}"
    );

    sandbox.ralph("abort").exits(0).snapshot("abort");
    assert_eq!(sandbox.checkout_state(), before);
    assert!(!worktree(&sandbox).exists());
    sandbox.assert_only_main();
    sandbox.agent(&[&[solve()]]);
    sandbox.ralph("task fix-auth --worktree").exits(0);
}

#[test]
fn a_persons_untracked_file_outlives_the_worktree() {
    let endings: [&[Step]; 2] = [&[ralph("task"), ralph("merge")], &[ralph("abort")]];
    for ending in endings {
        let sandbox = Sandbox::auth();
        sandbox.agent(&[&[note_the_folder(&sandbox)], &[solve()]]);
        sandbox
            .ralph("task fix-auth --worktree --max-iterations 1")
            .exits(1);
        sandbox.apply(&[write(worktree(&sandbox).join("ideas.txt"), "thoughts")]);
        sandbox.apply(ending);

        let in_git_folder = files_under(&sandbox.path(".git"));
        let is_set_aside = in_git_folder.iter().any(|file| file.ends_with("ideas.txt"));
        let is_committed = !sandbox.git("log --all --format=%h -- ideas.txt").is_empty();
        assert!(is_set_aside || is_committed, "{ending:?}");
    }
}

#[test]
fn no_worktree_starts_on_top_of_unfinished_work() {
    let sandbox = Sandbox::auth();
    sandbox.agent(&[&[dither()]]);
    sandbox.ralph("task fix-auth --max-iterations 1").exits(1);
    sandbox
        .ralph("task tidy --worktree")
        .exits(2)
        .says("in the middle of the task `fix-auth`")
        .snapshot("on_unfinished_work");
}

#[test]
fn a_chosen_branch_is_remembered_and_never_takes_over_another() {
    let mut transcript = Transcript::default();
    for flags in ["", "--worktree"] {
        let sandbox = Sandbox::auth();
        sandbox.agent(&[&[dither()], &[solve()]]);
        sandbox.git("branch taken");
        let task = |more: &str| sandbox.ralph(&format!("task fix-auth {flags} {more}"));
        for bad in ["main", "taken", "taken/below", "'no good'"] {
            task(&format!("--branch {bad}"))
                .exits(2)
                .add_to(&mut transcript);
        }
        task("--branch topic/auth --max-iterations 1").exits(1);
        task("--branch other")
            .exits(2)
            .says("topic/auth")
            .add_to(&mut transcript);
        task("").exits(0).says("topic/auth");
        sandbox.ralph("merge").exits(0);
        assert_eq!(sandbox.git_lines("branch"), ["* main", "  taken"]);
    }
    transcript.snapshot("refused_branches");
}
