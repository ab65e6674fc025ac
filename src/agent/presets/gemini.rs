//! Google's Gemini CLI.

use anyhow::Result;
use serde_json::Value;

use super::cli::{Cli, OwnFiles, folder_from};
use super::json::{string, tool_call};
use super::transcript::Transcript;
use crate::agent::request::Request;
use crate::model::call::Ending;
use crate::process::Command;
use crate::util::files;

pub const CLI: Cli = Cli {
    program: "gemini",
    npm_package: "@google/gemini-cli",
    api_keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    reports_cost: false,
    // 41 is its own code for a missing login. The others are HTTP 401 and 429, modulo 256.
    exit_codes: &[
        (41, Ending::LoginFailed),
        (145, Ending::LoginFailed),
        (173, Ending::UsageLimit),
    ],
    own_files,
    add_flags,
    read_event,
};

const POLICY: &str = r#"[[rule]]
decision = "allow"
toolName = "run_shell_command"
commandPrefix = ["cargo", "head", "tail"]
allowRedirection = true
priority = 100
"#;

const LONGEST_ANSWER: usize = 1 << 20;
const MOST_OPEN_CALLS: usize = 256;

fn own_files() -> OwnFiles {
    let folder = folder_from("GEMINI_CLI_HOME", "").join(".gemini");
    OwnFiles {
        settings: ["settings.json", "policies"]
            .map(|name| folder.join(name))
            .into(),
        folders: vec![folder],
        ..OwnFiles::default()
    }
}

fn add_flags(command: Command, request: &Request) -> Result<Command> {
    let policy = request.folder.join("gemini-policy.toml");
    files::write(&policy, POLICY)?;
    // `--policy` splits its value at commas, which an absolute path may hold.
    let relative = policy
        .strip_prefix(request.workspace.directory())
        .unwrap_or(&policy);
    Ok(command
        .arg("--policy")
        .arg(relative)
        .args(["--output-format", "stream-json"])
        .arg("--skip-trust")
        .args(["--approval-mode", "auto_edit"]))
}

fn read_event(transcript: &mut Transcript, event: &Value) {
    match string(&event["type"]) {
        // A message comes in pieces.
        "message" if event["role"] == "assistant" && transcript.answer.len() < LONGEST_ANSWER => {
            let piece = string(&event["content"]);
            transcript.answer.push_str(piece);
            transcript.activity.push(piece.into());
        }
        "tool_use" => {
            let call = tool_call(&event["tool_name"], &event["parameters"]);
            if transcript.open_calls.len() < MOST_OPEN_CALLS {
                transcript
                    .open_calls
                    .insert(string(&event["tool_id"]).into(), call.clone());
            }
            transcript.answer.clear();
            transcript.begin_tool_call(call);
        }
        "tool_result" => {
            // Calls run side by side, so a result need not belong to the latest one.
            let call = transcript.open_calls.remove(string(&event["tool_id"]));
            if let "policy_violation" | "tool_not_registered" = string(&event["error"]["type"]) {
                transcript.deny(call.unwrap_or_else(|| transcript.latest_step.clone()));
            }
        }
        "result" => {
            transcript.usage.tokens = event["stats"]["total_tokens"].as_u64();
            if event["status"] == "error" {
                transcript.fail(Ending::Failed, string(&event["error"]["message"]));
            }
        }
        _ => {}
    }
}
