//! What a rule consists of.

use super::code::Code;
use super::diff::Diff;
use crate::model::reason::Reason;
use crate::model::task::Task;

/// The line that a person adds to a task to lift the rules on the harness, on forgery and on lints.
pub const ALLOW_HARNESS_CHANGES: &str = "allow-harness-changes = true";

pub struct Rule {
    /// Gives the rule's lines for the prompt. There are none if the task lifts the rule.
    pub describe: fn(&Task) -> Vec<String>,
    pub check: Check,
}

/// A function that gives a reason for each violation.
pub enum Check {
    Diff(fn(&Task, &Diff) -> Vec<Reason>),
    /// This kind costs more, since cargo has to read the workspace and we have to parse it.
    Code(fn(&Task, &Diff, &Code) -> Vec<Reason>),
}

/// The `describe` of a rule that another rule's words already cover.
pub fn no_words(_: &Task) -> Vec<String> {
    Vec::new()
}
