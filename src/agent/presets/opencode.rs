//! opencode.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::cli::{Cli, OwnFiles, folder_from};
use super::json::{string, tool_call};
use super::transcript::{Transcript, ending_of_status};
use crate::agent::request::Request;
use crate::model::agent::REFUSED_COMMANDS;
use crate::model::call::Ending;
use crate::process::Command;

pub const CLI: Cli = Cli {
    program: "opencode",
    npm_package: "opencode-ai",
    api_keys: &["ANTHROPIC_API_KEY", "OPENAI_API_KEY"],
    reports_cost: true,
    exit_codes: &[],
    own_files,
    add_flags,
    read_event,
};

/// Nothing is left at "ask", since a question would end a run that has no person.
fn permission(request: &Request) -> String {
    let others = if request.workspace.sandbox().is_some() {
        "allow"
    } else {
        "deny"
    };
    // Of two patterns that match, the later counts.
    let refused = String::from_iter(REFUSED_COMMANDS.map(|it| format!(r#","{it}*":"deny""#)));
    let bash =
        format!(r#""*":"{others}","cargo *":"allow","head *":"allow","tail *":"allow"{refused}"#);
    format!(
        r#"{{"external_directory":"{others}","webfetch":"{others}","edit":"allow","bash":{{{bash}}}}}"#
    )
}

fn own_files() -> OwnFiles {
    let config = folder_from("XDG_CONFIG_HOME", ".config").join("opencode");
    let settings = ["opencode.json", "opencode.jsonc", "plugin", "plugins"];
    OwnFiles {
        settings: settings.map(|name| config.join(name)).into(),
        folders: vec![
            config,
            folder_from("XDG_DATA_HOME", ".local/share").join("opencode"),
            folder_from("XDG_STATE_HOME", ".local/state").join("opencode"),
            folder_from("XDG_CACHE_HOME", ".cache").join("opencode"),
        ],
        ..OwnFiles::default()
    }
}

fn add_flags(command: Command, request: &Request) -> Result<Command> {
    let permission =
        std::env::var_os("OPENCODE_PERMISSION").unwrap_or_else(|| permission(request).into());
    Ok(command
        .args(["run", "--format", "json", "--dir"])
        .arg(request.workspace.directory())
        .env("OPENCODE_PERMISSION", permission))
}

fn read_event(transcript: &mut Transcript, event: &Value) {
    let part = &event["part"];
    match string(&event["type"]) {
        "text" => transcript.say(string(&part["text"])),
        "tool_use" => read_tool_use(transcript, part),
        "step_finish" => read_usage(transcript, part),
        "error" => read_error(transcript, &event["error"]),
        _ => {}
    }
}

fn read_tool_use(transcript: &mut Transcript, part: &Value) {
    let call = tool_call(&part["tool"], &part["state"]["input"]);
    let error = string(&part["state"]["error"]);
    let is_denied = error.contains("specified a rule") || error.contains("rejected permission");
    if is_denied {
        transcript.deny(call.clone());
    }
    transcript.has_uncounted_subagent |= part["tool"] == "task" && !is_denied;
    transcript.answer.clear();
    transcript.begin_tool_call(call);
}

fn read_usage(transcript: &mut Transcript, part: &Value) {
    transcript.add_tokens(part["tokens"]["total"].as_u64());
    // It reports a cost of 0 for a model whose price it does not know.
    if let Some(cost) = part["cost"].as_f64()
        && cost > 0.0
    {
        transcript.usage.cost = Some(cost + transcript.usage.cost.unwrap_or(0.0));
    }
}

fn read_error(transcript: &mut Transcript, error: &Value) {
    let data = &error["data"];
    let ending = if error["name"] == "ProviderAuthError" {
        Ending::LoginFailed
    } else {
        ending_of_status(data["statusCode"].as_u64())
    };
    transcript.fail(ending, string(&data["message"]));
    let retry_after = string(&data["responseHeaders"]["retry-after"]);
    transcript.until_reset = retry_after.parse().ok().map(Duration::from_secs);
}
