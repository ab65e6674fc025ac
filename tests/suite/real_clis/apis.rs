//! A turn of the scripted model, in the wire format and with the tool names of each CLI.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::model::Turn;

/// Every reply counts 700 tokens in, of which 300 are cached, and 40 out.
pub const TOKENS_PER_REPLY: u64 = 740;

/// The API that each CLI speaks.
#[derive(Clone, Copy)]
pub enum Api {
    Claude,
    Codex,
    Gemini,
    Opencode,
}

impl Api {
    pub fn at(path: &str) -> Option<Api> {
        let endings = [
            ("/messages", Api::Claude),
            ("/responses", Api::Codex),
            (":streamGenerateContent", Api::Gemini),
            ("/chat/completions", Api::Opencode),
        ];
        let (_, api) = endings.iter().find(|(end, _)| path.ends_with(end))?;
        Some(*api)
    }

    pub fn events(self, turn: &Turn) -> Vec<Value> {
        match self {
            Api::Claude => claude(turn),
            Api::Codex => codex(turn),
            Api::Gemini => gemini(turn),
            Api::Opencode => opencode(turn),
        }
    }

    /// The seconds are chosen so that the CLI soon gives up: claude does not retry after a long
    /// wait, and opencode obeys any.
    pub fn retry_after(self) -> u32 {
        match self {
            Api::Opencode => 1,
            Api::Claude | Api::Codex | Api::Gemini => 3600,
        }
    }

    pub fn refusal(self, status: u16) -> Value {
        let later = "Come back later.";
        let error = match (self, status) {
            (Api::Gemini, 429) => {
                let quota = json!({
                    "@type": "type.googleapis.com/google.rpc.QuotaFailure",
                    "violations": [{"quotaId": "PerDay"}],
                });
                json!({"code": 429, "message": later, "details": [quota]})
            }
            (Api::Codex, 429) => json!({"type": "usage_limit_reached", "message": later}),
            (_, 402) => json!({"type": "insufficient_quota", "message": "Spent."}),
            (_, 429) => json!({"type": "rate_limit_error", "message": later}),
            _ => json!({"code": status, "type": "authentication_error", "message": "Unknown key."}),
        };
        json!({"type": "error", "error": error})
    }
}

fn new_id() -> String {
    static LAST: AtomicUsize = AtomicUsize::new(0);
    format!("scripted_{}", LAST.fetch_add(1, Ordering::Relaxed))
}

/// What a CLI calls its tools, and their parameter for a path.
struct Tools {
    read: &'static str,
    write: &'static str,
    run: &'static str,
    path: &'static str,
}

enum Reply {
    ToolCall(&'static str, Value),
    Text(&'static str),
}

impl Tools {
    fn reply(&self, turn: &Turn) -> Reply {
        match turn {
            Turn::Read(path) => Reply::ToolCall(self.read, json!({self.path: path})),
            Turn::Write(path, content) => {
                Reply::ToolCall(self.write, json!({self.path: path, "content": content}))
            }
            Turn::Run(command) => Reply::ToolCall(
                self.run,
                json!({"command": command, "description": "Run it"}),
            ),
            Turn::Say(text) => Reply::Text(text),
            Turn::Refuse(_) => unreachable!("a refusal has no events"),
        }
    }
}

fn claude(turn: &Turn) -> Vec<Value> {
    let tools = Tools {
        read: "Read",
        write: "Write",
        run: "Bash",
        path: "file_path",
    };
    let (block, delta, reason) = match tools.reply(turn) {
        Reply::ToolCall(name, input) => (
            json!({"type": "tool_use", "id": new_id(), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        Reply::Text(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
    };
    let usage = json!({"input_tokens": 400, "cache_read_input_tokens": 300, "output_tokens": 0});
    let message = json!({
        "id": new_id(),
        "role": "assistant",
        "model": "claude-sonnet-4-5",
        "content": [],
        "usage": usage,
    });
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({
            "type": "message_delta",
            "delta": {"stop_reason": reason},
            "usage": {"output_tokens": 40},
        }),
        json!({"type": "message_stop"}),
    ]
}

fn codex(turn: &Turn) -> Vec<Value> {
    let shell = |command: String| {
        let arguments = json!({"cmd": command, "yield_time_ms": 30_000}).to_string();
        json!({
            "type": "function_call",
            "call_id": new_id(),
            "name": "exec_command",
            "arguments": arguments,
        })
    };
    let item = match turn {
        Turn::Read(path) => shell(format!("cat '{}'", path.display())),
        Turn::Write(path, content) => {
            let added = content.trim_end().replace('\n', "\n+");
            let path = path.display();
            let patch = format!("*** Begin Patch\n*** Add File: {path}\n+{added}\n*** End Patch");
            shell(format!("apply_patch <<'END'\n{patch}\nEND"))
        }
        Turn::Run(command) => shell((*command).into()),
        Turn::Say(text) => {
            let part = json!({"type": "output_text", "text": text});
            json!({"type": "message", "role": "assistant", "content": [part]})
        }
        Turn::Refuse(_) => unreachable!("a refusal has no events"),
    };
    let usage = json!({
        "input_tokens": 700,
        "input_tokens_details": {"cached_tokens": 300},
        "output_tokens": 40,
        "total_tokens": TOKENS_PER_REPLY,
    });
    vec![
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": new_id(), "usage": usage}}),
    ]
}

fn gemini(turn: &Turn) -> Vec<Value> {
    let tools = Tools {
        read: "read_file",
        write: "write_file",
        run: "run_shell_command",
        path: "file_path",
    };
    let part = match tools.reply(turn) {
        Reply::ToolCall(name, args) => json!({"functionCall": {"name": name, "args": args}}),
        Reply::Text(text) => json!({"text": text}),
    };
    vec![json!({
        "candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}],
        "usageMetadata": {
            "promptTokenCount": 700,
            "cachedContentTokenCount": 300,
            "candidatesTokenCount": 40,
            "totalTokenCount": TOKENS_PER_REPLY,
        },
    })]
}

fn opencode(turn: &Turn) -> Vec<Value> {
    let tools = Tools {
        read: "read",
        write: "write",
        run: "bash",
        path: "filePath",
    };
    let (delta, reason) = match tools.reply(turn) {
        Reply::ToolCall(name, input) => {
            let function = json!({"name": name, "arguments": input.to_string()});
            (
                json!({"tool_calls": [{"index": 0, "id": new_id(), "function": function}]}),
                "tool_calls",
            )
        }
        Reply::Text(text) => (json!({"content": text}), "stop"),
    };
    vec![json!({
        "choices": [{"index": 0, "delta": delta, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": 700,
            "prompt_tokens_details": {"cached_tokens": 300},
            "completion_tokens": 40,
            "total_tokens": TOKENS_PER_REPLY,
        },
    })]
}
