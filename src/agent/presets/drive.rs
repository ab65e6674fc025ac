//! Runs an agent CLI, follows its events, and makes a reply of them.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::cli::Cli;
use super::transcript::Transcript;
use crate::agent::reply::Reply;
use crate::agent::request::Request;
use crate::model::call::{Ending, Usage};
use crate::process::{Command, End, Lines, Output, Stream, Watcher};

/// A CLI gets this long to renew an expired token. After that we do not sit through its retries.
const LOGIN_PATIENCE: Duration = Duration::from_secs(4);

/// `model` is the one in the agent's name, as in `claude:MODEL`. It beats the task's `model`.
pub fn call(cli: &Cli, model: Option<&str>, request: &Request) -> Result<(Reply, Output)> {
    let mut reader = EventReader {
        cli,
        request,
        transcript: Transcript::default(),
        lines: Lines::default(),
        login_failing_since: None,
    };
    let process = command(cli, model, request)?.watch_to_the_end(&mut reader)?;
    // The last event may lack its line end.
    reader.output(Stream::Out, b"\n");
    if reader.transcript.has_uncounted_subagent {
        request.progress.warn(&format!(
            "{} does not report what its subagents use, so this call's tokens and cost are unknown",
            cli.program
        ));
    }
    Ok((conclude(cli, reader.transcript, &process), process))
}

fn command<'a>(cli: &Cli, mut model: Option<&'a str>, request: &Request<'a>) -> Result<Command> {
    // On Windows, npm installs a `.cmd` script, which can be started only by its full name.
    let program = which::which(cli.program).unwrap_or_else(|_| cli.program.into());
    let mut command = (cli.add_flags)(request.command(program)?, request)?;
    if let Some(sandbox) = request.workspace.sandbox() {
        let mut own = (cli.own_files)();
        // A CLI that could make no new file in its folder might lose its login.
        own.settings.retain(|_| sandbox.can_shut_a_part());
        command = command.mounts(own.into_mounts());
    }

    let mut extra_args: &[String] = &[];
    if request.is_first {
        model = model.or(request.task.agents.model.as_deref());
        extra_args = &request.task.agents.args;
    }
    if let Some(model) = model {
        command = command.args(["--model", model]);
    }
    Ok(command.args(extra_args))
}

/// The ending comes from a telling exit code, or else from the events, or else from how the
/// process ended.
pub fn conclude(cli: &Cli, transcript: Transcript, process: &Output) -> Reply {
    // If we stopped the call, only a failing login can have been the cause.
    let fault_counts = process.end != End::Stopped || transcript.is_login_failing();
    let mut reply = Reply::from_process(process, transcript.answer, transcript.usage);
    reply.until_reset = transcript.until_reset;
    let call = &mut reply.call;
    call.denials = transcript.denials;
    if transcript.has_uncounted_subagent {
        call.usage = Usage::default();
    }
    if fault_counts && let Some(fault) = transcript.fault {
        call.ending = fault.ending;
        call.error = fault.message;
    }
    for &(code, ending) in cli.exit_codes {
        if process.end == End::Exited(code) {
            call.ending = ending;
        }
    }

    // A call that failed before the model did anything is known to be free.
    let has_failed = matches!(
        call.ending,
        Ending::LoginFailed | Ending::UsageLimit | Ending::Failed
    );
    if has_failed && call.usage.tokens.unwrap_or(0) == 0 && transcript.latest_step.is_empty() {
        call.usage = Usage::FREE;
    }
    reply
}

struct EventReader<'a> {
    cli: &'a Cli,
    request: &'a Request<'a>,
    transcript: Transcript,
    lines: Lines,
    login_failing_since: Option<Instant>,
}

impl Watcher for EventReader<'_> {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        if stream != Stream::Out {
            return;
        }
        for line in self.lines.push(bytes) {
            if let Ok(event) = serde_json::from_str(&line) {
                (self.cli.read_event)(&mut self.transcript, &event);
            }
        }
        for activity in self.transcript.activity.drain(..) {
            self.request.progress.activity(&activity);
        }
        if self.transcript.is_login_failing() {
            self.login_failing_since.get_or_insert_with(Instant::now);
        } else {
            self.login_failing_since = None;
        }
    }

    fn wants_stop(&mut self) -> bool {
        if self
            .login_failing_since
            .is_some_and(|since| since.elapsed() > LOGIN_PATIENCE)
        {
            return true;
        }
        let used = self.transcript.usage;
        let left = self.request.allowance;
        let is_over_budget = exceeds(used.tokens, left.tokens) || exceeds(used.cost, left.cost);
        // An agent that has given an answer is about to end, and is left to do so.
        is_over_budget && self.transcript.answer.is_empty()
    }
}

fn exceeds<T: PartialOrd>(used: Option<T>, left: Option<T>) -> bool {
    matches!((used, left), (Some(used), Some(left)) if used > left)
}
