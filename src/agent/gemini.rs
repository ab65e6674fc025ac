//! Google's Gemini CLI.

use serde_json::Value;

use super::preset::{Preset, Reading, string, tool_call};
use crate::event::Ending;
use crate::files;

pub(super) const PRESET: Preset = Preset {
    name: "gemini",
    package: "@google/gemini-cli",
    api_keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    reports_cost: false,
    command: |command, request| {
        let policy = request.folder.join("gemini-policy.toml");
        files::write(&policy, POLICY)?;
        // `--policy` splits its value at commas, which a path may hold.
        let policy = policy
            .strip_prefix(request.workspace.directory())
            .unwrap_or(&policy);
        Ok(command.arg("--policy").arg(policy).args([
            "--output-format",
            "stream-json",
            "--skip-trust",
            "--approval-mode",
            "auto_edit",
        ]))
    },
    read,
    // An HTTP status modulo 256, or its own code for a missing login.
    fault_of_exit: |code| match code {
        41 | 145 => Some(Ending::LoginFailed),
        173 => Some(Ending::UsageLimit),
        _ => None,
    },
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

fn read(reading: &mut Reading, event: &Value) {
    match string(&event["type"]) {
        "message" if event["role"] == "assistant" && reading.answer.len() < LONGEST_ANSWER => {
            reading.answer.push_str(string(&event["content"]));
            reading.activity.push(string(&event["content"]).into());
        }
        "tool_use" => {
            reading.answer.clear();
            reading.last_seen = tool_call(&event["tool_name"], &event["parameters"]);
            reading.activity.push(reading.last_seen.clone());
            if reading.open_calls.len() < MOST_OPEN_CALLS {
                reading
                    .open_calls
                    .insert(string(&event["tool_id"]).into(), reading.last_seen.clone());
            }
        }
        "tool_result" => {
            // Calls run side by side, so a result need not be the last call's.
            let call = reading.open_calls.remove(string(&event["tool_id"]));
            if matches!(
                string(&event["error"]["type"]),
                "policy_violation" | "tool_not_registered"
            ) {
                reading.deny(call.unwrap_or_else(|| reading.last_seen.clone()));
            }
        }
        "result" => {
            reading.usage.tokens = event["stats"]["total_tokens"].as_u64();
            if event["status"] == "error" {
                reading.fail(None, &event["error"]["message"]);
            }
        }
        _ => {}
    }
}
