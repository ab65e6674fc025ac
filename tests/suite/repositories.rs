//! Awkward repositories, and agents that use git.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::support::*;

/// Plays the mischief in an attempt that breaks a rule, and then the fix.
#[track_caller]
fn roll_back_then_solve(sandbox: &Sandbox, mischief: &[Step]) -> Ran {
    sandbox.agent(&[&[all_of(mischief), edit_the_spec()], &[solve()]]);
    let ran = sandbox.task().exits(0).verdicts(&[RolledBack, Kept]);
    assert_eq!(sandbox.files_between("HEAD~", "HEAD"), ["src/lib.rs"]);
    assert_eq!(sandbox.git("fsck --no-dangling"), "");
    ran
}

#[test]
fn whatever_the_agent_does_with_git_folds_into_one_attempt() {
    let sandbox = Sandbox::quick();
    sandbox.apply(&[
        edit_the_spec(),
        git("stash -q"),
        write("todo.txt", "mine"),
        write(".git/info/exclude", ".env\n"),
        write(".env", "1"),
    ]);
    let main = sandbox.commit_id("main");
    let stash = sandbox.commit_id("stash");
    let commit_a_file = |text: &str| all_of(&[write("f", text), git("add f"), git("commit -qm f")]);
    sandbox.agent(&[
        &[
            git("switch -q main"),
            dither(),
            git("add -A"),
            git("commit -qm mine"),
            git("branch -qD ralph/fix-auth"),
        ],
        &[spoil(), git("stash -qu"), git("clean -fdxq")],
        &[
            git("switch -qc side"),
            commit_a_file("a\n"),
            git("switch -q -"),
            commit_a_file("b\n"),
            may_fail(git("merge side")),
            edit_the_spec(),
        ],
        &[
            solve(),
            git("checkout -q --orphan nowhere"),
            touch(".git/index.lock"),
        ],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Kept, Unchanged, RolledBack, Kept])
        .snapshot("agent_uses_git");

    assert_eq!(sandbox.commit_id("main"), main);
    assert_eq!(
        sandbox.git_lines("stash list --format=%H").pop(),
        Some(stash)
    );
    assert_eq!(sandbox.read("todo.txt"), "mine");
    assert_eq!(sandbox.read(".env"), "1");
    assert!(!sandbox.has(".git/MERGE_HEAD"));
    assert_eq!(sandbox.current_branch(), "ralph/fix-auth");
    assert_eq!(sandbox.status(), ["?? todo.txt"]);
    assert_eq!(sandbox.git("rev-list --count main.."), "2");
    assert_eq!(sandbox.files_between("main", "HEAD"), ["src/lib.rs"]);
}

#[test]
fn what_a_rollback_leaves_behind_stays_out_of_later_snapshots() {
    let sandbox = Sandbox::quick();
    roll_back_then_solve(
        &sandbox,
        &[
            append_line(".gitignore", "dump\nout/"),
            touch("dump"),
            touch("out/a"),
            git("init -q clone"),
            touch("clone/b"),
        ],
    );
    for file in ["dump", "out/a", "clone/b"] {
        assert!(sandbox.has(file), "{file}");
    }
}

#[test]
fn the_original_of_an_untracked_file_that_the_agent_overwrote_is_kept() {
    let sandbox = Sandbox::quick();
    sandbox.apply(&[write("todo.txt", "mine"), write(".env", "SECRET")]);
    roll_back_then_solve(&sandbox, &[write("todo.txt", "theirs")]).snapshot("overwritten");

    assert_eq!(sandbox.read("todo.txt"), "theirs");
    assert_eq!(sandbox.displaced("todo.txt"), "mine");
    for file in files_under(&sandbox.path(".git")) {
        let bytes = std::fs::read(file).unwrap();
        assert_lacks(&String::from_utf8_lossy(&bytes), "SECRET");
    }
}

#[test]
fn links_modes_odd_names_and_nested_repositories_come_through_a_rollback() {
    // The file systems of macOS take only UTF-8.
    let odd = if cfg!(target_os = "linux") {
        Path::new(OsStr::from_bytes(b"caf\xe9 [1]*"))
    } else {
        Path::new("café [1]*")
    };
    let odd_untracked = odd.with_extension("txt");
    let sandbox = Sandbox::quick_with(&[
        write("../elsewhere/f", "safe"),
        write("data/f", "x"),
        write(odd, "x"),
        write("run", "true"),
        set_mode("run", 0o755),
        link("link", "run"),
        link("dangling", "nowhere"),
        link("out", "../elsewhere"),
    ]);
    sandbox.apply(&[
        git("init -q nested"),
        write("nested/f", "work"),
        write(&odd_untracked, "mine"),
    ]);
    let before = sandbox.status();

    roll_back_then_solve(
        &sandbox,
        &[
            set_mode("run", 0o644),
            all_of(&["link", "dangling", "out", "data"].map(remove)),
            remove(odd),
            remove(&odd_untracked),
            link("data", "../elsewhere"),
            all_of(&["link/f", "out/f", "dangling"].map(touch)),
            touch(odd.with_extension("new")),
        ],
    );
    assert_eq!(sandbox.status(), before);
    assert_eq!(sandbox.read("../elsewhere/f"), "safe");
    assert_eq!(sandbox.read("nested/f"), "work");
    assert_eq!(sandbox.read(odd_untracked), "mine");
}

#[test]
fn a_negation_in_a_subfolder_is_honoured() {
    let sandbox = Sandbox::quick_with(&[
        append_line(".gitignore", "*.dat"),
        write("data/.gitignore", "!keep.dat\n"),
    ]);
    sandbox.agent(&[&[
        solve(),
        touch("keep.dat"),
        touch("data/keep.dat"),
        touch("data/other.dat"),
    ]]);
    sandbox.task().exits(0);
    assert_eq!(sandbox.changed_files(), ["data/keep.dat", "src/lib.rs"]);
}

