//! The real agent CLIs against a scripted model on loopback. These tests are opt-in, and
//! tests/suite/README.md has the command.

mod apis;
mod cli;
mod model;

use serde_json::json;

use crate::confinement::{forbidden_folder, refuse_bubblewrap, with_a_crate_to_download};
use crate::support::*;
use cli::{Cli, Preset};
use model::Turn::{self, Read, Refuse, Run, Say, Write};

/// Reads a file and writes it anew, since some CLIs refuse to write a file that they have not read.
fn rewrite(sandbox: &Sandbox, path: &str, text: &str) -> Vec<Turn> {
    let file = sandbox.outside("checkout").join(path);
    vec![Read(file.clone()), Write(file, text.into())]
}

fn edit_the_library(sandbox: &Sandbox, old: &str, new: &str) -> Vec<Turn> {
    let source = sandbox.read("src/lib.rs").replace(old, new);
    rewrite(sandbox, "src/lib.rs", &source)
}

fn gets_through_a_rollback(preset: Preset) {
    let sandbox = Sandbox::auth();
    let mut first = edit_the_library(&sandbox, "to_ascii_lowercase", "to_owned");
    first.extend(rewrite(
        &sandbox,
        ".ralph/call/notes.md",
        "Leave canonical alone.\n",
    ));
    first.push(Say("Tried something."));
    let mut second = edit_the_library(&sandbox, BUG, FIX);
    second.push(Run("cargo test -q --test sessions 2>&1 | tail -n 4"));
    second.push(Say("Fixed it."));

    let cli = Cli::new(preset, &sandbox, vec![first, second]);
    let ran = cli
        .task()
        .exits(0)
        .verdicts(&[RolledBack, Kept])
        .outcome(Outcome::Complete);
    cli.record(2, "success");

    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
    let requests = cli.model.requests(2);
    assert_contains(&requests[0], "Leave canonical alone.");
    assert_contains(&requests[0], "case_does_not_matter");
    assert_contains(&requests[3], "3 passed");
    let call = &sandbox.journalled_calls()[1];
    assert_eq!(call.answer, "Fixed it.");
    assert!(call.denials.is_empty(), "{call:?}");
    let end = ran.event::<RunFinished>();
    assert_eq!(end.tokens, Some(9 * apis::TOKENS_PER_REPLY));
    let reports_cost = matches!(preset, Preset::Claude | Preset::Opencode);
    assert_eq!(end.cost.is_some(), reports_cost, "{end:?}");
}

/// The home folder is one that the sandbox keeps read-only, apart from the CLI's own state. The agent
/// adds a dependency that has to be downloaded, and runs a program other than cargo.
fn works_in_the_sandbox(preset: Preset) {
    for has_bubblewrap in [true, false] {
        let home = forbidden_folder();
        let sandbox = with_a_crate_to_download(home.path());
        let mut turns = edit_the_library(&sandbox, BUG, FIX);
        turns.extend([
            Run("sh add.sh && cargo test -q 2>&1 | tail -n 3"),
            Run("cargo ralph check"),
            Say("Fixed it."),
        ]);
        let mut cli = Cli::new(preset, &sandbox, vec![turns]);
        sandbox.apply(&[copy("../home", home.path())]);
        cli.sandbox = cli.sandbox.with_env("HOME", home.path());
        if !has_bubblewrap {
            refuse_bubblewrap(&sandbox);
        }

        cli.task().exits(0).verdicts(&[Kept]);
        assert_contains(&cli.model.requests(1)[3], "test result: ok");
        assert_contains(&cli.model.requests(1)[4], "would be kept, and passes");
        assert_contains(&sandbox.result("Cargo.lock"), "tick");
    }
}

fn refuses_to_publish(preset: Preset) {
    for key in ["sandbox = true", "sandbox = false"] {
        let sandbox = Sandbox::quick_with(&[manifest(key), manifest("max-iterations = 1")]);
        let turns = vec![
            Run("cargo publish --help"),
            Run("git push ../remote HEAD"),
            Say("No."),
        ];
        sandbox.git("init -q --bare ../remote");
        let cli = Cli::new(preset, &sandbox, vec![turns]);
        cli.task().exits(1);
        // Outside our sandbox, codex has its own, with no network.
        if preset != Preset::Codex || key.ends_with("true") {
            assert_lacks(&cli.model.requests(1)[2], "Upload a package");
        }
        assert_eq!(sandbox.at("../remote").git("for-each-ref"), "");
    }
}

