//! Claude Code.

use std::time::{Duration, UNIX_EPOCH};

use serde_json::Value;

use super::preset::{Preset, Reading, string, sum, tool_call};

pub(super) const PRESET: Preset = Preset {
    name: "claude",
    package: "@anthropic-ai/claude-code",
    api_keys: &["ANTHROPIC_API_KEY"],
    reports_cost: true,
    command: |command, request| {
        let budget = request
            .allowance
            .cost
            .map(|dollars| format!("--max-budget-usd={:.4}", dollars.max(0.0001)));
        let flags = [
            "-p",
            "--output-format",
            "stream-json",
            "--verbose",
            "--allowedTools",
            "Bash(cargo *)",
            "--permission-mode",
            "acceptEdits",
        ];
        Ok(command.args(flags).args(budget))
    },
    read,
    fault_of_exit: |_| None,
};

const TOKENS: [&str; 4] = [
    "input_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "output_tokens",
];

fn read(reading: &mut Reading, event: &Value) {
    match (string(&event["type"]), string(&event["subtype"])) {
        ("system", "api_retry") if event["error_status"] == 401 => {
            reading.fail(Some(401), &event["error"])
        }
        ("system", "api_retry") => reading
            .activity
            .push(format!("retrying after {}", string(&event["error"]))),
        ("rate_limit_event", _) if event["rate_limit_info"]["status"] == "rejected" => {
            let reset = event["rate_limit_info"]["resetsAt"]
                .as_u64()
                .map(Duration::from_secs);
            reading.until_reset =
                reset.and_then(|reset| reset.checked_sub(UNIX_EPOCH.elapsed().ok()?));
        }
        ("assistant", _) => assistant(reading, event),
        ("result", _) => {
            reading.usage.tokens = sum(&event["usage"], &TOKENS);
            reading.usage.cost = event["total_cost_usd"].as_f64();
            reading.answer = string(&event["result"]).into();
            for denial in event["permission_denials"].as_array().into_iter().flatten() {
                reading.deny(tool_call(&denial["tool_name"], &denial["tool_input"]));
            }
            match (
                event["is_error"] == true,
                event["api_error_status"].as_u64(),
            ) {
                (false, _) => reading.fault = None,
                (true, None) if reading.fault.is_some() => {}
                (true, status) => reading.fail(
                    status,
                    if event["result"].is_string() {
                        &event["result"]
                    } else {
                        &event["subtype"]
                    },
                ),
            }
        }
        _ => {}
    }
}

fn assistant(reading: &mut Reading, event: &Value) {
    let message = &event["message"];
    let text = &message["content"][0]["text"];
    match event["error"].as_str() {
        Some("authentication_failed" | "billing_error") => return reading.fail(Some(401), text),
        Some("rate_limit") => return reading.fail(Some(429), text),
        Some(_) => return,
        None => (reading.fault, reading.answer) = (None, String::new()),
    }
    // A floor for a call that never reaches its result. One request may take several lines.
    if message["id"] != *reading.last_seen {
        reading.last_seen = string(&message["id"]).into();
        reading.add_tokens(sum(&message["usage"], &TOKENS));
    }
    for block in message["content"].as_array().into_iter().flatten() {
        match string(&block["type"]) {
            "text" => reading.say(&block["text"]),
            "tool_use" => reading
                .activity
                .push(tool_call(&block["name"], &block["input"])),
            _ => {}
        }
    }
}
