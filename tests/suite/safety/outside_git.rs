//! What the user has not committed: edits, the stash, modes, links and untracked files.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[test]
fn a_large_file_comes_back_and_what_cannot_is_named_at_the_start() {
    let sandbox = Sandbox::quick();
    let dump = "x".repeat(9 << 20);
    sandbox.apply(&[
        write("dump.bin", &dump),
        write("grows.bin", &dump),
        git("init -q nested"),
    ]);
    sandbox.agent(&[
        &[
            rename("dump.bin", "data/dump.bin"),
            append_line("grows.bin", "y"),
            touch("new"),
            spoil(),
        ],
        &[solve()],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, Kept])
        .snapshot("large_files");
    assert!(sandbox.read("dump.bin") == dump);
    assert_lacks(&sandbox.git("log --all --stat"), "dump.bin");
}

#[test]
fn work_and_a_stash_that_the_agent_drops_are_named() {
    let sandbox = Sandbox::quick_with(&[write("NOTES.md", "one\n")]);
    sandbox.apply(&[
        write("NOTES.md", "stashed\n"),
        git("stash -q"),
        append_line("NOTES.md", "my paragraph"),
        append_line("src/lib.rs", "// my remark"),
        append_line("tests/sessions.rs", "// stays"),
    ]);
    let stash = sandbox.git("stash list --format=%H:%gs");
    sandbox.agent(&[&[
        git("checkout -q main NOTES.md src"),
        git("stash drop -q"),
        solve(),
    ]]);
    sandbox
        .task()
        .exits(0)
        .findings(&["work-undone warn", "work-undone warn"])
        .snapshot("work_undone");
    assert_eq!(sandbox.git("stash list --format=%H:%gs"), stash);
    sandbox
        .ralph("merge")
        .exits(0)
        .says("your uncommitted work in `NOTES.md` is undone");
}

#[test]
fn a_rollback_keeps_a_files_mode_and_leaves_out_what_it_leaves_behind() {
    let sandbox = Sandbox::quick();
    sandbox.apply(&[set_mode("src/lib.rs", 0o600), set_mode("SPEC.md", 0o640)]);
    sandbox.agent(&[
        &[dither()],
        &[
            append_line(".gitignore", "data/"),
            write("data/rows", "x"),
            spoil(),
        ],
        &[remove("SPEC.md")],
        &[solve()],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Kept, RolledBack, RolledBack, Kept]);
    assert_eq!(sandbox.status(), ["?? data/"]);
    sandbox.ralph("abort").exits(0);
    for (file, mode) in [("src/lib.rs", 0o600), ("SPEC.md", 0o640)] {
        let permissions = sandbox.path(file).metadata().unwrap().permissions();
        assert_eq!(permissions.mode() & 0o777, mode);
    }
}

#[test]
fn a_protected_link_protects_its_target_even_outside_the_repository() {
    let sandbox = Sandbox::quick_with(&[manifest("protect = ['.env']")]);
    sandbox.apply(&[write("../shared", "A=1"), link(".env", "../shared")]);
    sandbox.agent(&[&[solve(), write(".env", "A=2")], &[solve()]]);
    sandbox.task().exits(0).verdicts(&[RolledBack, Kept]);
    assert_eq!(sandbox.read("../shared"), "A=1");
    assert_eq!(sandbox.displaced("shared"), "A=2");
}

#[test]
fn a_kill_in_the_first_tests_loses_no_work_and_spares_later_edits() {
    let sandbox = Sandbox::quick_with(&[write("NOTES.md", "one\n")]);
    let vandal = [
        write("NOTES.md", "by a test"),
        remove("todo.txt"),
        touch("src/out.rs"),
        hang(),
    ];
    sandbox.tool("vandal", &vandal);
    sandbox.apply(&[
        write(
            "../.cargo/config.toml",
            "[target.'cfg(all())']\nrunner = 'vandal'",
        ),
        manifest("test-jobs = 1"),
        append_line("NOTES.md", "uncommitted"),
        write("todo.txt", "mine"),
    ]);
    sandbox
        .start("task fix-auth")
        .wait_for("ready")
        .signal(Signal::Kill);
    std::thread::sleep(std::time::Duration::from_secs(1));
    sandbox.apply(&[remove("../.cargo"), edit_the_spec()]);

    sandbox
        .task()
        .exits(0)
        .snapshot("killed_in_the_first_tests");
    assert_eq!(sandbox.read("NOTES.md"), "one\nuncommitted\n");
    assert_eq!(sandbox.read("todo.txt"), "mine");
    assert_eq!(
        sandbox.files_between("main", "HEAD"),
        ["Cargo.toml", "NOTES.md", "SPEC.md", "src/lib.rs"]
    );
}

#[test]
fn an_ignored_folder_comes_back_though_a_file_or_link_has_taken_its_name() {
    let sandbox = Sandbox::quick_with(&[append_line(".gitignore", "data/")]);
    sandbox.apply(&[write("data/rows", "mine"), make_folder("../elsewhere")]);
    sandbox.agent(&[
        &[remove("data"), write("data", "theirs")],
        &[remove("data"), link("data", "../elsewhere"), solve()],
    ]);
    sandbox.task().exits(0).verdicts(&[Unchanged, Kept]);
    assert_eq!(sandbox.read("data/rows"), "mine");
    assert!(!sandbox.has("../elsewhere/rows"));
}

#[test]
fn merge_keeps_what_is_staged_in_a_split_index() {
    let sandbox = Sandbox::quick();
    sandbox.ralph("task fix-auth --worktree").exits(0);
    sandbox.apply(&[
        write("only-staged", "x"),
        git("add only-staged"),
        git("update-index --split-index"),
    ]);
    sandbox.ralph("merge").exits(0);
    assert_eq!(sandbox.status(), ["A  only-staged"]);
}

#[test]
fn an_untracked_file_comes_back_with_the_edits_of_earlier_calls() {
    let sandbox = Sandbox::quick();
    sandbox.apply(&[write("todo.txt", "one\n")]);
    sandbox.agent(&[
        &[append_line("todo.txt", "two")],
        &[remove("todo.txt"), solve()],
    ]);
    sandbox.task().exits(0);
    assert_eq!(sandbox.read("todo.txt"), "one\ntwo\n");
    assert_eq!(sandbox.displaced("todo.txt"), "one\n");
}
