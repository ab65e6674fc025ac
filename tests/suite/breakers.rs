//! Budgets, breakers, escalation and steering, with a scripted agent.

use crate::support::*;

#[test]
fn each_breaker_ends_the_run_with_its_outcome_and_the_same_command_resumes() {
    let sandbox = Sandbox::auth_with(&[manifest("max-stalls = 2")]);
    let run_with = |steps: &[Step]| sandbox.agent(&[steps]).task();

    run_with(&[])
        .exits(1)
        .outcome(Outcome::Stalled)
        .verdicts(&[Unchanged, Unchanged])
        .snapshot("stalled");
    snapshot("prompt_after_no_change", &sandbox.prompt(2));
    run_with(&[complain("out of order"), exit(7)])
        .exits(3)
        .outcome(Outcome::AgentFailed)
        .verdicts(&[Unchanged, Unchanged])
        .snapshot("agent_failed");
    run_with(&[dither(), say("I have fixed it.")])
        .exits(1)
        .outcome(Outcome::Repeating)
        .verdicts(&[Kept, Kept])
        .snapshot("repeating_answer");
    run_with(&[when(exists("flip"), &[remove("flip")], &[touch("flip")])])
        .exits(1)
        .outcome(Outcome::Repeating)
        .verdicts(&[Kept, Kept])
        .snapshot("repeating_tree");
    run_with(&[dither(), say("RALPH_BLOCKED: no key")])
        .exits(3)
        .outcome(Outcome::Blocked)
        .verdicts(&[Kept])
        .snapshot_json("blocked");
    run_with(&[solve(), exit(7)])
        .exits(0)
        .outcome(Outcome::Complete)
        .snapshot("complete_after_a_failed_call");
}

#[test]
fn work_done_before_a_timeout_is_judged() {
    let sandbox = Sandbox::auth_with(&[manifest("max-time = '3s'")]);
    sandbox.agent(&[&[dither(), sleep_until_killed()]]);
    sandbox
        .task()
        .exits(1)
        .outcome(Outcome::MaxTime)
        .snapshot("max_time");

    sandbox.commit(&[replace("Cargo.toml", "max-time", "agent-timeout")]);
    sandbox.agent(&[&[solve(), sleep_until_killed()]]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Kept])
        .snapshot("agent_timeout");
}

#[test]
fn a_stuck_agent_hands_over_to_the_next_with_its_notes() {
    let sandbox =
        Sandbox::auth_with(&[manifest("max-stalls = 1\nescalate = [['scripted-strong']]")]);
    sandbox.agent(&[&[write_notes("too hard for me")]]);
    sandbox.agent_named("scripted-strong", &[&[solve()]]);
    let ran = sandbox
        .task()
        .exits(0)
        .verdicts(&[Unchanged, Kept])
        .snapshot_json("escalated");
    assert_eq!(ran.event::<Escalated>().agent, "scripted-strong");
    assert_contains(&sandbox.prompt_of("scripted-strong", 1), "too hard for me");
}

#[test]
fn a_hint_reaches_every_later_prompt_and_stop_ends_the_run_after_this_iteration() {
    let sandbox = Sandbox::auth();
    sandbox
        .ralph("stop")
        .exits(2)
        .says("no such run is live")
        .snapshot("nothing_to_stop");
    sandbox
        .ralph("hint ' '")
        .exits(2)
        .says("a hint has")
        .snapshot("empty_hint");

    sandbox.agent(&[
        &[ralph("hint 'Mind the clock.'")],
        &[ralph("stop"), dither()],
        &[solve()],
    ]);
    sandbox
        .task()
        .exits(130)
        .verdicts(&[Unchanged, Kept])
        .outcome(Outcome::Interrupted)
        .snapshot("stopped_on_request");
    sandbox
        .ralph("hint 'Compare with less-than.'")
        .exits(0)
        .snapshot("hint");
    sandbox.task().exits(0);

    let heard = |hint: &str| [1, 2, 3].map(|call| sandbox.prompt(call).contains(hint));
    assert_eq!(heard("Mind the clock."), [false, true, true]);
    assert_eq!(heard("Compare with less-than."), [false, false, true]);
    snapshot("prompt_with_a_hint", &sandbox.prompt(3));
}