#[test]
fn a_submodule_is_put_back_and_an_edit_inside_it_breaks_a_rule() {
    let sandbox = Sandbox::quick_with(&[
        write("../lib/f", "1"),
        write("../lib/g", "1"),
        within(
            "../lib",
            &[git("init -q"), git("add ."), git_as_someone("commit -qm 1")],
        ),
        git("-c protocol.file.allow=always submodule -q add ../lib sub"),
    ]);
    sandbox.apply(&[write("sub/g", "mine")]);
    let before = sandbox.at("sub").commit_id("HEAD");
    sandbox.agent(&[
        &[solve(), write("sub/f", "2")],
        &[
            within("sub", &[write("f", "3"), git_as_someone("commit -qm 3 f")]),
            edit_the_spec(),
        ],
        &[solve()],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, RolledBack, Kept])
        .says("inside a submodule")
        .snapshot("submodule");

    // The leading space says that the submodule is at the commit that the index has.
    let status = sandbox.git("submodule status");
    assert!(status.starts_with(&format!(" {before}")), "{status}");
    assert_eq!(sandbox.read("sub/f"), "1");
    assert_eq!(sandbox.read("sub/g"), "mine");
    assert_eq!(sandbox.files_between("main", "HEAD"), ["src/lib.rs"]);
}

#[test]
fn abort_gives_back_staged_and_unstaged_work_with_either_kind_of_index() {
    let setups: [&[Step]; 2] = [
        &[git("switch -q --detach")],
        &[
            git("config core.splitIndex true"),
            git("update-index --split-index"),
        ],
    ];
    let mut transcript = Transcript::default();
    for setup in setups {
        println!("with {setup:?}");
        let sandbox = Sandbox::quick_with(&[write("gone", "1\n"), write("half", "1\n")]);
        let new_files = ["staged", "intended", "only-staged", "untracked"];
        sandbox.apply(&new_files.map(|file| write(file, "new\n")));
        sandbox.apply(&[
            write("half", "2\n"),
            git("add half staged only-staged"),
            git("add -N intended"),
            remove("only-staged"),
            remove("gone"),
            write("half", "3\n"),
        ]);
        let before = sandbox.apply(setup).checkout_state();

        let mischief = [
            remove("staged"),
            remove("intended"),
            remove("half"),
            git("status"),
        ];
        roll_back_then_solve(&sandbox, &mischief).add_to(&mut transcript);
        assert_eq!(sandbox.status(), ["?? untracked"]);
        assert_eq!(
            sandbox.files_between("main", "HEAD~"),
            ["gone", "half", "intended", "staged"]
        );
        sandbox.ralph("abort").exits(0).add_to(&mut transcript);
        assert_eq!(sandbox.checkout_state(), before);
    }
    transcript.snapshot("abort_with_uncommitted_work");
}

#[test]
fn a_shallow_clone_with_crlf_hooks_signing_and_no_identity_works() {
    let origin = Sandbox::auth();
    origin.commit(&[no_doctests()]);
    let settings = "-c core.autocrlf=true -c core.safecrlf=true -c commit.gpgsign=true";
    let url = format!("file://{}", origin.project().display());
    origin.git(&format!("clone -q --depth 1 {settings} '{url}' ../shallow"));
    let sandbox = origin.at("../shallow");
    sandbox.git_hook("pre-commit", &[exit(1)]);

    roll_back_then_solve(&sandbox, &[remove("tests/sessions.rs")]);
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
    assert_contains(&sandbox.read("tests/sessions.rs"), "\r\n");
}

#[test]
fn git_dir_counts_only_where_the_project_has_no_repository() {
    let cases = [
        (git("init -q --bare ../other"), false),
        (rename(".git", "../other"), true),
    ];
    for (setup, counts) in cases {
        let sandbox = Sandbox::quick();
        sandbox.agent(&[&[solve(), save_output("git branch --show-current", "../seen")]]);
        sandbox.apply(&[setup]);
        sandbox
            .with_env("GIT_DIR", sandbox.outside("other"))
            .ralph("task fix-auth")
            .exits(0);
        assert_eq!(sandbox.read("../seen"), "ralph/fix-auth\n");
        assert_eq!(sandbox.has("../other/ralph"), counts);
    }
}

/// Replaces the repository with one that `git init` makes with this option.
fn init_again(option: &str) -> Step {
    all_of(&[
        remove(".git"),
        git(&format!("init -q {option}")),
        git("add -A"),
        git_as_someone("commit -qm 1"),
    ])
}

#[test]
fn a_repository_that_libgit2_would_get_wrong_is_refused_untouched() {
    let mut cases = vec![
        ("bisect", git("bisect start"), "bisect is in progress"),
        ("sha256", init_again("--object-format=sha256"), "SHA-256"),
    ];
    // Git has had reftable only since 2.45.
    let usage = Sandbox::empty().run("git init -h");
    if (usage.stdout + &usage.stderr).contains("ref-format") {
        cases.push(("reftable", init_again("--ref-format=reftable"), "reftable"));
    }
    for (name, setup, cause) in cases {
        let sandbox = Sandbox::auth();
        let before = sandbox.apply(&[setup]).repository_state();
        sandbox
            .task()
            .exits(2)
            .says(cause)
            .snapshot(&format!("refused_{name}"));
        assert_eq!(sandbox.repository_state(), before, "{name}");
        assert_eq!(sandbox.calls(), 0, "{name}");
    }
}
