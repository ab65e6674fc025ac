//! A command that a task names.

use std::fmt;

use super::path::RepoPath;

/// The commands for what a project needs besides cargo.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Services {
    pub setup: Vec<Check>,
    pub reset: Vec<Check>,
    pub teardown: Vec<Check>,
}

impl Services {
    pub fn commands(&self) -> impl Iterator<Item = &Check> {
        self.setup.iter().chain(&self.reset).chain(&self.teardown)
    }
}

/// One command of `checks`, `invariants`, `metric` or `Services`.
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
