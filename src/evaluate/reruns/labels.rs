//! A rerun knows tests by their labels, while evidence knows them by their ids.

use std::collections::BTreeMap;

use crate::cargo::{Outcomes, is_whole_process};
use crate::model::evidence::{Evidence, Status, TestResult};
use crate::model::layout::TargetId;
use crate::model::test_id::TestId;

/// The labels of some tests, by the target that runs them.
pub type LabelsByTarget = BTreeMap<TargetId, Vec<String>>;

pub fn by_target<'a>(
    tests: impl IntoIterator<Item = (&'a TestId, &'a TestResult)>,
) -> LabelsByTarget {
    let mut labels = LabelsByTarget::new();
    for (test, result) in tests {
        labels
            .entry(test.target.clone())
            .or_default()
            .push(result.label.clone());
    }
    labels
}

pub fn passed(outcomes: &Outcomes, label: &str) -> bool {
    match outcomes.get(label) {
        Some(outcome) => outcome.status == Status::Passed,
        // The process as a whole has an outcome only when it fails.
        None => is_whole_process(label),
    }
}

pub fn all_passed(outcomes: &Outcomes, labels: &[String]) -> bool {
    labels.iter().all(|label| passed(outcomes, label))
}

pub fn result_mut<'a>(
    evidence: &'a mut Evidence,
    target: &TargetId,
    label: &str,
) -> Option<&'a mut TestResult> {
    // Any test but a doctest has its label as its name, so the search can start right there.
    let name = if target.is_doctests() { "" } else { label };
    let first = TestId {
        target: target.clone(),
        name: name.to_owned(),
    };
    evidence
        .tests
        .range_mut(first..)
        .map(|(_, result)| result)
        .find(|result| result.label == label)
}
