//! Which tests a caller wants from one run of the suite.

use crate::model::layout::TargetId;

pub struct TestPlan<'a> {
    /// Whether to run this target's tests. The target is built either way.
    pub wants: &'a (dyn Fn(&TargetId) -> bool + Sync),
    /// Whether the failure of the test with this label ends the run early.
    pub stops_at: &'a (dyn Fn(&TargetId, &str) -> bool + Sync),
}
