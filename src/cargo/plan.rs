//! Which tests a caller wants from one run of the suite.

use crate::model::layout::TargetId;
use crate::model::test_id::TestId;

/// Picks some targets.
pub type Wants<'a> = &'a (dyn Fn(&TargetId) -> bool + Sync);

pub struct TestPlan<'a> {
    /// Whether to run this target's tests. The target is built either way.
    pub wants: Wants<'a>,
    /// Whether this target's tests go ahead of others that are ready too.
    pub goes_first: Wants<'a>,
    /// Whether the failure of the test with this label ends the run early.
    pub stops_at: &'a (dyn Fn(&TargetId, &str) -> bool + Sync),
    /// If this is set, as little as possible is built and run beside this test.
    pub only: Option<&'a TestId>,
}

impl<'a> TestPlan<'a> {
    /// Runs these targets to their end.
    pub fn of(wants: Wants<'a>) -> TestPlan<'a> {
        TestPlan {
            wants,
            goes_first: &|_| false,
            stops_at: &|_, _| false,
            only: None,
        }
    }
}
