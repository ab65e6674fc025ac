//! What a run's checkout has, where it goes, and the run's branch.

use crate::support::*;

#[test]
fn the_checkout_has_uncommitted_work_submodules_siblings_and_the_users_files() {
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
            "checks = ['test -e secret -a -s .env -a -s tests/new.rs']
            [dependencies]
            sibling.path = '../sibling'
            inner.path = 'inner'",
        ),
    ]);

    sandbox.apply(&[
        write(".env", "KEY=1"),
        touch("secret"),
        append_line("src/lib.rs", "// mine"),
        write(
            "tests/new.rs",
            "#[test] fn ones() { assert_eq!(sibling::ONE, inner::ONE); }",
        ),
    ]);
    sandbox.task().exits(0).snapshot("complete");
    sandbox.apply(&[git("add src tests"), git("commit -qm mine")]);
    sandbox.ralph("merge").exits(0);
    assert_eq!(sandbox.status(), ["?? secret"]);
    assert_eq!(sandbox.git("ls-files .env"), "");
    assert!(sandbox.read("src/lib.rs").ends_with("\n// mine\n"));
    sandbox.apply(&[cargo("test -q")]);
    assert_contains(&sandbox.read("../sibling/src/lib.rs"), "ONE");
}

#[test]
fn a_stopped_run_resumes_even_if_its_checkout_is_gone_and_abort_leaves_nothing() {
    let sandbox = Sandbox::auth();
    sandbox.agent(&[&[dither()]]);
    sandbox.apply(&[append_line("src/lib.rs", "// mine")]);
    let before = sandbox.checkout_state();

    sandbox
        .ralph("task fix-auth --worktree=../here --max-iterations 1")
        .exits(1)
        .snapshot("stopped");
    sandbox.ralph("task --max-iterations 1").exits(1);
    sandbox.apply(&[remove("../here")]);
    sandbox.ralph("task fix-auth --max-iterations 1").exits(1);
    let source = sandbox.file_at("ralph/fix-auth", "src/lib.rs");
    assert!(
        source.ends_with("\n// mine\n// call 1\n// call 2\n// call 3"),
        "{source}"
    );

    let checkout = sandbox.runs_checkout();
    sandbox.ralph("abort").exits(0).snapshot("abort");
    assert_eq!(sandbox.checkout_state(), before);
    assert!(!checkout.has("."));
    sandbox.assert_only_main();
    sandbox.agent(&[&[solve()]]);
    sandbox.ralph("task fix-auth --worktree").exits(0);
}

#[test]
fn a_chosen_branch_is_remembered_and_never_takes_over_another() {
    let mut transcript = Transcript::default();
    let sandbox = Sandbox::auth();
    sandbox.agent(&[&[dither()], &[solve()]]);
    sandbox.git("branch taken");
    let task = |more: &str| sandbox.ralph(&format!("task fix-auth {more}"));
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
    transcript.snapshot("refused_branches");
}
