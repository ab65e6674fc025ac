//! The start commit's tests that have stopped running, in a way that the diff need not show.

use super::wording::about_test;
use crate::model::evidence::{Evidence, TargetState, TestResult};
use crate::model::finding::Finding;
use crate::model::identity::results::pair_up;
use crate::model::reason::Kind;

/// The key of each finding is its test's id. `is_reported` picks the tests that have one already.
pub fn lost_tests(
    checkpoint: &Evidence,
    attempt: &Evidence,
    is_reported: &dyn Fn(&TestResult) -> bool,
) -> Vec<Finding> {
    let pairs = pair_up(checkpoint, attempt);
    let mut findings = Vec::new();
    for (test, old) in &checkpoint.tests {
        if old.is_new() || is_reported(old) {
            continue;
        }
        let (kind, what) = match pairs.get(test) {
            Some(pair) if pair.is_replacement() => (Kind::TestEdited, "was replaced"),
            _ if !old.ran() => continue,
            Some(pair) if pair.new.ran() => continue,
            Some(_) => (Kind::TestGone, "is now ignored"),
            None if attempt.state(&test.target) == Some(TargetState::NotRun) => continue,
            None => (Kind::TestGone, "no longer runs"),
        };
        let reason = about_test(kind, test, old, what);
        findings.push(Finding {
            is_carried: true,
            ..Finding::of(reason, "keep it running as it was").with_key(test)
        });
    }
    findings
}
