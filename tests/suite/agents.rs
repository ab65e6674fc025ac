//! Presets, through stand-ins that replay streams recorded from the real CLIs, and the Stop hook.

use serde_json::{Value, json};

use crate::support::{BINARY, Ran, Sandbox};

/// Each iteration's call, which the JSON output leaves out.
pub fn journalled_calls(sandbox: &Sandbox) -> Vec<Value> {
    let journal = sandbox.sh("find .git/ralph -name '*.jsonl' -exec cat {} +");
    let events = journal
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    events
        .filter(|event| event["reason"] == "iteration-finished")
        .map(|event| event["call"].clone())
        .collect()
}

/// Installs a scripted stand-in for a CLI. In its steps, `replay CASE` prints a recorded stream.
fn stand_in(sandbox: &Sandbox, name: &str, steps: &[&str]) {
    let streams = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/streams");
    let replay = format!("replay() {{ cat \"{streams}/{name}-$1.jsonl\"; }}; export -f replay");
    sandbox.script(name, steps);
    sandbox.program(
        name,
        &format!("{replay}\necho \"{name} $*\" >>\"$SANDBOX/starts\"\nexec scripted-{name}"),
    );
}

fn starts(sandbox: &Sandbox) -> Vec<String> {
    sandbox
        .sh("cat \"$SANDBOX/starts\"")
        .lines()
        .map(String::from)
        .collect()
}

/// Runs `fix-auth` with the first agent that is installed.
fn task(sandbox: &Sandbox, variables: &[(&str, &str)]) -> Ran {
    let mut command = sandbox.command(BINARY);
    command
        .args(["task", "fix-auth", "--message-format", "json"])
        .env_remove("CARGO_RALPH_AGENT");
    Ran::of(command.envs(variables.iter().copied()))
}

#[test]
fn the_first_installed_cli_gets_the_model_and_arguments_and_the_next_only_its_own_model() {
    let sandbox = Sandbox::of("auth");
    sandbox.manifest("model = 'small'\nagent-args = ['--extra']\nescalate = ['opencode:a/large']\nmax-stalls = 1");
    stand_in(&sandbox, "codex", &["replay success"]);
    stand_in(&sandbox, "opencode", &["solve; replay success"]);
    let ran = task(&sandbox, &[("CODEX_API_KEY", "dummy")])
        .exits(0)
        .verdicts(&["unchanged", "kept"]);
    let ran = ran.says("CODEX_API_KEY is set, so codex may bill");

    let starts = starts(&sandbox);
    assert_eq!(
        starts[0],
        "codex exec --json --sandbox workspace-write --model small --extra"
    );
    assert_eq!(
        starts[1],
        format!(
            "opencode run --format json --dir {} --model a/large",
            sandbox.project.display()
        )
    );
    let end = &ran.events("run-finished")[0];
    assert_eq!(
        (&end["tokens"], &end["cost"]),
        (&json!(2 * 2960), &Value::Null)
    );
}

#[test]
fn an_agent_that_is_missing_or_cannot_keep_a_budget_is_refused_before_any_change() {
    let sandbox = Sandbox::of("auth");
    task(&sandbox, &[]).exits(2).says("no agent is installed");
    sandbox
        .ralph("task fix-auth --agent gemini")
        .exits(2)
        .says("npm install -g @google/gemini-cli");
    stand_in(&sandbox, "gemini", &["solve"]);
    sandbox.manifest("max-cost = 1.0");
    task(&sandbox, &[])
        .exits(2)
        .says("`max-cost` cannot be kept");
    sandbox
        .manifest("max-tokens = 1000")
        .task()
        .exits(2)
        .says("`max-tokens` cannot be kept");
    assert_eq!(
        sandbox.sh("git for-each-ref --format='%(refname)'"),
        "refs/heads/main"
    );
}

#[test]
fn budgets_are_enforced_even_within_a_call() {
    let sandbox = Sandbox::of("auth");
    sandbox.manifest("max-cost = 0.001");
    stand_in(
        &sandbox,
        "claude",
        &[
            "dither; replay success",
            "dither; replay success | head -n 3; sleep 600",
        ],
    );
    let ran = task(&sandbox, &[])
        .exits(1)
        .verdicts(&["kept"])
        .outcome("max-cost");
    assert!(!ran.stderr.contains("may bill"));
    assert!(starts(&sandbox)[0].contains("--max-budget-usd=0.0010"));

    sandbox.commit("replace Cargo.toml 'max-cost = 0.001' 'max-tokens = 1000'");
    task(&sandbox, &[])
        .exits(1)
        .verdicts(&["kept"])
        .outcome("max-tokens");
}

