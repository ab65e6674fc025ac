//! How the lower layers tell a person what is going on, without knowing about terminals.

use std::time::Duration;

use crate::event::Record;

pub trait Progress: Sync {
    fn event(&self, record: &Record);
    /// A new step begins, such as "Building".
    fn step(&self, verb: &str, subject: &str);
    /// The current step will take this long, and shows a countdown.
    fn countdown(&self, length: Duration);
    /// What the agent is doing right now.
    fn activity(&self, line: &str);
    fn warn(&self, message: &str);
}