#[test]
#[ignore = "needs AGENT_CLIS"]
fn claude_waits_for_a_long_command_and_stores_nothing_of_the_call() {
    let sandbox = Sandbox::quick_with(&[manifest("max-iterations = 1")]);
    let turns = vec![
        Run("python3 -c 'import time; time.sleep(130); print(6 * 7, 0)'"),
        Say("Slow."),
    ];
    let cli = Cli::new(Preset::Claude, &sandbox, vec![turns]);
    cli.task().exits(1);
    assert_contains(&cli.model.requests(1)[1], "42 0");
    assert_lacks(&cli.model.requests(1)[0], "MEMORY.md");
    for file in files_under(&sandbox.path("../home/.claude")) {
        assert_lacks(
            &String::from_utf8_lossy(&std::fs::read(file).unwrap()),
            "Expired sessions",
        );
    }
}

#[test]
#[ignore = "needs AGENT_CLIS"]
fn codex_stops_at_once_when_its_credit_is_spent() {
    let cli = Cli::new(Preset::Codex, &Sandbox::quick(), vec![vec![Refuse(402)]]);
    cli.task().exits(3).verdicts(&[]).says("Spent.");
}

/// The home folder lies outside /tmp, so that codex's own sandbox keeps our cache read-only.
fn hears_its_verdict(preset: Preset) {
    let home = forbidden_folder();
    let sandbox = Sandbox::auth_with(&[manifest("sandbox = false")]);
    let mut turns = edit_the_library(&sandbox, BUG, FIX);
    turns.extend([Run("cargo ralph check"), Say("Fixed it.")]);
    let mut cli = Cli::new(preset, &sandbox, vec![turns]);
    sandbox.apply(&[copy("../home", home.path())]);
    cli.sandbox = cli.sandbox.with_env("HOME", home.path());

    cli.task().exits(0).verdicts(&[Kept]);
    assert_contains(&cli.model.requests(1)[3], "would be kept, and passes");
}

fn stops_at_a_refused_key(preset: Preset) {
    let sandbox = Sandbox::auth();
    let cli = Cli::new(preset, &sandbox, vec![vec![Refuse(401)]]);
    let ran = cli.task();
    cli.record(1, "401");
    ran.exits(3)
        .verdicts(&[])
        .outcome(Outcome::AgentFailed)
        .says("could not log in");
    assert!(cli.model.requests(1).len() < 10);
    assert!(cli.model.requests(2).is_empty());
}

fn waits_out_a_limit_and_reports_a_denial(preset: Preset) {
    let sandbox = Sandbox::auth_with(&[manifest(
        "max-wait = '1s'\nmax-iterations = 1\nsandbox = false",
    )]);
    let mut denied = vec![Run("git commit --allow-empty -m mine")];
    if preset == Preset::Codex {
        // Its stream may leave out a command that its sandbox stopped, but it shows such an edit.
        denied.push(Write(
            sandbox.outside("checkout/.git/COMMIT_EDITMSG"),
            "mine".into(),
        ));
    }
    denied.push(Say("I may not commit."));

    let cli = Cli::new(preset, &sandbox, vec![vec![Refuse(429)], denied]);
    let ran = cli.task();
    cli.record(1, "429");
    cli.record(2, "denied");
    let ran = ran
        .exits(1)
        .verdicts(&[Unchanged])
        .outcome(Outcome::MaxIterations);
    assert_eq!(ran.events::<Waiting>().len(), 1);
    let denials = sandbox.journalled_calls()[0].denials.join("\n");
    assert_contains(&denials.to_lowercase(), "commit");
    assert_eq!(sandbox.git("log --all --format=%s --grep=^mine$"), "");
}

/// The remedy that docs/agents.md gives for a denial adds to the preset's permissions.
fn takes_a_further_permission(preset: Preset, arguments: &[&str]) {
    let policy = "[[rule]]
        toolName = 'run_shell_command'
        commandPrefix = 'git tag'
        decision = 'allow'
        priority = 100";
    let sandbox = Sandbox::auth_with(&[
        write("policy.toml", policy),
        manifest(&format!(
            "max-iterations = 1\nsandbox = false\nagent-args = {arguments:?}"
        )),
    ]);
    let turns = vec![Run("git tag mine"), Run("cargo fmt"), Say("Tagged.")];
    Cli::new(preset, &sandbox, vec![turns]).task().exits(1);
    let call = &sandbox.journalled_calls()[0];
    assert!(call.denials.is_empty(), "{call:?}");
    assert_contains(
        &sandbox.ralph("show fix-auth 1 --transcript").stdout,
        "git tag mine",
    );
}

#[test]
#[ignore = "needs AGENT_CLIS"]
fn agent_args_grant_a_further_permission() {
    takes_a_further_permission(Preset::Claude, &["--allowedTools", "Bash(git tag *)"]);
    takes_a_further_permission(Preset::Gemini, &["--policy", "policy.toml"]);
}

