//! A person uses git while we are at work.

use crate::support::*;

/// Tells the test that the program has come this far, and waits until the test says go.
fn pause(sandbox: &Sandbox) -> Step {
    all_of(&[
        touch(sandbox.outside("paused")),
        wait_for(sandbox.outside("go")),
    ])
}

fn commit_a_file(name: &str) -> Step {
    all_of(&[
        write(name, "mine"),
        git(&format!("add {name}")),
        git("commit -qm mine"),
    ])
}

/// From now on, the first test binary to start in a scratch checkout pauses.
fn pause_the_proof(sandbox: &Sandbox) {
    let is_scratch = exists(".git/objects/info/alternates");
    pause_tests_when(sandbox, is_scratch);
}

fn pause_tests_when(sandbox: &Sandbox, condition: Condition) {
    sandbox.tool(
        "pause",
        &[when(condition, &[pause(sandbox)], &[]), exec_arguments()],
    );
    let config = "[target.'cfg(all())']\nrunner = 'pause'";
    sandbox.apply(&[write("../.cargo/config.toml", config)]);
}

#[test]
fn a_commit_that_is_made_while_merge_tests_is_merged_too() {
    let sandbox = Sandbox::quick();
    sandbox.ralph("task fix-auth --worktree").exits(0);
    sandbox.apply(&[commit_a_file("one")]);
    pause_the_proof(&sandbox);
    let merge = sandbox.start("merge").wait_for("paused");
    let mine = sandbox.apply(&[commit_a_file("two")]).commit_id("main");
    merge.finish_after("go").exits(0).says("begins again");
    assert_eq!(sandbox.commit_id("main^"), mine);
    assert_contains(&sandbox.read("src/lib.rs"), FIX);
    sandbox.assert_clean();
}

#[test]
fn a_save_while_the_tests_run_is_not_held_against_the_attempt() {
    let sandbox = Sandbox::quick_with(&[
        write("NOTES.md", "notes"),
        manifest("invariants = ['grep -q notes NOTES.md']"),
    ]);
    pause_tests_when(&sandbox, exists(sandbox.outside("called")));
    sandbox.agent(&[&[solve(), touch(sandbox.outside("called"))]]);
    let run = sandbox.start("task fix-auth --message-format json");
    let run = run.wait_for("paused");
    sandbox.apply(&[write("NOTES.md", "mine")]);
    run.finish_after("go").exits(0).verdicts(&[Kept]);
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
    assert_eq!(sandbox.displaced("NOTES.md"), "mine");
}

#[test]
fn merging_into_another_runs_branch_leaves_that_run_open() {
    let other = "[package.metadata.ralph.tasks.b]\ngoal = 'b'\nchecks = ['test -e b']";
    let sandbox = Sandbox::quick_with(&[manifest(other)]);
    sandbox.agent(&[&[solve()], &[touch("b")]]);
    for command in ["task fix-auth", "task b --worktree", "merge b"] {
        sandbox.ralph(command).exits(0);
    }
    assert_eq!(sandbox.current_branch(), "ralph/fix-auth");
    sandbox.ralph("merge").exits(0);
    sandbox.assert_only_main();
    assert!(sandbox.has("b"));
}

#[test]
fn commits_during_a_call_stay_or_are_named() {
    let sandbox = Sandbox::quick();
    sandbox.apply(&[
        git("switch -qc idea"),
        commit_a_file("idea"),
        git("switch -q main"),
    ]);
    let idea = sandbox.commit_id("idea");
    sandbox.agent(&[&[pause(&sandbox), spoil()], &[solve()]]);
    let run = sandbox.start("task fix-auth").wait_for("paused");
    sandbox.apply(&[
        git("worktree add -q ../side main"),
        within(
            "../side",
            &[commit_a_file("side"), git("switch -q --detach")],
        ),
        commit_a_file("here"),
        git("branch -qD idea"),
    ]);
    let (on_main, here) = (sandbox.commit_id("main"), sandbox.commit_id("HEAD"));
    run.finish_after("go").exits(0).snapshot("person_commits");

    assert_eq!(sandbox.commit_id("main"), on_main);
    let kept = sandbox.git("for-each-ref --format=%(objectname) refs/ralph-displaced");
    assert_contains(&kept, &here);
    assert_contains(&kept, &idea);
    sandbox.ralph("log").says("refs/ralph-displaced/");
    sandbox.ralph("prune --older-than 0s").exits(0);
    assert_eq!(sandbox.git("for-each-ref refs/ralph-displaced"), "");
}

