//! What the agent CLIs have in common: a command line, and a stream of JSON lines to read.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Reply, Request, claude, codex, gemini, opencode};
use crate::event::{Ending, Usage};
use crate::process::{Command, End, Lines, Output, Stream, Watcher};
use crate::text;

pub(super) const ALL: [Preset; 4] = [
    claude::PRESET,
    codex::PRESET,
    gemini::PRESET,
    opencode::PRESET,
];

/// Time for a CLI to renew an expired token, after which we do not sit through its retries.
const LOGIN_PATIENCE: Duration = Duration::from_secs(4);
const MOST_DENIALS: usize = 8;

pub(super) struct Preset {
    pub name: &'static str,
    pub package: &'static str,
    /// Variables that make it bill an API account instead of a subscription.
    pub api_keys: &'static [&'static str],
    pub reports_cost: bool,
    /// Adds the headless flags.
    pub command: fn(Command, &Request) -> Result<Command>,
    pub read: fn(&mut Reading, &Value),
    /// What an exit code says, beyond failure.
    pub fault_of_exit: fn(i32) -> Option<Ending>,
}

/// What the stream has said so far. Faults come from the CLI's own events, never from prose.
#[derive(Debug, Default)]
pub(super) struct Reading {
    pub answer: String,
    pub usage: Usage,
    pub denials: Vec<String>,
    pub fault: Option<(Ending, String)>,
    pub until_reset: Option<Duration>,
    /// What it is doing, not yet shown.
    pub activity: Vec<String>,
    /// Free for a reader's own use, such as the tool call under way.
    pub last_seen: String,
    /// Tool calls that have no result yet, by id.
    pub open_calls: HashMap<String, String>,
}

impl Reading {
    pub fn say(&mut self, answer: &Value) {
        self.answer = string(answer).into();
        self.activity.push(self.answer.clone());
    }

    pub fn deny(&mut self, what: String) {
        if !self.denials.contains(&what) && self.denials.len() < MOST_DENIALS {
            self.denials.push(what);
        }
    }

    pub fn fail(&mut self, status: Option<u64>, message: &Value) {
        let ending = match status {
            Some(401 | 403) => Ending::LoginFailed,
            Some(429) => Ending::UsageLimit,
            _ => Ending::Failed,
        };
        self.fault = Some((ending, text::one_line(string(message), 400)));
    }

    pub fn add_tokens(&mut self, tokens: Option<u64>) {
        self.usage.tokens = tokens
            .map(|tokens| tokens.saturating_add(self.usage.tokens.unwrap_or(0)))
            .or(self.usage.tokens);
    }
}

pub(super) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The sum of those counts that are there.
pub(super) fn sum(counts: &Value, keys: &[&str]) -> Option<u64> {
    keys.iter()
        .filter_map(|key| counts[key].as_u64())
        .reduce(u64::saturating_add)
}

/// A tool call in a few words, such as `Bash(cargo test)`.
pub(super) fn tool_call(tool: &Value, input: &Value) -> String {
    let subject = ["command", "file_path", "filePath", "pattern", "path", "url"]
        .iter()
        .find_map(|key| input[key].as_str());
    format!(
        "{}({})",
        string(tool),
        text::one_line(subject.unwrap_or_default(), 160)
    )
}

pub(super) fn named(name: &str) -> Result<&'static Preset> {
    ALL.iter()
        .find(|preset| preset.name == name)
        .with_context(|| format!("there is no preset `{name}`"))
}

impl Preset {
    pub fn call(&self, model: Option<&str>, request: &Request) -> Result<(Reply, Output)> {
        let agents = Some(&request.task.agents).filter(|_| request.is_first);
        let model = model.or(agents.and_then(|agents| agents.model.as_deref()));
        let program =
            which::which(self.name).map_or(self.name.into(), |path| path.display().to_string());
        let command = (self.command)(request.command(&program), request)?;
        let command = command
            .args(model.into_iter().flat_map(|model| ["--model", model]))
            .args(agents.into_iter().flat_map(|agents| &agents.args));
        let mut follower = Follower {
            preset: self,
            request,
            reading: Reading::default(),
            lines: Lines::default(),
            login_failing_since: None,
        };
        let output = command.watch_to_the_end(&mut follower, None)?;
        follower.output(Stream::Out, b"\n");
        Ok((self.conclude(follower.reading, &output), output))
    }

    fn conclude(&self, reading: Reading, output: &Output) -> Reply {
        let mut reply = Reply::of(output, reading.answer, reading.usage);
        let by_code = if let End::Exited(code) = output.end {
            (self.fault_of_exit)(code)
        } else {
            None
        };
        if let Some((ending, message)) = reading
            .fault
            .filter(|(ending, _)| *ending == Ending::LoginFailed || output.end != End::Stopped)
        {
            (reply.call.ending, reply.call.error) = (ending, message);
        }
        reply.call.ending = by_code.unwrap_or(reply.call.ending);
        // A call that failed before the model said anything is known to be free.
        let is_fault = matches!(
            reply.call.ending,
            Ending::LoginFailed | Ending::UsageLimit | Ending::Failed
        );
        if is_fault && reply.call.usage.tokens.unwrap_or(0) == 0 && reading.last_seen.is_empty() {
            reply.call.usage = Usage::NOTHING;
        }
        reply.call.denials = reading.denials;
        Reply {
            until_reset: reading.until_reset,
            ..reply
        }
    }
}

struct Follower<'a> {
    preset: &'a Preset,
    request: &'a Request<'a>,
    reading: Reading,
    lines: Lines,
    login_failing_since: Option<Instant>,
}

impl Watcher for Follower<'_> {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        let bytes = if stream == Stream::Out { bytes } else { &[] };
        self.lines.feed(bytes, |line| {
            serde_json::from_str(line)
                .iter()
                .for_each(|event| (self.preset.read)(&mut self.reading, event))
        });
        self.reading
            .activity
            .drain(..)
            .for_each(|line| self.request.progress.activity(&line));
        let is_failing = matches!(self.reading.fault, Some((Ending::LoginFailed, _)));
        self.login_failing_since =
            is_failing.then(|| self.login_failing_since.unwrap_or_else(Instant::now));
    }

    fn wants_stop(&mut self) -> bool {
        let (used, allowance) = (self.reading.usage, self.request.allowance);
        // Past the budget, a call that has just ended is left to say so.
        let is_over = used
            .tokens
            .zip(allowance.tokens)
            .is_some_and(|(used, left)| used > left)
            || used
                .cost
                .zip(allowance.cost)
                .is_some_and(|(used, left)| used > left);
        is_over && self.reading.answer.is_empty()
            || self
                .login_failing_since
                .is_some_and(|since| since.elapsed() > LOGIN_PATIENCE)
    }
}

#[cfg(test)]
mod tests;
