//! Which of clippy, rustfmt and rustdoc a task answers to.

use super::path::RepoPath;
use super::task::Task;

/// The tools whose warnings the task forbids.
#[derive(Clone, Copy, Default)]
pub struct Linters {
    pub clippy: bool,
    pub fmt: bool,
    pub doc: bool,
}

impl Linters {
    /// A tool counts whether a key asks for it or a check runs it, in this stage or an earlier one.
    pub fn of(task: &Task) -> Linters {
        let mut linters = Linters::default();
        for stage in task.stages() {
            linters.clippy |= stage.conditions.clippy || has_check_running(stage, "clippy");
            linters.fmt |= stage.conditions.fmt || has_check_running(stage, "fmt");
            linters.doc |= stage.conditions.doc || has_check_running(stage, "doc");
        }
        linters
    }

    pub fn any(self) -> bool {
        self.clippy || self.fmt || self.doc
    }

    /// Whether one of these tools reports the lint.
    pub fn report(self, lint: &str) -> bool {
        match lint {
            "rustfmt::skip" => self.fmt,
            "doc(hidden)" => self.doc,
            "warnings" | "missing_docs" => self.clippy || self.doc,
            _ if lint.starts_with("rustdoc::") => self.doc,
            _ => self.clippy,
        }
    }

    pub fn are_configured_by(self, path: &RepoPath) -> bool {
        match path.file_name().trim_start_matches('.') {
            "clippy.toml" => self.clippy,
            "rustfmt.toml" => self.fmt,
            _ => false,
        }
    }
}

fn has_check_running(task: &Task, subcommand: &str) -> bool {
    for check in task.conditions.commands() {
        for after_cargo in check.command.to_string().split("cargo ").skip(1) {
            // A toolchain and flags may come before the subcommand.
            let mut words = after_cargo.split([' ', ';', '&', '|', '\'', '"']);
            if words.find(|word| !word.starts_with(['+', '-'])) == Some(subcommand) {
                return true;
            }
        }
    }
    false
}