#[test]
fn a_file_that_is_saved_during_the_proof_outlives_the_rollback() {
    let sandbox = Sandbox::quick_with(&[manifest("max-iterations = 1")]);
    pause_the_proof(&sandbox);
    // The attempt builds only in place.
    sandbox.agent(&[&[
        solve(),
        append_line(".gitignore", "ignored.rs"),
        touch("src/ignored.rs"),
        append_line("src/lib.rs", "mod ignored;"),
    ]]);
    let run = sandbox.start("task fix-auth").wait_for("paused");
    sandbox.apply(&[append_line("src/lib.rs", "// mine")]);
    run.finish_after("go")
        .exits(1)
        .says("`src/lib.rs` had to make room");
    assert_contains(&sandbox.displaced("lib.rs"), "// mine");
}

#[test]
fn the_lock_of_a_commit_whose_editor_is_open_is_left_alone() {
    let sandbox = Sandbox::quick();
    sandbox.tool(
        "editor",
        &[
            touch(sandbox.outside("editing")),
            wait_for(sandbox.outside("saved")),
        ],
    );
    let edit = || {
        sandbox.apply(&[may_fail(remove("../saved")), dither()]);
        let mut git = sandbox.with_env("GIT_EDITOR", "editor").command("git");
        let commit = git.args(["commit", "-qaem", "mine"]).spawn().unwrap();
        sandbox.apply(&[wait_for("../editing"), remove("../editing")]);
        commit
    };
    let save = |mut commit: std::process::Child| {
        sandbox.apply(&[touch("../saved")]);
        assert!(commit.wait().unwrap().success());
    };

    let commit = edit();
    sandbox.task().exits(2).says("index.lock");
    save(commit);

    sandbox.agent(&[&[pause(&sandbox), solve()]]);
    let run = sandbox.start("task fix-auth").wait_for("paused");
    let commit = edit();
    sandbox.apply(&[touch("../go")]);
    for _ in 0..600 {
        if !sandbox.read("../stderr").contains("waiting for git") {
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
    }
    assert_contains(&sandbox.read("../stderr"), "waiting for git");
    save(commit);
    run.finish_after("go")
        .exits(0)
        .says("someone moved `ralph/fix-auth`");
}

#[test]
fn a_lock_of_unknown_origin_is_left_alone() {
    let sandbox = Sandbox::quick();
    sandbox.apply(&[touch(".git/index.lock")]);
    sandbox.task().exits(2).snapshot("unknown_lock");
    assert!(sandbox.has(".git/index.lock"));
}

#[test]
fn what_a_person_leaves_in_a_worktree_is_named_when_it_goes() {
    let sandbox = Sandbox::quick_with(&[append_line(".gitignore", "*.log")]);
    sandbox.agent(&[&[dither(), save_output("pwd", sandbox.outside("worktree"))]]);
    sandbox
        .ralph("task fix-auth --worktree --max-iterations 1")
        .exits(1);
    let worktree = sandbox.at(sandbox.read("../worktree").trim());
    worktree.apply(&[write("mine.log", "ignored"), write("mine.txt", "new")]);
    sandbox
        .ralph("abort")
        .exits(0)
        .snapshot("left_in_a_worktree");
    assert_eq!(sandbox.displaced("mine.log"), "ignored");
    assert_contains(&sandbox.git("log --glob=refs/ralph --stat"), "mine.txt");
}

#[test]
fn a_worktree_that_git_cannot_open_is_not_removed() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[&[dither()]]);
    sandbox
        .ralph("task fix-auth --worktree --max-iterations 1")
        .exits(1);
    let moved = sandbox
        .apply(&[rename(sandbox.project(), sandbox.outside("moved"))])
        .at(sandbox.outside("moved"));
    moved.ralph("abort").exits(2).says("take what you need");
    moved.apply(&[remove("../home/.cache/cargo-ralph")]);
    moved.ralph("abort").exits(0);
}
