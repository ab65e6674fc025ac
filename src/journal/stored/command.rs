//! A task's command, as the journal stores it.

use serde::{Deserialize, Serialize};

use super::convert::{Stored, stored_struct};
use crate::model::path::RepoPath;
use crate::model::task;

stored_struct! {
    pub struct Check for task::Check {
        folder: RepoPath,
        command: CommandLine,
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum CommandLine {
    Shell(String),
    Words(Vec<String>),
}

impl Stored<task::CommandLine> for CommandLine {
    fn store(command: &task::CommandLine) -> CommandLine {
        match command.clone() {
            task::CommandLine::Shell(script) => CommandLine::Shell(script),
            task::CommandLine::Words(words) => CommandLine::Words(words),
        }
    }

    fn load(self) -> task::CommandLine {
        match self {
            CommandLine::Shell(script) => task::CommandLine::Shell(script),
            CommandLine::Words(words) => task::CommandLine::Words(words),
        }
    }
}
