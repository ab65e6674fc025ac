//! The presets, through stand-ins that replay streams which were recorded from the real CLIs.

use std::fs;

use crate::support::*;

/// The text of tests/streams/NAME.jsonl.
fn stream(name: &str) -> String {
    let path = repository_path(&format!("tests/streams/{name}.jsonl"));
    fs::read_to_string(path).unwrap().trim_end().into()
}

fn replay(name: &str) -> Step {
    say(&stream(name))
}

/// The project with these keys in its task. The agent is the first preset that is installed.
fn project(keys: &str) -> Sandbox {
    Sandbox::auth_with(&[manifest(keys)]).without_scripted_agent()
}

#[test]
fn the_first_installed_cli_gets_the_model_and_arguments_and_the_next_only_its_own_model() {
    let sandbox = project(
        "model = 'small'
        agent-args = ['--extra']
        escalate = ['opencode:a/large']
        max-stalls = 1",
    );
    sandbox.agent_named("codex", &[&[replay("codex-success")]]);
    sandbox.agent_named("opencode", &[&[solve(), replay("opencode-success")]]);
    let ran = sandbox
        .with_env("CODEX_API_KEY", "dummy")
        .task()
        .exits(0)
        .verdicts(&[Unchanged, Kept])
        .says("CODEX_API_KEY is set, so codex may bill")
        .snapshot("two_presets");

    let arguments = sandbox.arguments_of("codex", 1);
    assert!(arguments.starts_with(&words(
"exec --json --ephemeral --config allow_login_shell=false --sandbox workspace-write --add-dir")));
    assert!(arguments.ends_with(&words("--model small --extra")));
    let checkout = sandbox.runs_checkout();
    let folder = checkout.project().display();
    assert_eq!(
        sandbox.arguments_of("opencode", 1),
        words(&format!(
            "run --format json --dir '{folder}' --model a/large"
        ))
    );
    assert_eq!(sandbox.calls_of("codex"), 1);
    let end = ran.event::<RunFinished>();
    assert_eq!(end.tokens, Some(2 * 2960));
    assert_eq!(end.cost, None);
}

#[test]
fn an_agent_that_is_missing_or_cannot_keep_a_budget_is_refused_before_any_change() {
    let sandbox = project("");
    sandbox
        .task()
        .exits(2)
        .says("no agent is installed")
        .snapshot("no_agent");
    sandbox
        .ralph("task fix-auth --agent gemini")
        .exits(2)
        .says("npm install -g @google/gemini-cli")
        .snapshot("preset_not_installed");

    sandbox.agent_named("gemini", &[&[solve()]]);
    sandbox.commit(&[manifest("max-cost = 1.0")]);
    sandbox
        .task()
        .exits(2)
        .says("`max-cost` cannot be kept")
        .snapshot("cost_not_measured");
    sandbox.commit(&[manifest("max-tokens = 1000")]);
    sandbox
        .with_env("CARGO_RALPH_AGENT", "scripted-agent")
        .task()
        .exits(2)
        .says("`max-tokens` cannot be kept")
        .snapshot("tokens_not_measured");
    assert_eq!(sandbox.refs(), ["refs/heads/main"]);
}

#[test]
fn budgets_are_enforced_even_within_a_call() {
    let sandbox = project("max-cost = 0.001");
    let success = stream("claude-success");
    let beginning: Vec<_> = success.lines().take(3).collect();
    sandbox.agent_named(
        "claude",
        &[
            &[dither(), say(&success)],
            &[dither(), say(&beginning.join("\n")), sleep_until_killed()],
        ],
    );
    sandbox
        .task()
        .exits(1)
        .verdicts(&[Kept])
        .outcome(Outcome::MaxCost)
        .never_says("may bill")
        .snapshot("max_cost");
    let arguments = sandbox.arguments_of("claude", 1).join(" ");
    assert_contains(&arguments, "--max-budget-usd=0.0010");
    snapshot("arguments_of_claude", &arguments);

    sandbox.commit(&[replace(
        "Cargo.toml",
        "max-cost = 0.001",
        "max-tokens = 1000",
    )]);
    sandbox
        .task()
        .exits(1)
        .verdicts(&[Kept])
        .outcome(Outcome::MaxTokens)
        .snapshot("max_tokens");
}

#[test]
fn a_failed_login_stops_the_run_without_sitting_through_retries() {
    let sandbox = project("");
    sandbox.agent_named(
        "claude",
        &[&[replay("claude-401"), sleep_until_killed(), solve()]],
    );
    sandbox
        .task()
        .exits(3)
        .verdicts(&[])
        .outcome(Outcome::AgentFailed)
        .says("could not log in")
        .snapshot("failed_login");
    assert_eq!(sandbox.calls_of("claude"), 1);
}

#[test]
fn a_usage_limit_is_a_bounded_wait_that_costs_no_iteration() {
    let sandbox = project("max-wait = '1s'\nmax-iterations = 1");
    let hit_the_limit = || all_of(&[replay("gemini-429"), exit(173)]);
    sandbox.agent_named(
        "gemini",
        &[
            &[hit_the_limit()],
            &[hit_the_limit()],
            &[dither(), hit_the_limit()],
            &[solve(), replay("gemini-success")],
        ],
    );
    let ran = sandbox
        .task()
        .exits(3)
        .verdicts(&[])
        .outcome(Outcome::AgentFailed)
        .says("did not lift")
        .snapshot_json("usage_limit");
    assert_eq!(ran.events::<Waiting>().len(), 1);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Kept, Kept])
        .snapshot("usage_limit_lifted");
}

#[test]
fn repeated_denials_stop_the_run_and_name_the_permission() {
    let sandbox = project("");
    sandbox.agent_named("opencode", &[&[replay("opencode-denied")]]);
    sandbox
        .task()
        .exits(3)
        .verdicts(&[Unchanged, Unchanged])
        .outcome(Outcome::Blocked)
        .says("bash(git commit")
        .says("OPENCODE_PERMISSION")
        .snapshot("denied");
}

#[test]
fn a_marker_counts_in_the_answer_and_not_in_a_tools_output() {
    let sandbox = project("");
    let success = stream("claude-success");
    let in_a_tools_output = success.replace("3 passed", r"\nRALPH_BLOCKED: a tool\n");
    let in_the_answer = success.replace("Fixed it.", r"\nRALPH_BLOCKED: no key\n");
    sandbox.agent_named(
        "claude",
        &[&[say(&in_a_tools_output)], &[say(&in_the_answer)]],
    );
    sandbox
        .task()
        .exits(3)
        .verdicts(&[Unchanged, Unchanged])
        .says("blocked: no key");
    assert_eq!(sandbox.journalled_calls()[0].blocked, None);
}

#[test]
fn a_subagents_tokens_are_counted_or_said_to_be_missing() {
    let sandbox = project("");
    let result = r#"{"type":"result","result":"","usage":{"input_tokens":9},"modelUsage":{"main":{"inputTokens":9},"helper":{"inputTokens":900,"outputTokens":90}}}"#;
    sandbox.agent_named("claude", &[&[solve(), say(result)]]);
    assert_eq!(sandbox.task().event::<RunFinished>().tokens, Some(999));

    let sandbox = project("");
    let subagent = r#"{"type":"tool_use","part":{"tool":"task","state":{"status":"completed"}}}"#;
    sandbox.agent_named(
        "opencode",
        &[&[solve(), say(subagent), replay("opencode-success")]],
    );
    let ran = sandbox
        .task()
        .says("does not report what its subagents use");
    let end = ran.event::<RunFinished>();
    assert_eq!((end.tokens, end.cost), (None, None));
}
