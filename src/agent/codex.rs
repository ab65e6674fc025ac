//! OpenAI's Codex CLI.

use serde_json::Value;

use super::preset::{Preset, Reading, string, sum};
use crate::text;

pub(super) const PRESET: Preset = Preset {
    name: "codex",
    package: "@openai/codex",
    api_keys: &["CODEX_API_KEY", "OPENAI_API_KEY"],
    reports_cost: false,
    command: |command, request| {
        // Its sandbox lets cargo write only inside the workspace.
        let target = Some(&request.workspace.target)
            .filter(|target| target.is_dir() && !target.starts_with(request.workspace.directory()));
        let command = command.args(["exec", "--json", "--sandbox", "workspace-write"]);
        Ok(command.args(
            target
                .into_iter()
                .flat_map(|target| ["--add-dir".as_ref(), target.as_os_str()]),
        ))
    },
    read,
    fault_of_exit: |_| None,
};

fn read(reading: &mut Reading, event: &Value) {
    let item = &event["item"];
    match (string(&event["type"]), string(&item["type"])) {
        ("item.completed", "agent_message") => reading.say(&item["text"]),
        ("item.started", "command_execution" | "file_change") => {
            (reading.fault, reading.last_seen) = (None, action(item));
            reading.activity.push(action(item));
        }
        // Its sandbox has no event for a denial.
        ("item.completed", kind)
            if item["status"] == "failed"
                && (kind == "file_change"
                    || string(&item["aggregated_output"]).contains("Read-only file system")) =>
        {
            reading.deny(action(item))
        }
        ("turn.completed", _) => {
            reading.fault = None;
            reading.add_tokens(sum(&event["usage"], &["input_tokens", "output_tokens"]));
        }
        ("error", _) if status(&event["message"]) == Some(401) => {
            reading.fail(Some(401), &event["message"])
        }
        ("turn.failed", _) => reading.fail(
            status(&event["error"]["message"]),
            &event["error"]["message"],
        ),
        _ => {}
    }
}

fn action(item: &Value) -> String {
    text::one_line(
        &item["command"].as_str().map_or_else(
            || format!("edit {}", string(&item["changes"][0]["path"])),
            String::from,
        ),
        160,
    )
}

/// Its error events give the status only within their text.
fn status(message: &Value) -> Option<u64> {
    let signs = [
        ("status 401", 401),
        ("usage limit", 429),
        ("429 Too Many Requests", 429),
        ("Quota exceeded", 429),
    ];
    signs
        .into_iter()
        .find(|(sign, _)| string(message).contains(sign))
        .map(|(_, status)| status)
}
