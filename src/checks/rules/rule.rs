//! What a rule consists of.

use super::code::Code;
use super::diff::Diff;
use crate::model::finding::Finding;
use crate::model::reason::Kind;
use crate::model::task::Task;

pub struct Rule {
    /// Its level decides what the prompt says of the rule.
    pub kind: Kind,
    /// Gives the rule's lines for the prompt.
    pub describe: fn(&Task) -> Vec<String>,
    pub check: Check,
}

/// A function that gives the rule's findings, whatever their level.
pub enum Check {
    Diff(fn(&Task, &Diff) -> Vec<Finding>),
    /// This kind costs more, since cargo has to read the workspace and we have to parse it.
    Code(fn(&Task, &Diff, &Code) -> Vec<Finding>),
}

/// The `describe` of a rule that another rule's words already cover.
pub fn no_words(_: &Task) -> Vec<String> {
    Vec::new()
}
