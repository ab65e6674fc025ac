//! A turn of the scripted model, in the wire format and with the tool names of each CLI.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::model::Turn;

/// What every reply counts: 700 in, of which 300 are cached, and 40 out.
pub const TOKENS_PER_REPLY: u64 = 740;

pub struct Api {
    path: &'static str,
    pub events: fn(&Turn) -> Vec<Value>,
    /// Chosen so that the CLI soon gives up: claude does not retry after a long one, and opencode obeys any.
    pub retry_after: u32,
}

static APIS: [Api; 4] = [
    Api {
        path: "/messages",
        events: claude,
        retry_after: 3600,
    },
    Api {
        path: "/responses",
        events: codex,
        retry_after: 3600,
    },
    Api {
        path: ":streamGenerateContent",
        events: gemini,
        retry_after: 3600,
    },
    Api {
        path: "/chat/completions",
        events: opencode,
        retry_after: 1,
    },
];

pub fn at(path: &str) -> Option<&'static Api> {
    APIS.iter().find(|api| path.ends_with(api.path))
}

pub fn refusal(api: &Api, status: u16) -> Value {
    let message = if status == 401 {
        "Unknown key."
    } else {
        "Come back later."
    };
    let error = match (api.path, status) {
        (":streamGenerateContent", 429) => {
            let quota = "type.googleapis.com/google.rpc.QuotaFailure";
            json!({"code": 429, "message": message, "details": [{"@type": quota, "violations": [{"quotaId": "PerDay"}]}]})
        }
        ("/responses", 429) => json!({"type": "usage_limit_reached", "message": message}),
        (_, 429) => json!({"type": "rate_limit_error", "message": message}),
        _ => json!({"code": status, "type": "authentication_error", "message": message}),
    };
    json!({"type": "error", "error": error})
}

fn new_id() -> String {
    static LAST: AtomicUsize = AtomicUsize::new(0);
    format!("scripted_{}", LAST.fetch_add(1, Ordering::Relaxed))
}

/// The tool and its input, given a CLI's names for reading, writing and running, and for a path. Else the text.
fn tool(
    turn: &Turn,
    [read, write, run, key]: [&'static str; 4],
) -> Result<(&'static str, Value), &'static str> {
    match turn {
        Turn::Read(path) => Ok((read, json!({key: path}))),
        Turn::Write(path, content) => Ok((write, json!({key: path, "content": content}))),
        Turn::Run(command) => Ok((run, json!({"command": command, "description": "Run it"}))),
        Turn::Say(text) => Err(text),
        Turn::Refuse(_) => unreachable!("a refusal has no events"),
    }
}

fn claude(turn: &Turn) -> Vec<Value> {
    let (block, delta, reason) = match tool(turn, ["Read", "Write", "Bash", "file_path"]) {
        Ok((name, input)) => (
            json!({"type": "tool_use", "id": new_id(), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        Err(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
    };
    let usage = json!({"input_tokens": 400, "cache_read_input_tokens": 300, "output_tokens": 0});
    let message = json!({"id": new_id(), "role": "assistant", "model": "claude-sonnet-4-5", "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 40}}),
        json!({"type": "message_stop"}),
    ]
}

fn codex(turn: &Turn) -> Vec<Value> {
    let shell = |command: String| {
        let arguments = json!({"cmd": command, "yield_time_ms": 30_000}).to_string();
        json!({"type": "function_call", "call_id": new_id(), "name": "exec_command", "arguments": arguments})
    };
    let item = match turn {
        Turn::Read(path) => shell(format!("cat '{}'", path.display())),
        Turn::Write(path, content) => {
            let added = content.trim_end().replace('\n', "\n+");
            shell(format!(
                "apply_patch <<'END'\n*** Begin Patch\n*** Add File: {}\n+{added}\n*** End Patch\nEND",
                path.display()
            ))
        }
        Turn::Run(command) => shell((*command).into()),
        Turn::Say(text) => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
        Turn::Refuse(_) => unreachable!("a refusal has no events"),
    };
    let cached = json!({"cached_tokens": 300});
    let usage = json!({"input_tokens": 700, "input_tokens_details": cached, "output_tokens": 40, "total_tokens": 740});
    vec![
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": new_id(), "usage": usage}}),
    ]
}

fn gemini(turn: &Turn) -> Vec<Value> {
    let part = match tool(
        turn,
        ["read_file", "write_file", "run_shell_command", "file_path"],
    ) {
        Ok((name, args)) => json!({"functionCall": {"name": name, "args": args}}),
        Err(text) => json!({"text": text}),
    };
    vec![json!({
        "candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}],
        "usageMetadata": {
            "promptTokenCount": 700, "cachedContentTokenCount": 300, "candidatesTokenCount": 40, "totalTokenCount": 740,
        },
    })]
}

fn opencode(turn: &Turn) -> Vec<Value> {
    let (delta, reason) = match tool(turn, ["read", "write", "bash", "filePath"]) {
        Ok((name, input)) => {
            let function = json!({"name": name, "arguments": input.to_string()});
            (
                json!({"tool_calls": [{"index": 0, "id": new_id(), "function": function}]}),
                "tool_calls",
            )
        }
        Err(text) => (json!({"content": text}), "stop"),
    };
    let cached = json!({"cached_tokens": 300});
    vec![json!({
        "choices": [{"index": 0, "delta": delta, "finish_reason": reason}],
        "usage": {"prompt_tokens": 700, "prompt_tokens_details": cached, "completion_tokens": 40, "total_tokens": 740},
    })]
}
