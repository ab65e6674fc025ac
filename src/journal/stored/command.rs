//! A task's command, as the journal stores it.

use super::convert::{Stored, stored_enum, stored_struct};
use crate::model::path::RepoPath;
use crate::model::task;

stored_struct! {
    pub struct Check for task::Check {
        folder: RepoPath,
        command: CommandLine,
    }
}

stored_enum! {
    #[serde(untagged)]
    pub enum CommandLine for task::CommandLine {
        Shell(script: String),
        Words(words: Vec<String>),
    }
}
