//! Which tests a caller wants, and how they are to be run.

use super::deadlines::TestTimeouts;
use super::outcome::Outcomes;
use super::tally::Tally;
use crate::model::layout::TargetId;
use crate::model::task::Selection;

/// Picks some targets.
pub type Wants<'a> = &'a (dyn Fn(&TargetId) -> bool + Sync);

pub struct TestPlan<'a> {
    /// Whether to run this target's tests. The target is built either way.
    pub wants: Wants<'a>,
    /// Whether the failure of the test with this label spares the targets that have yet to run.
    pub stops_at: &'a (dyn Fn(&TargetId, &str) -> bool + Sync),
}

impl<'a> TestPlan<'a> {
    /// Runs these targets to their end.
    pub fn of(wants: Wants<'a>) -> TestPlan<'a> {
        TestPlan {
            wants,
            stops_at: &|_, _| false,
        }
    }
}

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
    pub tally: &'a Tally<'a>,
}
