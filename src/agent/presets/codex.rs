//! OpenAI's Codex CLI.

use anyhow::Result;
use serde_json::Value;

use super::cli::{Cli, OwnFiles, folder_from};
use super::json::{string, sum};
use super::transcript::Transcript;
use crate::agent::request::Request;
use crate::model::call::Ending;
use crate::process::Command;
use crate::util::text;

pub const CLI: Cli = Cli {
    program: "codex",
    npm_package: "@openai/codex",
    api_keys: &["CODEX_API_KEY", "OPENAI_API_KEY"],
    reports_cost: false,
    exit_codes: &[],
    own_files,
    add_flags,
    read_event,
};

fn own_files() -> OwnFiles {
    let folder = folder_from("CODEX_HOME", ".codex");
    OwnFiles {
        settings: ["config.toml", "hooks.json", "rules"]
            .map(|name| folder.join(name))
            .into(),
        folders: vec![folder],
        ..OwnFiles::default()
    }
}

fn add_flags(command: Command, request: &Request) -> Result<Command> {
    // A login shell would reset PATH, and lose the `cargo` that we have put there.
    let command = command.args([
        "exec",
        "--json",
        "--ephemeral",
        "--config",
        "allow_login_shell=false",
    ]);
    // Its own sandbox is bubblewrap too, which cannot always start inside ours.
    if request.workspace.sandbox().is_some() {
        return Ok(command.args(["--sandbox", "danger-full-access"]));
    }
    let command = command.args(["--sandbox", "workspace-write"]);
    // Its sandbox would otherwise let `cargo ralph check` write only inside the workspace.
    let folders = request.workspace.launcher().writable();
    Ok(folders.fold(command, |command, folder| {
        command.arg("--add-dir").arg(folder)
    }))
}

fn read_event(transcript: &mut Transcript, event: &Value) {
    let item = &event["item"];
    match (string(&event["type"]), string(&item["type"])) {
        ("item.started", "command_execution" | "file_change") => {
            transcript.fault = None;
            transcript.begin_tool_call(action(item));
        }
        (_, "collab_tool_call") => transcript.has_uncounted_subagent = true,
        ("item.completed", "agent_message") => transcript.say(string(&item["text"])),
        ("item.completed", _) if was_denied(item) => transcript.deny(action(item)),
        ("turn.completed", _) => {
            transcript.fault = None;
            transcript.add_tokens(sum(&event["usage"], &["input_tokens", "output_tokens"]));
        }
        ("turn.failed", _) => {
            let message = string(&event["error"]["message"]);
            transcript.fail(ending_of(message), message);
        }
        // This event announces a retry. Only a failing login is not worth waiting for.
        ("error", _) => {
            let message = string(&event["message"]);
            if ending_of(message) == Ending::LoginFailed {
                transcript.fail(Ending::LoginFailed, message);
            }
        }
        _ => {}
    }
}

/// Its sandbox has no event for a denial, so a denial is known by how the action failed.
fn was_denied(item: &Value) -> bool {
    let hit_sandbox = string(&item["aggregated_output"]).contains("Read-only file system");
    item["status"] == "failed" && (item["type"] == "file_change" || hit_sandbox)
}

fn action(item: &Value) -> String {
    let action = match item["command"].as_str() {
        Some(command) => command.to_owned(),
        None => format!("edit {}", string(&item["changes"][0]["path"])),
    };
    text::one_line(&action, 160)
}

/// Its error events give the HTTP status only within their text.
fn ending_of(message: &str) -> Ending {
    const OF_A_LIMIT: [&str; 2] = ["usage limit", "429 Too Many Requests"];
    // No wait mends a missing login or spent credit.
    const OF_THE_ACCOUNT: [&str; 9] = [
        "status 401",
        "status 402",
        "Not logged in",
        "sign in again",
        "Missing environment variable",
        "Quota exceeded",
        "out of credits",
        "spend cap",
        "with your ChatGPT plan",
    ];
    let has_sign = |signs: &[&str]| signs.iter().any(|sign| message.contains(sign));
    if has_sign(&OF_THE_ACCOUNT) {
        Ending::LoginFailed
    } else if has_sign(&OF_A_LIMIT) {
        Ending::UsageLimit
    } else {
        Ending::Failed
    }
}
