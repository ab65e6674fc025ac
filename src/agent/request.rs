//! All that one call of an agent needs.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::cargo::Workspace;
use crate::model::agent::AgentRole;
use crate::model::call::Usage;
use crate::model::progress::Progress;
use crate::model::task::Task;
use crate::process::{Command, Output, Role};

pub struct Request<'a> {
    pub task: &'a Task,
    pub workspace: &'a Workspace,
    pub role: AgentRole,
    /// Whether this is the task's first agent, the only one that gets `model` and `agent-args`.
    pub is_first: bool,
    pub iteration: usize,
    /// Whether the previous attempt was rolled back.
    pub has_had_rollback: bool,
    pub prompt: &'a str,
    /// The folder in the checkout that holds `prompt.md` and `notes.md`.
    pub folder: &'a Path,
    /// The file that is to receive the agent's output.
    pub log: &'a Path,
    pub timeout: Duration,
    /// What is left of the budgets.
    pub allowance: Usage,
    pub progress: &'a dyn Progress,
}

impl Request<'_> {
    /// A command with the input and the variables that every agent gets.
    pub(super) fn command(&self, program: impl AsRef<OsStr>) -> Result<Command> {
        let prompt_file = self.folder.join("prompt.md");
        let command = self
            .workspace
            .launcher()
            .command(Role::Agent, program, &self.workspace.directory())
            .stdin(&prompt_file)
            .timeout(self.timeout)
            .env("RALPH_TASK", &self.task.name)
            .env("RALPH_ITERATION", self.iteration.to_string())
            .env("RALPH_ROLE", self.role.to_string())
            .env("RALPH_PROMPT_FILE", &prompt_file)
            .env("RALPH_NOTES", self.folder.join("notes.md"));
        let path = path_that_finds_us(self.workspace)?;
        match self.workspace.downloads() {
            Some(downloads) => downloads.serve_for(command, path),
            None => Ok(command.env("PATH", env::join_paths(path)?)),
        }
    }

    /// Runs a command within the call's time limit, and shows whatever it prints as activity.
    pub(super) fn run_showing_output(&self, command: Command) -> Result<Output> {
        command
            .timeout(self.timeout)
            .watch_to_the_end(&mut |_, bytes: &[u8]| {
                // Of a flood, only the end could be seen anyway.
                let end = &bytes[bytes.len().saturating_sub(4_096)..];
                self.progress.activity(&String::from_utf8_lossy(end));
            })
    }
}

/// The prompt tells the agent to run `cargo ralph check`, and we may have been started by our path.
fn path_that_finds_us(workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let path = workspace.launcher().inherited("PATH").unwrap_or_default();
    let mut folders = Vec::from_iter(env::split_paths(&path));
    if which::which("cargo-ralph").is_err() {
        folders.push(env::current_exe()?.with_file_name(""));
    }
    Ok(folders)
}
