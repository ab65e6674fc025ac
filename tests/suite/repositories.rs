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
    assert_eq!(
        sandbox.files_between("ralph/fix-auth~", "ralph/fix-auth"),
        ["src/lib.rs"]
    );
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
    let before = sandbox.users_things();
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

    assert_eq!(sandbox.users_things(), before);
    assert_eq!(sandbox.git("rev-list --count main..ralph/fix-auth"), "2");
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
}

#[test]
fn a_rollback_leaves_nothing_of_the_attempt() {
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
    for file in ["dump", "out", "clone"] {
        assert!(!sandbox.runs_checkout().has(file), "{file}");
    }
}

#[test]
fn a_rollback_restores_the_copy_of_an_untracked_file_and_none_is_stored_in_git() {
    let sandbox = Sandbox::quick();
    sandbox.apply(&[write("todo.txt", "mine"), write(".env", "SECRET")]);
    roll_back_then_solve(&sandbox, &[write("todo.txt", "theirs")]);
    assert_eq!(sandbox.runs_checkout().read("todo.txt"), "mine");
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
    roll_back_then_solve(
        &sandbox,
        &[
            set_mode("run", 0o644),
            all_of(&["link", "dangling", "out", "data"].map(remove)),
            remove(odd),
            remove(&odd_untracked),
            link("data", sandbox.outside("elsewhere")),
            all_of(&["link/f", "out/f", "dangling"].map(touch)),
            touch(odd.with_extension("new")),
        ],
    );
    let checkout = sandbox.runs_checkout();
    assert_eq!(checkout.git("status --porcelain -uno"), "");
    assert_eq!(sandbox.read("../elsewhere/f"), "safe");
    assert_eq!(checkout.read("nested/f"), "work");
    assert_eq!(checkout.read(odd_untracked), "mine");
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

    let checkout = sandbox.runs_checkout();
    assert_eq!(checkout.at("sub").commit_id("HEAD"), before);
    assert_eq!(checkout.read("sub/f"), "1");
    assert_eq!(sandbox.read("sub/g"), "mine");
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
}

#[test]
fn the_start_has_staged_and_unstaged_work_with_either_kind_of_index() {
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

        assert_eq!(
            sandbox.files_between("main", "ralph/fix-auth~"),
            ["gone", "half", "intended", "staged"]
        );
        sandbox.ralph("abort").exits(0).add_to(&mut transcript);
        assert_eq!(sandbox.checkout_state(), before);
    }
    transcript.snapshot("uncommitted_work");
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
    assert_contains(&sandbox.runs_checkout().read("tests/sessions.rs"), "\r\n");
}

#[test]
fn git_dir_counts_only_where_the_project_has_no_repository() {
    let cases = [
        (git("init -q --bare ../other"), false),
        (rename(".git", "../other"), true),
    ];
    for (setup, counts) in cases {
        let sandbox = Sandbox::quick();
        sandbox.agent(&[&[
            solve(),
            save_output("git branch --show-current", sandbox.outside("seen")),
        ]]);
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
fn no_run_starts_in_the_middle_of_a_bisect() {
    let sandbox = Sandbox::auth();
    let before = sandbox.apply(&[git("bisect start")]).repository_state();
    sandbox
        .task()
        .exits(2)
        .says("bisect is in progress")
        .snapshot("refused_bisect");
    assert_eq!(sandbox.repository_state(), before);
}

#[test]
fn repositories_with_sha_256_or_reftable_work() {
    let mut options = vec!["--object-format=sha256"];
    // Git has had reftable only since 2.45.
    let usage = Sandbox::empty().run("git init -h");
    options.extend(
        (usage.stdout + &usage.stderr)
            .contains("ref-format")
            .then_some("--ref-format=reftable"),
    );
    for option in options {
        let sandbox = Sandbox::quick();
        roll_back_then_solve(
            sandbox.apply(&[init_again(option)]),
            &[git_as_someone("commit -q --allow-empty -m mine")],
        );
        sandbox.ralph("merge").exits(0);
        assert_contains(&sandbox.read("src/lib.rs"), FIX);
    }
}