#[test]
fn a_failed_login_stops_the_run_without_sitting_through_retries() {
    let sandbox = Sandbox::of("auth");
    stand_in(&sandbox, "claude", &["replay 401; sleep 600; solve"]);
    task(&sandbox, &[])
        .exits(3)
        .verdicts(&[])
        .outcome("agent-failed")
        .says("could not log in");
    assert_eq!(starts(&sandbox).len(), 1);
}

#[test]
fn a_usage_limit_is_a_bounded_wait_that_costs_no_iteration() {
    let sandbox = Sandbox::of("auth");
    sandbox.manifest("max-wait = '1s'\nmax-iterations = 1");
    let limit = "replay 429; exit 173";
    stand_in(
        &sandbox,
        "gemini",
        &[
            limit,
            limit,
            &format!("dither; {limit}"),
            "solve; replay success",
        ],
    );
    let ran = task(&sandbox, &[])
        .exits(3)
        .verdicts(&[])
        .outcome("agent-failed")
        .says("did not lift");
    assert_eq!(ran.events("waiting").len(), 1);
    task(&sandbox, &[]).exits(0).verdicts(&["kept", "kept"]);
}

#[test]
fn repeated_denials_stop_the_run_and_name_the_permission() {
    let sandbox = Sandbox::of("auth");
    stand_in(&sandbox, "opencode", &["replay denied"]);
    let ran = task(&sandbox, &[])
        .exits(3)
        .verdicts(&["unchanged", "unchanged"])
        .outcome("blocked");
    ran.says("bash(git commit").says("OPENCODE_PERMISSION");
}

#[test]
fn a_marker_counts_in_the_answer_and_not_in_a_tools_output() {
    let sandbox = Sandbox::of("auth");
    let with = |place: &str, why: &str| {
        format!("replay success | sed 's/{place}/\\\\nRALPH_BLOCKED: {why}\\\\n/g'")
    };
    stand_in(
        &sandbox,
        "claude",
        &[&with("3 passed", "a tool"), &with("Fixed it.", "no key")],
    );
    task(&sandbox, &[])
        .exits(3)
        .verdicts(&["unchanged", "unchanged"])
        .says("blocked: no key");
    assert_eq!(journalled_calls(&sandbox)[0]["blocked"], Value::Null);
}

fn hook(sandbox: &Sandbox, input: &str) -> Ran {
    Ran::of(sandbox.command("bash").args([
        "-c",
        "printf %s \"$0\" | cargo-ralph hook fix-auth",
        input,
    ]))
}

const FIRST_STOP: &str = r#"{"session_id": "a", "stop_hook_active": false}"#;
const LATER_STOP: &str = r#"{"session_id": "a", "stop_hook_active": true}"#;

#[test]
fn the_hook_blocks_with_reasons_until_the_task_is_done() {
    let sandbox = Sandbox::of("auth");
    hook(&sandbox, FIRST_STOP)
        .exits(2)
        .says("expired_session_is_refused");
    sandbox.sh("solve; echo more >>SPEC.md");
    hook(&sandbox, LATER_STOP).exits(2).says("SPEC.md");
    sandbox.sh("git checkout -q SPEC.md; echo '[' >>Cargo.toml");
    hook(&sandbox, LATER_STOP).exits(2).says("Cargo.toml");
    sandbox.sh("git checkout -q Cargo.toml");
    assert_eq!(hook(&sandbox, LATER_STOP).exits(0).stderr, "");
}

#[test]
fn the_hook_is_not_escaped_by_dropping_the_test_or_the_task() {
    let sandbox = Sandbox::of("auth");
    let shortcuts = [
        "rm tests/sessions.rs",
        "replace Cargo.toml '[\"expired_session\"]' '[\"live_session\"]'",
        "replace Cargo.toml tasks.fix-auth tasks.other",
        "replace Cargo.toml 'tests = [\"expired' 'tsets = [\"expired'",
    ];
    for shortcut in shortcuts {
        sandbox.sh(&format!("git checkout -q .; {shortcut}"));
        let ran = hook(&sandbox, FIRST_STOP);
        assert_eq!(ran.code, 2, "{shortcut}: {}", ran.stderr);
    }
}

#[test]
fn the_hook_cannot_loop_forever() {
    let sandbox = Sandbox::of("auth");
    sandbox.manifest("max-stalls = 1\nmax-iterations = 2");
    for input in [LATER_STOP, "{}", "not JSON"] {
        hook(&sandbox, input).exits(2);
        hook(&sandbox, input).exits(1).says("NOT done");
    }
    for (edit, code) in [2, 2, 1].into_iter().enumerate() {
        sandbox.sh(&format!("echo {edit} >src/notes.txt"));
        hook(&sandbox, LATER_STOP).exits(code);
    }
    hook(
        &sandbox,
        r#"{"last_assistant_message": "RALPH_BLOCKED: no key"}"#,
    )
    .exits(1);
    for mistake in ["hook no-such-task", "hook --no-such-flag"] {
        sandbox.ralph(mistake).exits(1);
    }
}
