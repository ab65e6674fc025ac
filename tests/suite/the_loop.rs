//! Call, judge, keep or roll back, stop.

use crate::support::Sandbox;

#[test]
fn a_breaking_attempt_is_rolled_back_and_the_next_prompt_says_why() {
    let sandbox = Sandbox::of("auth");
    sandbox.agent(&[
        "solve; spoil; touch stray.txt; echo 'keep the case' >\"$RALPH_NOTES\"",
        "solve",
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&["rolled-back", "kept"])
        .outcome("complete");
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
    assert_eq!(sandbox.calls(), 2);
    for expected in [
        "case_does_not_matter",
        "+    email.trim().to_owned()",
        "keep the case",
    ] {
        assert!(sandbox.prompt(2).contains(expected), "{expected}");
    }
    let trailers = sandbox.sh("git log -1 --format='%(trailers)'");
    assert_eq!(
        trailers,
        "Ralph-Task: fix-auth\nRalph-Iteration: 2\nRalph-Verdict: kept"
    );
}

#[test]
fn partial_progress_is_kept_until_the_conditions_hold() {
    let sandbox = Sandbox::of("auth");
    sandbox
        .manifest("checks = ['test -s NEWS || { echo write-news; false; }']")
        .agent(&["solve", "echo 1 >NEWS"]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&["kept", "kept"])
        .says("write-news");
    assert!(
        sandbox
            .read("src/lib.rs")
            .contains("now < self.expires_at()")
    );
}

#[test]
fn the_demo_solves_both_tasks() {
    let sandbox = Sandbox::of("auth");
    let ran = sandbox.sh("cd \"$SANDBOX\"; TMPDIR=$SANDBOX ralph demo --message-format json | grep -o '\"verdict\":\"[a-z-]*' | cut -d'\"' -f4 | xargs");
    assert_eq!(ran, "kept rolled-back rolled-back kept");
}

#[test]
fn a_last_stage_that_an_earlier_one_has_done_can_be_merged() {
    let sandbox = Sandbox::of("auth");
    sandbox.manifest("needs = 'first'\n[package.metadata.ralph.tasks.first]\ngoal = 'g'\ntests = 'expired_session'");
    sandbox.task().exits(0).verdicts(&["kept"]);
    sandbox.ralph("merge").exits(0);
    assert_eq!(
        sandbox.sh("git branch --show-current; git diff --name-only HEAD^"),
        "main\nsrc/lib.rs"
    );
}

#[test]
fn a_manifest_that_cargo_cannot_read_is_rolled_back() {
    let sandbox = Sandbox::of("auth");
    sandbox
        .agent(&["solve; echo '[[' >>Cargo.toml", "solve"])
        .task()
        .exits(0)
        .verdicts(&["rolled-back", "kept"]);
    assert!(
        sandbox
            .prompt(2)
            .contains("cargo cannot read the workspace")
    );
}

#[test]
fn a_goal_that_cannot_be_judged_is_refused_before_any_call() {
    let cases = [
        ("test-targets = 'sesions'", "`sessions`"),
        ("features = 'absent'", "absent"),
        ("skip = 'expired'", "matches no test"),
    ];
    for (line, complaint) in cases {
        let sandbox = Sandbox::of("auth");
        sandbox.manifest(line).task().exits(2).says(complaint);
        assert_eq!(
            (
                sandbox.calls(),
                sandbox.sh("git for-each-ref | wc -l").trim()
            ),
            (0, "1")
        );
    }
}
