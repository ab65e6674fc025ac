//! A command that has ended, with assertions that can be chained.

use std::path::Path;
use std::process::{Command, Output};

#[derive(Debug)]
pub struct Ran {
    /// The command as a user would type it.
    pub line: String,
    /// A command that a signal ended has no code.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Ran {
        let output = command.output().unwrap();
        Ran::new(command, &output)
    }

    pub fn new(command: &Command, output: &Output) -> Ran {
        let program = Path::new(command.get_program()).file_name().unwrap();
        let mut line = program
            .to_string_lossy()
            .replace("cargo-ralph", "cargo ralph");
        for argument in command.get_args() {
            line.push(' ');
            line += &shlex::try_quote(&argument.to_string_lossy()).unwrap();
        }
        Ran {
            line,
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Ran {
        assert_eq!(
            self.code,
            Some(code),
            "{}\n{}\n{}",
            self.line,
            self.stderr,
            self.stdout
        );
        self
    }

    /// Asserts that either stream holds the text.
    #[track_caller]
    pub fn says(self, text: &str) -> Ran {
        assert_contains(&format!("{}\n{}", self.stderr, self.stdout), text);
        self
    }

    /// Asserts that neither stream holds the text.
    #[track_caller]
    pub fn never_says(self, text: &str) -> Ran {
        assert_lacks(&format!("{}\n{}", self.stderr, self.stdout), text);
        self
    }
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is missing from:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} should not be in:\n{text}");
}
