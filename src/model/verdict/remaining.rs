//! What still stands between a tree and done.

use super::wording::{about_build, about_metric, about_test};
use crate::model::evidence::{Evidence, StartResults, Status, TestResult};
use crate::model::layout::TargetId;
use crate::model::reason::{Kind, Reason};
use crate::model::task::{Conditions, Task};
use crate::model::test_id::TestId;

/// The evidence shows the task done only if this is empty.
pub fn remaining(task: &Task, start: &StartResults, evidence: &Evidence) -> Vec<Reason> {
    if let Some(failure) = &evidence.setup_failure {
        return vec![failure.clone()];
    }
    let goal = &task.conditions;
    let tests_that_ran = || {
        evidence
            .tests
            .iter()
            .filter(|(_, result)| result.ran())
            .map(|(test, _)| test)
    };
    let unmatched_filters: Vec<&String> = goal
        .tests
        .iter()
        .filter(|filter| !tests_that_ran().any(|test| test.matches(filter)))
        .collect();

    let mut broken: Vec<&TargetId> = evidence
        .broken_targets()
        .filter(|target| must_build(goal, start, evidence, target))
        .collect();
    let no_test_ran = tests_that_ran().next().is_none();
    if broken.is_empty() && (no_test_ran || !unmatched_filters.is_empty()) {
        // The missing tests may be in a target that does not build.
        broken = evidence.broken_targets().collect();
    }

    let mut reasons = Vec::new();
    if !broken.is_empty() {
        reasons.push(about_build(evidence, &broken, "does not build"));
    }
    for filter in unmatched_filters {
        let message = format!("no test matching `{filter}` runs yet");
        reasons.push(Reason::new(Kind::Test, message).with_test(filter));
    }
    for name in &goal.test_targets {
        let runs_tests = tests_that_ran().any(|test| test.target.is_named(name));
        if !runs_tests && !broken.iter().any(|target| target.is_named(name)) {
            let message = format!("the target `{name}` runs no test");
            reasons.push(Reason::new(Kind::Test, message).with_test(name));
        }
    }
    for (test, result) in evidence.failures() {
        if must_pass(task, start, test, result) && !is_no_concern(goal, start, evidence, test) {
            let what = if result.flaky {
                "does not pass reliably"
            } else {
                result.status.phrase()
            };
            reasons.push(about_test(Kind::Test, test, result, what).with_output(&result.output));
        }
    }
    reasons.extend(
        evidence
            .unmet
            .iter()
            .chain(&evidence.unmet_earlier)
            .cloned(),
    );
    reasons.extend(unmet_metrics(task, evidence));
    reasons
}

/// A metric that has not been measured is missing here. The proof measures it.
fn unmet_metrics(task: &Task, evidence: &Evidence) -> Vec<Reason> {
    let mut reasons = Vec::new();
    if let (Some(metric), Some(reading)) = (&task.conditions.metric, &evidence.metric)
        && !metric.is_met(reading.standing)
    {
        reasons.push(about_metric(metric, reading));
    }
    reasons.extend(missed_earlier_metrics(task, evidence));
    reasons
}

pub fn missed_earlier_metrics(task: &Task, evidence: &Evidence) -> Vec<Reason> {
    let mut reasons = Vec::new();
    for (stage, metric) in task.metrics() {
        if let Some(reading) = evidence.earlier_metrics.get(stage)
            && metric.is_clearly_missed(reading.standing)
        {
            reasons.push(about_metric(metric, reading));
        }
    }
    reasons
}

/// A target may stay broken only if it was broken at the start and holds no goal test.
fn must_build(
    goal: &Conditions,
    start: &StartResults,
    evidence: &Evidence,
    target: &TargetId,
) -> bool {
    if !goal.names_tests() && evidence.beyond_cargo.contains(target) {
        return !start.broken.contains(target);
    }
    let mut unbuilt = evidence.unbuilt_tests.iter();
    goal.is_goal_target(target)
        || !start.broken.contains(target)
        || unbuilt.any(|test| test.target == *target && goal.is_goal_test(test))
}

/// "All tests" does not take in one that failed at the start, and that cargo would not run.
fn is_no_concern(
    goal: &Conditions,
    start: &StartResults,
    evidence: &Evidence,
    test: &TestId,
) -> bool {
    !goal.names_tests()
        && evidence.beyond_cargo.contains(&test.target)
        && start.status(test).is_some_and(Status::is_failure)
}

/// A test may keep failing only if it failed at the start and is no stage's goal.
fn must_pass(task: &Task, start: &StartResults, test: &TestId, result: &TestResult) -> bool {
    // An old test has no status at the start if its target did not build, or if it has moved.
    let failed_at_start = match start.status(test) {
        Some(status) => status.is_failure() && !result.is_new(),
        None => !result.is_new() && result.original.is_none(),
    };
    let is_earlier_goal = task
        .earlier
        .iter()
        .any(|stage| stage.conditions.names_tests() && stage.conditions.is_goal_test(test));
    !failed_at_start || is_earlier_goal || task.conditions.is_goal_test(test)
}
