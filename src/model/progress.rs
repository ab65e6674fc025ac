//! How the lower layers tell a person what is going on, without knowing about terminals.

use std::time::Duration;

use super::event::Record;

pub trait Progress: Sync {
    fn event(&self, _record: &Record) {}

    /// A new step begins, such as "Building" "the tests".
    fn step(&self, _verb: &str, _subject: &str) {}

    /// The steps that follow belong to this part of the work, such as "proof 2/5", or to none.
    fn part(&self, _part: Option<&str>) {}

    /// How far the current step is, as in 12 of 45 "crates built". A total that turns out too low is not shown.
    fn count(&self, _what: &'static str, _done: usize, _total: usize) {}

    /// The current step will take this long.
    fn countdown(&self, _length: Duration) {}

    /// What the agent or command has just printed.
    fn activity(&self, _output: &str) {}

    fn warn(&self, _message: &str) {}
}

/// Tells nobody.
pub struct Silent;

impl Progress for Silent {}

/// Passes on nothing but warnings.
pub struct WarningsOnly<'a>(pub &'a dyn Progress);

impl Progress for WarningsOnly<'_> {
    fn warn(&self, message: &str) {
        self.0.warn(message);
    }
}
