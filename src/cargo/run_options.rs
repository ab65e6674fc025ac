//! How one test binary, or one library's doctests, are to be run.

use super::deadlines::TestTimeouts;
use super::outcome::Outcomes;
use crate::model::task::Selection;

#[derive(Clone, Copy, Debug)]
pub enum Tests<'a> {
    All,
    /// The tests with these labels.
    Only(&'a [String]),
}

impl Tests<'_> {
    /// For a way of running that cannot leave tests out.
    pub(super) fn pick_from(self, mut outcomes: Outcomes) -> Outcomes {
        if let Tests::Only(labels) = self {
            outcomes.retain(|label, _| labels.contains(label));
        }
        outcomes
    }
}

#[derive(Clone, Copy)]
pub struct RunOptions<'a> {
    /// Only its `skip` matters here.
    pub selection: &'a Selection,
    pub timeouts: TestTimeouts,
    pub watcher: &'a dyn TestWatcher,
}

/// Follows tests while they run.
pub trait TestWatcher {
    fn test_finished(&self) {}

    fn test_failed(&self, label: &str);

    fn wants_stop(&self) -> bool;
}

/// Lets the tests run to their end.
pub struct Unwatched;

impl TestWatcher for Unwatched {
    fn test_failed(&self, _: &str) {}

    fn wants_stop(&self) -> bool {
        false
    }
}
