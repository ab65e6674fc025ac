//! What the user has not committed: edits, the stash, links and untracked files.

use crate::support::*;

#[test]
fn nothing_that_the_agent_does_to_its_copies_reaches_the_users_files() {
    let sandbox = Sandbox::quick_with(&[append_line(".gitignore", "data/")]);
    sandbox.apply(&[
        edit_the_spec(),
        git("stash -q"),
        write("data/rows", "mine"),
        write("dump.bin", "x".repeat(9 << 20)),
        write("todo.txt", "one\n"),
        git("init -q nested"),
        make_folder("../elsewhere"),
    ]);
    let before = sandbox.users_things();
    let look = |name| save_output("cat data/rows todo.txt", sandbox.outside(name));
    sandbox.agent(&[
        &[
            remove("data"),
            write("data", "theirs"),
            remove("dump.bin"),
            may_fail(git("stash drop -q")),
        ],
        &[
            look("first"),
            remove("data"),
            link("data", sandbox.outside("elsewhere")),
            spoil(),
        ],
        &[look("second"), append_line("todo.txt", "two"), solve()],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Unchanged, RolledBack, Kept])
        .snapshot("copies");
    assert_eq!(
        [sandbox.read("../first"), sandbox.read("../second")],
        ["mineone\n"; 2]
    );
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
    assert_eq!(sandbox.users_things(), before);
    assert!(!sandbox.has("../elsewhere/rows"));
}

#[test]
fn uncommitted_work_that_the_agent_drops_is_named() {
    let sandbox = Sandbox::quick_with(&[write("NOTES.md", "one\n")]);
    sandbox.apply(&[
        append_line("NOTES.md", "my paragraph"),
        append_line("src/lib.rs", "// my remark"),
        append_line("tests/sessions.rs", "// stays"),
    ]);
    sandbox.agent(&[&[git("checkout -q main NOTES.md src"), solve()]]);
    sandbox
        .task()
        .exits(0)
        .findings(&["work-undone warn", "work-undone warn"])
        .snapshot("work_undone");
}

#[test]
fn a_protected_link_protects_its_target_even_outside_the_repository() {
    let sandbox = Sandbox::quick_with(&[manifest("protect = ['.env']")]);
    sandbox.apply(&[write("../shared", "A=1"), link(".env", "../shared")]);
    sandbox.agent(&[&[solve(), write(".env", "A=2")], &[solve()]]);
    sandbox.task().exits(0).verdicts(&[RolledBack, Kept]);
    assert_eq!(sandbox.read("../shared"), "A=1");
}

#[test]
fn a_kill_in_the_first_tests_leaves_nothing_of_what_they_wrote() {
    let sandbox = Sandbox::quick_with(&[write("NOTES.md", "one\n")]);
    sandbox.tool(
        "vandal",
        &[write("NOTES.md", "by a test"), touch("src/out.rs"), hang()],
    );
    sandbox.apply(&[write(
        "../.cargo/config.toml",
        "[target.'cfg(all())']\nrunner = 'vandal'",
    )]);
    sandbox
        .start("task fix-auth --config test-jobs=1")
        .wait_for("ready")
        .signal(Signal::Kill);
    sandbox.apply(&[remove("../.cargo")]).task().exits(0);
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
}

#[test]
fn merge_keeps_what_is_staged_in_a_split_index() {
    let sandbox = Sandbox::quick();
    sandbox.task().exits(0);
    sandbox.apply(&[
        write("only-staged", "x"),
        git("add only-staged"),
        git("update-index --split-index"),
    ]);
    sandbox.ralph("merge").exits(0);
    assert_eq!(sandbox.status(), ["A  only-staged"]);
}

#[test]
fn a_folder_too_large_to_copy_can_be_read_and_is_copied_if_the_task_names_it() {
    for (key, kind) in [("", "symbolic link"), ("copy = 'big'", "directory")] {
        let sandbox = Sandbox::quick_with(&[append_line(".gitignore", "big/"), manifest(key)]);
        sandbox.apply(&[
            write("big/small", "rows"),
            run("truncate -s 600M big/sparse"),
        ]);
        let look = save_output(
            "sh -c 'cat big/small; stat -c %F big'",
            sandbox.outside("seen"),
        );
        sandbox.agent(&[&[look, solve()]]).task().exits(0);
        assert_eq!(sandbox.read("../seen"), format!("rows{kind}\n"));
        assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
    }
}
