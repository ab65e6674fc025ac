//! opencode.

use std::time::Duration;

use serde_json::Value;

use super::preset::{Preset, Reading, string, tool_call};

pub(super) const PRESET: Preset = Preset {
    name: "opencode",
    package: "opencode-ai",
    api_keys: &["ANTHROPIC_API_KEY", "OPENAI_API_KEY"],
    reports_cost: true,
    command: |command, request| {
        let permission =
            std::env::var_os("OPENCODE_PERMISSION").unwrap_or_else(|| PERMISSION.into());
        Ok(command
            .args(["run", "--format", "json", "--dir"])
            .arg(request.workspace.directory())
            .env("OPENCODE_PERMISSION", permission))
    },
    read,
    fault_of_exit: |_| None,
};

/// Nothing is left at "ask", which would end a headless run.
const PERMISSION: &str = r#"{"external_directory":"deny","webfetch":"deny","edit":"allow","bash":{"*":"deny","cargo *":"allow","head *":"allow","tail *":"allow"}}"#;

fn read(reading: &mut Reading, event: &Value) {
    let part = &event["part"];
    match string(&event["type"]) {
        "text" => reading.say(&part["text"]),
        "tool_use" => {
            reading.answer.clear();
            reading.last_seen = tool_call(&part["tool"], &part["state"]["input"]);
            reading.activity.push(reading.last_seen.clone());
            if ["specified a rule", "rejected permission"]
                .iter()
                .any(|sign| string(&part["state"]["error"]).contains(sign))
            {
                reading.deny(reading.last_seen.clone());
            }
        }
        "step_finish" => {
            reading.add_tokens(part["tokens"]["total"].as_u64());
            // It reports 0 for a model whose price it does not know.
            let cost = part["cost"].as_f64().filter(|cost| *cost > 0.0);
            reading.usage.cost = cost
                .map(|cost| cost + reading.usage.cost.unwrap_or(0.0))
                .or(reading.usage.cost);
        }
        "error" => {
            let data = &event["error"]["data"];
            let status = if event["error"]["name"] == "ProviderAuthError" {
                Some(401)
            } else {
                data["statusCode"].as_u64()
            };
            reading.fail(status, &data["message"]);
            reading.until_reset = string(&data["responseHeaders"]["retry-after"])
                .parse()
                .ok()
                .map(Duration::from_secs);
        }
        _ => {}
    }
}
