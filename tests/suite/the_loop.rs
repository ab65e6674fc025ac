//! The loop calls the agent, judges its attempt, keeps it or rolls it back, and stops.

use crate::support::*;

#[test]
fn a_breaking_attempt_is_rolled_back_and_the_next_prompt_says_why() {
    let sandbox = Sandbox::auth();
    sandbox.agent(&[
        &[
            solve(),
            spoil(),
            touch("stray.txt"),
            write_notes("keep the case"),
        ],
        &[solve()],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, Kept])
        .outcome(Outcome::Complete)
        .snapshot("live_run");

    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
    assert_eq!(sandbox.calls(), 2);
    let prompt = sandbox.prompt(2);
    assert_contains(&prompt, "case_does_not_matter");
    assert_contains(&prompt, "+    email.trim().to_owned()");
    assert_contains(&prompt, "keep the case");
    snapshot("first_prompt", &sandbox.prompt(1));
    snapshot("prompt_after_a_rollback", &prompt);
    assert_eq!(
        sandbox.git("log -1 --format=%(trailers) ralph/fix-auth"),
        "Ralph-Task: fix-auth\nRalph-Iteration: 2\nRalph-Verdict: kept"
    );
    snapshot(
        "commit_message",
        &sandbox.git("log -1 --format=%B ralph/fix-auth"),
    );
}

#[test]
fn partial_progress_is_kept_until_the_conditions_hold() {
    let sandbox = Sandbox::auth_with(&[manifest(
        "checks = ['test -s NEWS || { echo write-news; false; }']",
    )]);
    sandbox.agent(&[&[solve()], &[write("NEWS", "1")]]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Kept, Kept])
        .says("write-news")
        .snapshot_json("json_lines");
    assert_contains(&sandbox.result("src/lib.rs"), FIX);
    snapshot("prompt_with_a_failing_check", &sandbox.prompt(2));
}

#[test]
fn the_demo_solves_its_three_tasks() {
    let sandbox = Sandbox::empty();
    sandbox
        .with_env("TMPDIR", sandbox.root())
        .ralph_json("demo")
        .exits(0)
        .verdicts(&[Kept, Kept, RolledBack, RolledBack, Kept])
        .snapshot("demo");
}

#[test]
fn a_last_stage_that_an_earlier_one_has_done_can_be_merged() {
    let sandbox = Sandbox::auth_with(&[manifest(
        "needs = 'first'
        [package.metadata.ralph.tasks.first]
        goal = 'g'
        tests = 'expired_session'",
    )]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Kept])
        .snapshot("stage_already_done");
    sandbox.ralph("merge").exits(0);
    assert_eq!(sandbox.current_branch(), "main");
    sandbox.assert_clean();
    assert_eq!(sandbox.files_between("HEAD^", "HEAD"), ["src/lib.rs"]);
}

#[test]
fn a_manifest_that_cargo_cannot_read_is_rolled_back() {
    let sandbox = Sandbox::auth();
    sandbox.agent(&[&[solve(), manifest("[[")], &[solve()]]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, Kept])
        .snapshot("unreadable_manifest");
    assert_contains(&sandbox.prompt(2), "cargo cannot read the workspace");
}

#[test]
fn a_goal_that_cannot_be_judged_is_refused_before_any_call() {
    let cases = [
        ("test-targets = 'sesions'", "`sessions`"),
        ("features = 'absent'", "absent"),
        ("skip = 'expired'", "matches no test"),
    ];
    let mut transcript = Transcript::default();
    for (line, complaint) in cases {
        let sandbox = Sandbox::auth_with(&[manifest(line)]);
        transcript.note(line);
        sandbox
            .task()
            .exits(2)
            .says(complaint)
            .add_to(&mut transcript);
        assert_eq!(sandbox.calls(), 0);
        assert_eq!(sandbox.refs(), ["refs/heads/main"]);
    }
    transcript.snapshot("goals_that_cannot_be_judged");
}