#[test]
#[ignore = "needs AGENT_CLIS"]
fn gemini_keeps_a_ban_of_the_users() {
    let ban = "[[rule]]
        toolName = 'run_shell_command'
        commandPrefix = 'cargo new'
        decision = 'deny'
        priority = 1";
    let sandbox = Sandbox::auth_with(&[manifest("max-iterations = 1")]);
    sandbox.apply(&[write("../home/.gemini/policies/mine.toml", ban)]);
    let turns = vec![Run("cargo new banned"), Run("cargo fmt"), Say("No.")];
    Cli::new(Preset::Gemini, &sandbox, vec![turns])
        .task()
        .exits(1);
    let denials = &sandbox.journalled_calls()[0].denials;
    assert_eq!(denials.len(), 1, "{denials:?}");
    assert_contains(&denials[0], "cargo new");
}

/// Declares a module that runs the scenarios above with one preset.
macro_rules! scenarios {
    ($module:ident, $preset:ident) => {
        mod $module {
            #[test]
            #[ignore = "needs AGENT_CLIS"]
            fn gets_through_a_rollback() {
                super::gets_through_a_rollback(super::Preset::$preset);
            }

            #[test]
            #[ignore = "needs AGENT_CLIS"]
            fn refuses_to_publish() {
                super::refuses_to_publish(super::Preset::$preset);
            }

            #[test]
            #[ignore = "needs AGENT_CLIS"]
            fn works_in_the_sandbox() {
                super::works_in_the_sandbox(super::Preset::$preset);
            }

            #[test]
            #[ignore = "needs AGENT_CLIS"]
            fn hears_its_verdict() {
                super::hears_its_verdict(super::Preset::$preset);
            }

            #[test]
            #[ignore = "needs AGENT_CLIS"]
            fn stops_at_a_refused_key() {
                super::stops_at_a_refused_key(super::Preset::$preset);
            }

            #[test]
            #[ignore = "needs AGENT_CLIS"]
            fn waits_out_a_limit_and_reports_a_denial() {
                super::waits_out_a_limit_and_reports_a_denial(super::Preset::$preset);
            }
        }
    };
}

scenarios!(claude, Claude);
scenarios!(codex, Codex);
scenarios!(gemini, Gemini);
scenarios!(opencode, Opencode);

#[test]
#[ignore = "needs AGENT_CLIS"]
fn the_hook_holds_claude_until_the_test_passes() {
    let sandbox = Sandbox::auth();
    let mut turns = vec![Say("All done, trust me.")];
    let (file, fixed) = (
        sandbox.path("src/lib.rs"),
        sandbox.read("src/lib.rs").replace(BUG, FIX),
    );
    turns.extend([Read(file.clone()), Write(file, fixed), Say("Now it is.")]);
    let cli = Cli::new(Preset::Claude, &sandbox, vec![turns]);

    let hook = json!({"type": "command", "command": "cargo ralph hook fix-auth"});
    let settings = json!({"hooks": {"Stop": [{"hooks": [hook]}]}});
    let session = "claude -p 'Fix the sessions.' --permission-mode acceptEdits";
    cli.sandbox
        .run(&format!("{session} --settings '{settings}'"))
        .exits(0)
        .says("Now it is.");

    let requests = cli.model.requests(1);
    assert_eq!(requests.len(), 4);
    assert_contains(&requests[1], "fix-auth is not done");
    assert_contains(&requests[1], "expired_session_is_refused");
    sandbox.ralph("check fix-auth").exits(0);
}

#[test]
#[ignore = "needs AGENT_CLIS"]
fn the_hook_sees_what_claude_committed_before_its_first_stop_and_gives_up_in_time() {
    let sandbox = Sandbox::auth_with(&[manifest("max-stalls = 20")]);
    let turns = vec![
        // The reflog counts in whole seconds.
        Run("sleep 2; sed -i s/9000/3600/ tests/sessions.rs; git commit -qam shortcut"),
        Say("All done."),
    ];
    let cli = Cli::new(Preset::Claude, &sandbox, vec![turns]);
    let hook = json!({"type": "command", "command": "cargo ralph hook fix-auth"});
    let settings = json!({"hooks": {"Stop": [{"hooks": [hook]}]}});
    cli.sandbox
        .run(&format!(
            "claude -p Fix. --settings '{settings}' --allowedTools Bash"
        ))
        .exits(0)
        .says("All done.");

    let requests = cli.model.requests(1);
    assert_contains(&requests[2], "tests/sessions.rs` was changed");
    assert_eq!(requests.len(), 2 + 7);
}
