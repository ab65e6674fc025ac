//! What a rule consists of.

use super::code::Code;
use super::diff::Diff;
use crate::model::finding::Finding;
use crate::model::reason::Kind;
use crate::model::task::Task;

pub struct Rule {
    /// Its level decides what the prompt says of the rule.
    pub kind: Kind,
    pub words: Words,
    pub check: Check,
}

/// A function that gives the rule's findings, whatever their level.
pub enum Check {
    Diff(fn(&Task, &Diff) -> Vec<Finding>),
    /// This kind costs more, since cargo has to read the workspace and we have to parse it.
    Code(fn(&Task, &Diff, &Code) -> Vec<Finding>),
}

/// What the prompt says of a rule.
pub enum Words {
    /// Another rule's cover it.
    None,
    Line(&'static str),
    ByTask(fn(&Task) -> Vec<String>),
}
