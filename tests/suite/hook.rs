//! `cargo ralph hook`, Claude Code's Stop hook. Exit code 2 keeps the session working.

use crate::support::*;

const FIRST_STOP: &str = r#"{"session_id": "a", "stop_hook_active": false}"#;
const LATER_STOP: &str = r#"{"session_id": "a", "stop_hook_active": true}"#;

fn hook(sandbox: &Sandbox, input: &str) -> Ran {
    sandbox.ralph_with_input("hook fix-auth", input)
}

#[test]
fn the_hook_blocks_with_reasons_until_the_task_is_done() {
    let sandbox = Sandbox::auth();
    hook(&sandbox, FIRST_STOP)
        .exits(2)
        .says("expired_session_is_refused")
        .snapshot("test_fails");
    sandbox.apply(&[solve(), edit_the_spec()]);
    hook(&sandbox, LATER_STOP)
        .exits(2)
        .says("SPEC.md")
        .snapshot("rule_broken");
    sandbox.apply(&[git("checkout -q SPEC.md"), manifest("[")]);
    hook(&sandbox, LATER_STOP)
        .exits(2)
        .says("Cargo.toml")
        .snapshot("manifest_broken");
    sandbox.apply(&[git("checkout -q Cargo.toml")]);
    assert_eq!(hook(&sandbox, LATER_STOP).exits(0).stderr, "");
}

#[test]
fn the_hook_is_not_escaped_by_dropping_the_test_or_the_task() {
    let sandbox = Sandbox::auth();
    let shortcuts = [
        remove("tests/sessions.rs"),
        replace("Cargo.toml", "expired_session", "live_session"),
        replace("Cargo.toml", "tasks.fix-auth", "tasks.other"),
        replace("Cargo.toml", r#"tests = ["expired"#, r#"tsets = ["expired"#),
    ];
    let mut transcript = Transcript::default();
    for shortcut in shortcuts {
        sandbox.apply(&[git("checkout -q ."), shortcut]);
        hook(&sandbox, FIRST_STOP).exits(2).add_to(&mut transcript);
    }
    transcript.snapshot("escapes");
}

#[test]
fn the_hook_cannot_loop_forever() {
    let sandbox = Sandbox::auth_with(&[manifest("max-stalls = 1\nmax-iterations = 2")]);
    for input in [LATER_STOP, "{}", "not JSON"] {
        hook(&sandbox, input).exits(2);
        hook(&sandbox, input)
            .exits(1)
            .says("NOT done")
            .snapshot("stalled");
    }

    let after_an_edit =
        |text: &str| hook(sandbox.apply(&[write("src/notes.rs", text)]), LATER_STOP);
    after_an_edit("one").exits(2);
    after_an_edit("two").exits(2);
    after_an_edit("three").exits(1).snapshot("max_iterations");

    let blocked = r#"{"last_assistant_message": "RALPH_BLOCKED: no key"}"#;
    hook(&sandbox, blocked).exits(1).snapshot("blocked");
    sandbox
        .ralph("hook no-such-task")
        .exits(1)
        .snapshot("unknown_task");
    sandbox.ralph("hook --no-such-flag").exits(1);
}

fn commit_a_shortcut(sandbox: &Sandbox) {
    sandbox.apply(&[weaken_the_test(), git("commit -qam shortcut")]);
}

#[test]
fn a_committed_shortcut_counts_for_that_conversation_only() {
    let sandbox = Sandbox::quick();
    let start = r#"{"session_id": "a", "hook_event_name": "SessionStart"}"#;
    hook(&sandbox, start).exits(0);
    commit_a_shortcut(&sandbox);
    hook(&sandbox, FIRST_STOP).exits(2).says("was changed");
    hook(&sandbox, r#"{"session_id": "b"}"#).exits(0);
}

#[test]
fn the_transcript_tells_where_a_conversation_began() {
    let sandbox = Sandbox::quick();
    commit_a_shortcut(&sandbox.with_env("GIT_COMMITTER_DATE", "2037-01-02T00:00:00Z"));
    let lines = "{\"type\": \"summary\"}\n{\"timestamp\": \"2037-01-01T00:00:00.000Z\"}\n";
    sandbox.apply(&[write("../transcript", lines)]);
    let input =
        serde_json::json!({"session_id": "a", "transcript_path": sandbox.outside("transcript")});
    hook(&sandbox, &input.to_string())
        .exits(2)
        .says("was changed");
}

#[test]
fn the_hook_finds_its_task_from_any_folder() {
    let sandbox = Sandbox::quick_with(&[
        package_manifest("fuzz", "[workspace]"),
        touch("fuzz/src/lib.rs"),
    ]);
    let session = sandbox.with_env("CLAUDE_PROJECT_DIR", sandbox.project());
    for place in [sandbox.at("fuzz/src"), session.at("../home")] {
        hook(&place, FIRST_STOP)
            .exits(2)
            .says("expired_session_is_refused");
    }
}

#[test]
fn with_no_name_the_hook_does_not_take_a_fixtures_task() {
    let sandbox = Sandbox::quick_with(&[
        package_manifest(
            "fixture",
            "[workspace]\n[package.metadata.ralph.tasks.t]\ngoal = 'T.'",
        ),
        touch("fixture/src/lib.rs"),
        package_manifest("auth", ""),
        rename("auth/Cargo.toml", "Cargo.toml"),
    ]);
    let elsewhere = sandbox
        .at("../home")
        .with_env("CLAUDE_PROJECT_DIR", sandbox.project());
    for place in [&sandbox, &elsewhere] {
        place
            .ralph_with_input("hook", FIRST_STOP)
            .exits(2)
            .says("expired_session_is_refused");
    }
}
