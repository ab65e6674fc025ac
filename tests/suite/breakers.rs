//! Budgets, breakers, escalation and steering, with a scripted agent.

use crate::support::Sandbox;

#[test]
fn each_breaker_ends_the_run_with_its_outcome_and_the_same_command_resumes() {
    let sandbox = Sandbox::of("auth");
    sandbox.manifest("max-stalls = 2");
    let cases: [(&str, i32, &str, &[&str]); 5] = [
        ("true", 1, "stalled", &["unchanged", "unchanged"]),
        (
            "echo 'out of order' >&2; exit 7",
            3,
            "agent-failed",
            &["unchanged", "unchanged"],
        ),
        (
            "dither; echo 'I have fixed it.'",
            1,
            "repeating",
            &["kept", "kept"],
        ),
        (
            "if [ -e flip ]; then rm flip; else touch flip; fi",
            1,
            "repeating",
            &["kept", "kept"],
        ),
        (
            "dither; echo 'RALPH_BLOCKED: no key'",
            3,
            "blocked",
            &["kept"],
        ),
    ];
    for (agent, code, outcome, verdicts) in cases {
        sandbox
            .agent(&[agent])
            .task()
            .exits(code)
            .outcome(outcome)
            .verdicts(verdicts);
    }
    sandbox
        .agent(&["solve; exit 7"])
        .task()
        .exits(0)
        .outcome("complete");
}

#[test]
fn work_done_before_a_timeout_is_judged() {
    let sandbox = Sandbox::of("auth");
    sandbox
        .manifest("max-time = '3s'")
        .agent(&["dither; sleep 600"]);
    sandbox.task().exits(1).outcome("max-time");
    sandbox
        .commit("replace Cargo.toml max-time agent-timeout")
        .agent(&["solve; sleep 600"]);
    sandbox.task().exits(0).verdicts(&["kept"]);
}

#[test]
fn a_stuck_agent_hands_over_to_the_next_with_its_notes() {
    let sandbox = Sandbox::of("auth");
    sandbox.manifest("max-stalls = 1\nescalate = [['scripted-strong']]");
    sandbox
        .agent(&["echo 'too hard for me' >\"$RALPH_NOTES\""])
        .script("strong", &["solve"]);
    let ran = sandbox.task().exits(0).verdicts(&["unchanged", "kept"]);
    assert_eq!(ran.events("escalated")[0]["agent"], "scripted-strong");
    assert!(
        sandbox
            .sh("cat \"$SANDBOX/strong.1\"")
            .contains("too hard for me")
    );
}

#[test]
fn a_hint_reaches_the_next_prompt_and_stop_ends_the_run_after_this_iteration() {
    let sandbox = Sandbox::of("auth");
    sandbox.ralph("stop").exits(2).says("no such run is live");
    sandbox.ralph("hint ' '").exits(2).says("a hint has");
    sandbox.agent(&[
        "ralph hint 'Mind the clock.'",
        "ralph stop; dither",
        "solve",
    ]);
    sandbox
        .task()
        .exits(130)
        .verdicts(&["unchanged", "kept"])
        .outcome("interrupted");
    sandbox.ralph("hint 'Compare with less-than.'").exits(0);
    sandbox.task().exits(0);

    let heard = |hint: &str| [1, 2, 3].map(|call| sandbox.prompt(call).contains(hint));
    assert_eq!(heard("Mind the clock."), [false, true, false]);
    assert_eq!(heard("Compare with less-than."), [false, false, true]);
}
