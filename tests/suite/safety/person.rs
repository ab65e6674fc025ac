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

fn pause_the_tests(sandbox: &Sandbox) {
    sandbox.tool("pause", &[pause(sandbox), exec_arguments()]);
    sandbox.apply(&[write(
        "../.cargo/config.toml",
        "[target.'cfg(all())']\nrunner = 'pause'",
    )]);
}

#[test]
fn a_commit_that_is_made_while_merge_tests_is_merged_too() {
    let sandbox = Sandbox::quick();
    sandbox.task().exits(0);
    sandbox.apply(&[commit_a_file("one")]);
    pause_the_tests(&sandbox);
    let merge = sandbox.start("merge").wait_for("paused");
    let mine = sandbox.apply(&[commit_a_file("two")]).commit_id("main");
    merge.finish_after("go").exits(0).says("begins again");
    assert_eq!(sandbox.commit_id("main^"), mine);
    assert_contains(&sandbox.read("src/lib.rs"), FIX);
    sandbox.assert_clean();
}

#[test]
fn a_live_run_leaves_its_branch_to_a_person_and_their_commits_are_joined_later() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[&[pause(&sandbox), dither()], &[spoil()], &[solve()]]);
    let run = sandbox
        .start("task fix-auth --message-format json")
        .wait_for("paused");
    sandbox.apply(&[git("switch -q ralph/fix-auth"), commit_a_file("mine")]);
    let before = sandbox.checkout_state();
    run.finish_after("go")
        .exits(0)
        .verdicts(&[Kept, RolledBack, Kept])
        .says("was not moved");
    assert_eq!(sandbox.checkout_state(), before);

    sandbox.task().exits(2).says("switch away");
    sandbox.ralph("merge").exits(0);
    sandbox.assert_only_main();
    assert_eq!(
        sandbox.files_between("main~3", "main"),
        ["mine", "src/lib.rs"]
    );
    assert_contains(&sandbox.read("src/lib.rs"), FIX);
}

#[test]
fn a_run_needs_none_of_gits_locks_on_the_users_checkout() {
    let sandbox = Sandbox::quick();
    sandbox.apply(&[
        edit_the_spec(),
        touch(".git/index.lock"),
        touch(".git/HEAD.lock"),
    ]);
    sandbox.task().exits(0);
    sandbox.ralph("merge").exits(1).says("index.lock");
    sandbox.ralph("abort").exits(0);
    assert!(sandbox.has(".git/index.lock") && sandbox.has(".git/HEAD.lock"));
}

#[test]
fn what_a_person_leaves_in_the_runs_checkout_is_kept_when_that_goes() {
    let sandbox = Sandbox::quick();
    sandbox
        .agent(&[&[dither()]])
        .ralph("task fix-auth --max-iterations 1")
        .exits(1);
    sandbox.runs_checkout().apply(&[write("mine.txt", "new")]);
    sandbox
        .ralph("abort")
        .exits(0)
        .snapshot("left_in_the_checkout");
    assert_contains(&sandbox.git("log --glob=refs/ralph --stat"), "mine.txt");
}

#[test]
fn a_copy_of_the_project_goes_on_in_a_checkout_of_its_own() {
    let sandbox = Sandbox::quick();
    sandbox
        .agent(&[&[dither()], &[solve()]])
        .ralph("task fix-auth --max-iterations 1")
        .exits(1);
    let twin = sandbox.apply(&[copy(".", "../twin")]).at("../twin");
    twin.task().exits(0).verdicts(&[Kept]);
    assert_lacks(&sandbox.result("src/lib.rs"), FIX);
    assert_lacks(&sandbox.runs_checkout().read("src/lib.rs"), FIX);
}
