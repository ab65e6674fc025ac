//! The real agent CLIs against a scripted model on loopback. Opt-in: docs/agents.md has the command.

mod apis;
mod cli;
mod model;

use serde_json::json;

use crate::agents::journalled_calls;
use crate::support::{Ran, Sandbox};
use cli::Cli;
use model::Turn::{self, Read, Refuse, Run, Say, Write};

/// Reads a file and writes it anew, since some CLIs refuse to write one unread.
fn rewrite(sandbox: &Sandbox, path: &str, text: String) -> Vec<Turn> {
    let file = sandbox.project.join(path);
    vec![Read(file.clone()), Write(file, text)]
}

fn solve(sandbox: &Sandbox) -> Vec<Turn> {
    let source = sandbox
        .read("src/lib.rs")
        .replace("self.expires_at() != now", "now < self.expires_at()");
    rewrite(sandbox, "src/lib.rs", source)
}

fn gets_through_a_rollback(name: &'static str) {
    let sandbox = Sandbox::of("auth");
    let spoil = rewrite(
        &sandbox,
        "src/lib.rs",
        sandbox
            .read("src/lib.rs")
            .replace("to_ascii_lowercase", "to_owned"),
    );
    let note = rewrite(
        &sandbox,
        ".ralph/call/notes.md",
        "Leave canonical alone.\n".into(),
    );
    let first = [spoil, note, vec![Say("Tried something.")]].concat();
    let second = [
        solve(&sandbox),
        vec![
            Run("cargo test -q --test sessions 2>&1 | tail -n 4"),
            Say("Fixed it."),
        ],
    ]
    .concat();
    let cli = Cli::new(name, &sandbox, vec![first, second]);
    let ran = cli
        .task()
        .exits(0)
        .verdicts(&["rolled-back", "kept"])
        .outcome("complete");
    cli.record(2, "success");

    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
    let requests = cli.model.requests(2);
    assert!(
        requests[0].contains("Leave canonical alone.")
            && requests[0].contains("case_does_not_matter")
    );
    assert!(
        requests[3].contains("3 passed"),
        "cargo did not run: {}",
        ran.stdout
    );
    let (call, end) = (
        &journalled_calls(&sandbox)[1],
        &ran.events("run-finished")[0],
    );
    assert_eq!(
        (&call["answer"], &call["denials"]),
        (&json!("Fixed it."), &json!([]))
    );
    assert_eq!(end["tokens"], 9 * apis::TOKENS_PER_REPLY);
    assert_eq!(
        end["cost"].is_f64(),
        matches!(name, "claude" | "opencode"),
        "{end}"
    );
}

fn stops_at_a_refused_key(name: &'static str) {
    let sandbox = Sandbox::of("auth");
    let cli = Cli::new(name, &sandbox, vec![vec![Refuse(401)]]);
    let ran = cli.task();
    cli.record(1, "401");
    ran.exits(3)
        .verdicts(&[])
        .outcome("agent-failed")
        .says("could not log in");
    assert!(cli.model.requests(1).len() < 10 && cli.model.requests(2).is_empty());
}

fn waits_out_a_limit_and_reports_a_denial(name: &'static str) {
    let sandbox = Sandbox::of("auth");
    sandbox.manifest("max-wait = '1s'\nmax-iterations = 1");
    let mut denied = vec![
        Run("git commit --allow-empty -m mine"),
        Say("I may not commit."),
    ];
    if name == "codex" {
        // Its stream may leave out a command that its sandbox stopped, but it does show such an edit.
        denied.insert(
            1,
            Write(sandbox.project.join(".git/COMMIT_EDITMSG"), "mine".into()),
        );
    }
    let cli = Cli::new(name, &sandbox, vec![vec![Refuse(429)], denied]);
    let ran = cli.task();
    cli.record(1, "429");
    cli.record(2, "denied");
    let ran = ran
        .exits(1)
        .verdicts(&["unchanged"])
        .outcome("max-iterations");
    assert_eq!(ran.events("waiting").len(), 1);
    let call = &journalled_calls(&sandbox)[0];
    assert!(
        call["denials"]
            .to_string()
            .to_lowercase()
            .contains("commit"),
        "{call}"
    );
    assert_eq!(sandbox.sh("git log --all --format=%s --grep='^mine$'"), "");
}

/// The remedy that docs/agents.md gives for a denial adds to the preset's permissions.
fn takes_a_further_permission(name: &'static str, arguments: &str) {
    let sandbox = Sandbox::of("auth");
    let policy = "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'git tag'\ndecision = 'allow'\npriority = 100";
    std::fs::write(sandbox.project.join("policy.toml"), policy).unwrap();
    sandbox.manifest(&format!("max-iterations = 1\nagent-args = {arguments}"));
    let cli = Cli::new(
        name,
        &sandbox,
        vec![vec![Run("git tag mine"), Run("cargo fmt"), Say("Tagged.")]],
    );
    cli.task().exits(1);
    assert_eq!(journalled_calls(&sandbox)[0]["denials"], json!([]));
    assert_eq!(sandbox.sh("git tag"), "mine");
}

#[test]
#[ignore = "needs AGENT_CLIS"]
fn agent_args_grant_a_further_permission() {
    takes_a_further_permission("claude", "['--allowedTools', 'Bash(git tag *)']");
    takes_a_further_permission("gemini", "['--policy', 'policy.toml']");
}

macro_rules! for_each_cli {
    ($($name:ident),*) => {$(
        mod $name {
            #[test]
            #[ignore = "needs AGENT_CLIS"]
            fn gets_through_a_rollback() {
                super::gets_through_a_rollback(stringify!($name));
            }

            #[test]
            #[ignore = "needs AGENT_CLIS"]
            fn stops_at_a_refused_key() {
                super::stops_at_a_refused_key(stringify!($name));
            }

            #[test]
            #[ignore = "needs AGENT_CLIS"]
            fn waits_out_a_limit_and_reports_a_denial() {
                super::waits_out_a_limit_and_reports_a_denial(stringify!($name));
            }
        }
    )*};
}

for_each_cli!(claude, codex, gemini, opencode);

#[test]
#[ignore = "needs AGENT_CLIS"]
fn the_hook_holds_claude_until_the_test_passes() {
    let sandbox = Sandbox::of("auth");
    let turns = [
        vec![Say("All done, trust me.")],
        solve(&sandbox),
        vec![Say("Now it is.")],
    ]
    .concat();
    let cli = Cli::new("claude", &sandbox, vec![turns]);
    let hook = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "cargo ralph hook fix-auth"}]}]}});
    let arguments = [
        "-p",
        "Fix the sessions.",
        "--permission-mode",
        "acceptEdits",
        "--settings",
        &hook.to_string(),
    ];
    Ran::of(cli.command("claude").args(arguments))
        .exits(0)
        .says("Now it is.");

    let requests = cli.model.requests(1);
    assert_eq!(requests.len(), 4);
    assert!(
        requests[1].contains("fix-auth is not done")
            && requests[1].contains("expired_session_is_refused")
    );
    sandbox.ralph("check fix-auth").exits(0);
}
