//! Calls an agent and reads its answer.

mod claude;
mod codex;
mod fix;
mod gemini;
pub mod markers;
mod opencode;
mod preset;
mod roster;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

pub use roster::{first_installed, roster};

use crate::cargo::Workspace;
use crate::event::{Call, Ending, Usage};
use crate::process::{Command, End, Output, Stream};
use crate::progress::Progress;
use crate::task::{Agent, Task};
use crate::{files, text};

/// How long an agent has to end by itself once it is asked to.
const GRACE: Duration = Duration::from_secs(3);
/// How much of an answer the journal keeps.
const ANSWER_LIMIT: usize = 2_000;

pub struct Request<'a> {
    pub task: &'a Task,
    pub workspace: &'a Workspace,
    /// `agent` or `reviewer`.
    pub role: &'static str,
    /// The task's `model` and `agent-args` are meant for its first agent only.
    pub is_first: bool,
    pub iteration: usize,
    pub after_rollback: bool,
    pub prompt: &'a str,
    /// A folder in the work tree that holds `prompt.md` and `notes.md`.
    pub folder: &'a Path,
    pub log: &'a Path,
    pub timeout: Duration,
    /// What is left of the budgets.
    pub allowance: Usage,
    pub progress: &'a dyn Progress,
}

pub struct Reply {
    pub call: Call,
    /// Without any echo of the prompt.
    pub answer: String,
    /// When a usage limit lifts, if the agent said.
    pub until_reset: Option<Duration>,
}

pub fn call(agent: &Agent, request: &Request) -> Result<Reply> {
    let (mut reply, output) = match agent {
        Agent::Preset { name, model } => preset::named(name)?.call(model.as_deref(), request)?,
        Agent::Fix => fix::call(request)?,
        Agent::Command(words) => {
            let output = request
                .command(&words[0])
                .args(&words[1..])
                .watch_to_the_end(&mut |_: Stream, bytes: &[u8]| request.show(bytes), None)?;
            (
                Reply::of(&output, output.stdout.clone(), Usage::default()),
                output,
            )
        }
    };
    files::write(request.log, output.combined() + "\n")?;
    reply.answer = markers::without_echo(&reply.answer, request.prompt);
    reply.call.answer = text::printable(&text::clip(reply.answer.trim(), ANSWER_LIMIT));
    reply.call.signalled = markers::signals_exit(&reply.answer);
    reply.call.blocked = markers::blocked(&reply.answer);
    Ok(reply)
}

impl Request<'_> {
    fn command(&self, program: &str) -> Command {
        let prompt = self.folder.join("prompt.md");
        let command = self
            .workspace
            .launcher
            .command(program, &self.workspace.directory())
            .stdin(&prompt)
            .timeout(self.timeout)
            .grace(GRACE);
        command
            .envs([
                ("RALPH_TASK", &*self.task.name),
                ("RALPH_ITERATION", &self.iteration.to_string()),
                ("RALPH_ROLE", self.role),
            ])
            .envs([
                ("RALPH_PROMPT_FILE", prompt),
                ("RALPH_NOTES", self.folder.join("notes.md")),
            ])
    }

    fn show(&self, bytes: &[u8]) {
        self.progress.activity(&String::from_utf8_lossy(
            &bytes[bytes.len().saturating_sub(4_096)..],
        ));
    }
}

impl Reply {
    /// What the process's end alone tells.
    fn of(output: &Output, answer: String, usage: Usage) -> Reply {
        let last_words = || {
            let said = if output.stderr.trim().is_empty() {
                &output.stdout
            } else {
                &output.stderr
            }
            .trim_end();
            text::one_line(
                &said[said.floor_char_boundary(said.len().saturating_sub(400))..],
                400,
            )
        };
        let (ending, error) = match output.end {
            End::Exited(0) => (Ending::Finished, String::new()),
            End::Exited(code) => (
                Ending::Failed,
                format!("exit code {code}: {}", last_words())
                    .trim_end_matches([':', ' '])
                    .into(),
            ),
            End::TimedOut => (Ending::TimedOut, "it ran out of time".into()),
            End::Stopped => (Ending::Interrupted, "it was stopped".into()),
        };
        Reply {
            call: Call {
                ending,
                error,
                usage,
                ..Call::default()
            },
            answer,
            until_reset: None,
        }
    }
}
