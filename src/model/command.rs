//! A command that a task names.

use std::fmt;

use super::path::RepoPath;

/// One command of `checks`, `invariants` or `metric`.
#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    /// The command runs in the folder of the manifest that declares it.
    pub folder: RepoPath,
    pub command: CommandLine,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CommandLine {
    /// A script for the shell.
    Shell(String),
    /// A program and its arguments, which no shell interprets.
    Words(Vec<String>),
}

impl fmt::Display for CommandLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            CommandLine::Shell(script) => f.write_str(script),
            CommandLine::Words(words) => {
                let quoted = shlex::try_join(words.iter().map(String::as_str));
                f.write_str(&quoted.unwrap_or_else(|_| words.join(" ")))
            }
        }
    }
}
