//! Cargo is the authority. Where tests fail with our runner and pass with `cargo test`, the fault is
//! ours, and the tests are left to cargo.

use std::collections::BTreeSet;

use anyhow::Result;

use super::labels::{LabelsByTarget, all_passed, by_target, passed};
use crate::cargo::{TestPlan, Tests, is_whole_process};
use crate::evaluate::tester::Tester;
use crate::model::evidence::{Evidence, Status, TestResult};
use crate::model::layout::TargetId;
use crate::model::task::Task;
use crate::model::verdict;
use crate::worktree::{Access, WorkingCopy};

/// Shows the failures to cargo, each only once. Returns whether it has disagreed.
pub fn cargo_disagrees(
    tester: &mut Tester,
    copy: &mut WorkingCopy<impl Access>,
    task: &Task,
    checkpoint: &Evidence,
    evidence: &Evidence,
) -> Result<bool> {
    if !tester.uses_own_runner(task) {
        return Ok(false);
    }
    for (target, labels) in failures_to_show(tester, checkpoint, evidence) {
        tester.progress().step(
            "Confirming",
            &format!("the failures in {target} with cargo"),
        );
        tester.clean_for_rerun(copy)?;
        let with_cargo = tester.rerun(&task.left_to_cargo(), &target, Tests::All)?;
        let mut disputed = Vec::from_iter(labels.iter().filter(|it| passed(&with_cargo, it)));
        if disputed.is_empty() || with_cargo.is_empty() {
            continue;
        }
        // A test that now passes with us too is only flaky.
        tester.clean_for_rerun(copy)?;
        let with_us = tester.rerun(task, &target, Tests::All)?;
        disputed.retain(|label| !passed(&with_us, label));
        if let Some(label) = disputed.first()
            && pass_with_cargo(tester, copy, task, &target, &[label.to_string()])?
        {
            tester.leave_to_cargo(&format!("`{label}` in {target} passes only that way"));
            return Ok(true);
        }
    }
    Ok(false)
}

/// A test that passed with our runner before has most likely been broken, and asking would slow
/// down each rollback. So we ask about it only if our way of starting it may be to blame.
fn failures_to_show(
    tester: &mut Tester,
    checkpoint: &Evidence,
    evidence: &Evidence,
) -> LabelsByTarget {
    let newly_failing = verdict::newly_failing(checkpoint, evidence);
    let regressions = BTreeSet::from_iter(newly_failing.iter().map(|pair| pair.new_id));
    // A hang would only be waited for again, and cargo takes an early exit with 0 for a pass.
    let not_for_cargo = BTreeSet::from_iter(
        evidence
            .failures()
            .filter(|(_, it)| matches!(it.status, Status::TimedOut | Status::Exited))
            .map(|(test, _)| &test.target),
    );
    let mut to_show = Vec::new();
    for (test, result) in evidence.failures() {
        // Doctests are started by the very call that cargo would make.
        let is_unsettled = !regressions.contains(test) && !test.target.is_doctests();
        if (is_unsettled || may_be_about_our_flags(result))
            && !not_for_cargo.contains(&test.target)
            && tester.note_shown_to_cargo(test, &result.output)
        {
            to_show.push((test, result));
        }
    }
    by_target(to_show)
}

fn may_be_about_our_flags(result: &TestResult) -> bool {
    let signs = [
        "--logfile",
        "--exact",
        "--test-threads",
        "the process ended",
    ];
    is_whole_process(&result.label) || signs.iter().any(|sign| result.output.contains(sign))
}

/// Finds out whether the tests that seemed flaky only get in each other's way, since cargo lets
/// binaries take turns. Returns whether they do.
pub fn binaries_collide(
    tester: &mut Tester,
    copy: &mut WorkingCopy<impl Access>,
    task: &Task,
    evidence: &Evidence,
) -> Result<bool> {
    let flaky = by_target(
        evidence
            .tests
            .iter()
            .filter(|(it, result)| result.flaky && result.passed() && it.target.is_test_binary()),
    );
    let has_tests = BTreeSet::from_iter(evidence.tests.keys().map(|test| &test.target));
    let is_side_by_side = has_tests.len() > 1 && task.selection.test_jobs != Some(1);
    if flaky.is_empty() || !is_side_by_side || !tester.uses_own_runner(task) {
        return Ok(false);
    }
    // Either of two binaries may be the one to lose.
    for _ in 0..2 {
        tester.clean_for_rerun(copy)?;
        let again = tester.test(copy, task, &TestPlan::of(&|_| true))?;
        let mut failures = again.failures();
        if !failures.any(|(test, _)| evidence.status(test) == Some(Status::Passed)) {
            return Ok(false);
        }
    }
    for (target, labels) in &flaky {
        if !pass_with_cargo(tester, copy, task, target, labels)? {
            return Ok(false);
        }
    }
    tester.leave_to_cargo("some binaries pass only when they take turns");
    Ok(true)
}

/// Twice, so that a test which fails every second time does not.
fn pass_with_cargo(
    tester: &Tester,
    copy: &mut WorkingCopy<impl Access>,
    task: &Task,
    target: &TargetId,
    labels: &[String],
) -> Result<bool> {
    for _ in 0..2 {
        tester.clean_for_rerun(copy)?;
        if !all_passed(
            &tester.rerun(&task.left_to_cargo(), target, Tests::All)?,
            labels,
        ) {
            return Ok(false);
        }
    }
    Ok(true)
}
