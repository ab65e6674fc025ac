//! Claude Code.

use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use serde_json::Value;

use super::cli::{Cli, OwnFiles, folder_from};
use super::json::{items, string, sum, tool_call};
use super::transcript::{Transcript, ending_of_status};
use crate::agent::request::Request;
use crate::model::agent::REFUSED_COMMANDS;
use crate::model::call::Ending;
use crate::process::Command;

pub const CLI: Cli = Cli {
    program: "claude",
    npm_package: "@anthropic-ai/claude-code",
    api_keys: &["ANTHROPIC_API_KEY"],
    reports_cost: true,
    exit_codes: &[],
    own_files,
    add_flags,
    read_event,
};

const TOKEN_COUNTS: [&str; 4] = [
    "input_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "output_tokens",
];

/// The same in `modelUsage`, which unlike `usage` takes in the subagents.
const TOKEN_COUNTS_BY_MODEL: [&str; 4] = [
    "inputTokens",
    "cacheReadInputTokens",
    "cacheCreationInputTokens",
    "outputTokens",
];

fn own_files() -> OwnFiles {
    let folder = folder_from("CLAUDE_CONFIG_DIR", ".claude");
    OwnFiles {
        settings: ["settings.json", "hooks"]
            .map(|name| folder.join(name))
            .into(),
        folders: vec![folder],
        files: vec![folder_from("CLAUDE_CONFIG_DIR", "").join(".claude.json")],
    }
}

fn add_flags(command: Command, request: &Request) -> Result<Command> {
    let allowed = match request.workspace.sandbox() {
        Some(_) => ["Bash", "Read", "WebFetch"].map(String::from).into(),
        None => rules_for(&["cargo"]),
    };
    // By default it would give a command two minutes, and then go on without its result.
    let patience = request
        .timeout
        .as_millis()
        .min(i32::MAX as u128)
        .to_string();
    let mut command = command
        .args(["-p", "--no-session-persistence"])
        .args(["--output-format", "stream-json", "--verbose"])
        .arg("--allowedTools")
        .args(allowed)
        .arg("--disallowedTools")
        .args(rules_for(&REFUSED_COMMANDS))
        .args(["--permission-mode", "acceptEdits"])
        .env("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1")
        .env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1")
        .env("BASH_DEFAULT_TIMEOUT_MS", &patience)
        .env("BASH_MAX_TIMEOUT_MS", &patience);
    if let Some(dollars) = request.allowance.cost {
        command = command.arg(format!("--max-budget-usd={:.4}", dollars.max(0.0001)));
    }
    Ok(command)
}

/// On Windows, it has a second tool for commands.
fn rules_for(commands: &[&str]) -> Vec<String> {
    let tools = &["Bash", "PowerShell"][..if cfg!(windows) { 2 } else { 1 }];
    let rules = |tool| commands.iter().map(move |it| format!("{tool}({it} *)"));
    tools.iter().flat_map(rules).collect()
}

fn read_event(transcript: &mut Transcript, event: &Value) {
    match string(&event["type"]) {
        "system" if event["subtype"] == "api_retry" => read_retry(transcript, event),
        "rate_limit_event" if event["rate_limit_info"]["status"] == "rejected" => {
            transcript.until_reset = time_until(&event["rate_limit_info"]["resetsAt"]);
        }
        "assistant" => read_message(transcript, event),
        "result" => read_result(transcript, event),
        _ => {}
    }
}

fn read_retry(transcript: &mut Transcript, event: &Value) {
    let error = string(&event["error"]);
    if event["error_status"] == 401 {
        transcript.fail(Ending::LoginFailed, error);
    } else {
        transcript.activity.push(format!("retrying after {error}"));
    }
}

fn time_until(unix_seconds: &Value) -> Option<Duration> {
    Duration::from_secs(unix_seconds.as_u64()?).checked_sub(UNIX_EPOCH.elapsed().ok()?)
}

fn read_message(transcript: &mut Transcript, event: &Value) {
    let message = &event["message"];
    if let Some(error) = event["error"].as_str() {
        let text = string(&message["content"][0]["text"]);
        match error {
            "authentication_failed" | "billing_error" => transcript.fail(Ending::LoginFailed, text),
            "rate_limit" => transcript.fail(Ending::UsageLimit, text),
            _ => {}
        }
        return;
    }
    transcript.fault = None;
    transcript.answer.clear();

    // Tokens are added up here for a call that never reaches its result. One message may come as
    // several events, which repeat its usage.
    if message["id"] != *transcript.latest_step {
        transcript.latest_step = string(&message["id"]).into();
        transcript.add_tokens(sum(&message["usage"], &TOKEN_COUNTS));
    }
    for block in items(&message["content"]) {
        match string(&block["type"]) {
            "text" => transcript.say(string(&block["text"])),
            "tool_use" => transcript
                .activity
                .push(tool_call(&block["name"], &block["input"])),
            _ => {}
        }
    }
}

fn read_result(transcript: &mut Transcript, event: &Value) {
    let models = event["modelUsage"].as_object().into_iter().flatten();
    let by_model = models.filter_map(|(_, counts)| sum(counts, &TOKEN_COUNTS_BY_MODEL));
    let of_top_loop = sum(&event["usage"], &TOKEN_COUNTS);
    transcript.usage.tokens = by_model.reduce(u64::saturating_add).max(of_top_loop);
    transcript.usage.cost = event["total_cost_usd"].as_f64();
    transcript.answer = string(&event["result"]).into();
    for denial in items(&event["permission_denials"]) {
        transcript.deny(tool_call(&denial["tool_name"], &denial["tool_input"]));
    }

    if event["is_error"] != true {
        transcript.fault = None;
        return;
    }
    // Without a status, the result says less than an earlier event did.
    let status = event["api_error_status"].as_u64();
    if status.is_some() || transcript.fault.is_none() {
        let message = event["result"]
            .as_str()
            .unwrap_or(string(&event["subtype"]));
        transcript.fail(ending_of_status(status), message);
    }
}
