//! What a CLI's stream of events has said so far.

use std::collections::HashMap;
use std::time::Duration;

use crate::model::call::{Ending, Usage};
use crate::util::text;

const MOST_DENIALS: usize = 8;

/// Each preset's `read_event` fills this in.
#[derive(Debug, Default)]
pub struct Transcript {
    pub answer: String,
    pub usage: Usage,
    /// Whether it has started a subagent whose usage its events leave out.
    pub has_uncounted_subagent: bool,
    pub denials: Vec<String>,
    pub fault: Option<Fault>,
    /// How long it is until a usage limit lifts.
    pub until_reset: Option<Duration>,
    /// What the agent is doing, until it has been shown.
    pub activity: Vec<String>,
    /// The model's latest tool call, or the id of its latest message. While this is empty, the
    /// model has done nothing.
    pub latest_step: String,
    /// The tool calls that have no result yet, by their ids.
    pub open_calls: HashMap<String, String>,
}

/// An error that the CLI reported in an event of its own. What the model writes never counts.
#[derive(Debug)]
pub struct Fault {
    pub ending: Ending,
    pub message: String,
}

impl Transcript {
    /// Only the model's last text is its answer.
    pub fn say(&mut self, text: &str) {
        self.answer = text.into();
        self.activity.push(text.into());
    }

    pub fn begin_tool_call(&mut self, call: String) {
        self.activity.push(call.clone());
        self.latest_step = call;
    }

    pub fn deny(&mut self, call: String) {
        if !self.denials.contains(&call) && self.denials.len() < MOST_DENIALS {
            self.denials.push(call);
        }
    }

    pub fn fail(&mut self, ending: Ending, message: &str) {
        let message = text::one_line(message, 400);
        self.fault = Some(Fault { ending, message });
    }

    pub fn add_tokens(&mut self, tokens: Option<u64>) {
        if let Some(tokens) = tokens {
            let so_far = self.usage.tokens.unwrap_or(0);
            self.usage.tokens = Some(so_far.saturating_add(tokens));
        }
    }

    pub fn is_login_failing(&self) -> bool {
        self.fault
            .as_ref()
            .is_some_and(|fault| fault.ending == Ending::LoginFailed)
    }
}

/// What the HTTP status of a failed request means for the call.
pub fn ending_of_status(status: Option<u64>) -> Ending {
    match status {
        Some(401 | 403) => Ending::LoginFailed,
        Some(429) => Ending::UsageLimit,
        _ => Ending::Failed,
    }
}
