//! Finding a program, and handing over to one.

use std::ffi::{OsStr, OsString};

use super::platform::SHELL;
use crate::model::task::CommandLine;

/// Whether a bare program name is not on PATH. A path never counts as missing, since the agent
/// may have yet to write that file.
pub fn is_missing(program: &str) -> bool {
    !program.contains(['/', '\\']) && which::which(program).is_err()
}

/// The program and its arguments.
pub fn words_of(command: &CommandLine) -> Vec<String> {
    match command {
        CommandLine::Shell(script) => vec![SHELL[0].into(), SHELL[1].into(), script.clone()],
        CommandLine::Words(words) => words.clone(),
    }
}

/// Runs a program in our place, on our standard streams, and returns its exit code.
pub fn pass_through(program: &OsStr, args: &[OsString]) -> i32 {
    const COULD_NOT_RUN: i32 = 127;
    match std::process::Command::new(program).args(args).status() {
        Ok(status) => status.code().unwrap_or(COULD_NOT_RUN),
        Err(_) => COULD_NOT_RUN,
    }
}
