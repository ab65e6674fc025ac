//! Counts the tests as they finish, for the person who waits.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::model::progress::Progress;

pub struct Tally<'a> {
    pub progress: &'a dyn Progress,
    expected: usize,
    finished: AtomicUsize,
}

impl Tally<'_> {
    /// `expected` may be too low, since macros generate tests too.
    pub fn new(progress: &dyn Progress, expected: usize) -> Tally<'_> {
        Tally {
            progress,
            expected,
            finished: AtomicUsize::new(0),
        }
    }

    pub(super) fn add(&self, tests: usize) {
        let finished = self.finished.fetch_add(tests, Ordering::Relaxed) + tests;
        self.progress.count("tests run", finished, self.expected);
    }
}
