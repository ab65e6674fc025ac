//! Cargo is the authority. Where tests fail with our runner and pass with `cargo test`, the fault is
//! ours, and the tests are left to cargo.

use std::collections::BTreeSet;

use anyhow::Result;

use super::labels::{LabelsByTarget, by_target};
use super::table::Rerun;
use crate::cargo::{TestPlan, is_whole_process};
use crate::evaluate::tester::Tester;
use crate::model::evidence::{Evidence, Status, TestResult};
use crate::model::task::Task;
use crate::model::test_id::TestId;
use crate::model::verdict;

/// The failures that cargo has been asked about, by what they printed.
pub type ShownToCargo = BTreeSet<(TestId, String)>;

/// Shows the failures to cargo, each only once. Returns whether it has disagreed.
pub fn cargo_disagrees(
    tester: &mut dyn Tester,
    shown: &mut ShownToCargo,
    checkpoint: &Evidence,
    evidence: &Evidence,
) -> Result<bool> {
    if !tester.uses_own_runner() {
        return Ok(false);
    }
    for (target, labels) in failures_to_show(shown, checkpoint, evidence) {
        tester.progress().step(
            "Confirming",
            &format!("the failures in {target} with cargo"),
        );
        let with_cargo = Rerun::WithCargo.ask(tester, &target, &labels)?;
        if with_cargo.outcomes.is_empty() {
            continue;
        }
        let mut disputed = with_cargo.found;
        let flaky = Rerun::WithUs.ask(tester, &target, &disputed)?.found;
        disputed.retain(|label| !flaky.contains(label));
        if let Some(label) = disputed.first()
            && Rerun::AlwaysWithCargo
                .ask(tester, &target, &disputed[..1])?
                .found
                .is_empty()
        {
            leave_to_cargo(
                tester,
                &format!("`{label}` in {target} passes only that way"),
            );
            return Ok(true);
        }
    }
    Ok(false)
}

fn leave_to_cargo(tester: &mut dyn Tester, why: &str) {
    tester.leave_to_cargo();
    tester.progress().warn(&format!(
        "`cargo test` runs the tests from here on, which is slower, since {why}"
    ));
}

/// A test that passed with our runner before has most likely been broken, and asking would slow
/// down each rollback. So we ask about it only if our way of starting it may be to blame.
fn failures_to_show(
    shown: &mut ShownToCargo,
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
        // Line numbers and the ids of threads differ from one run to the next.
        let gist = result.output.replace(|it: char| it.is_ascii_digit(), "");
        if (is_unsettled || may_be_about_our_flags(result))
            && !not_for_cargo.contains(&test.target)
            && shown.insert((test.clone(), gist))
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
pub fn binaries_collide(tester: &mut dyn Tester, task: &Task, evidence: &Evidence) -> Result<bool> {
    let tests = evidence.tests.iter();
    let flaky = by_target(
        tests.filter(|(it, result)| result.flaky && result.passed() && it.target.is_test_binary()),
    );
    let has_tests = BTreeSet::from_iter(evidence.tests.keys().map(|test| &test.target));
    let is_side_by_side = has_tests.len() > 1 && task.selection.test_jobs != Some(1);
    if flaky.is_empty() || !is_side_by_side || !tester.uses_own_runner() {
        return Ok(false);
    }
    // Either of two binaries may be the one to lose.
    for _ in 0..2 {
        let again = tester.test(&evidence.tree, &TestPlan::of(&|_| true))?;
        let mut failures = again.failures();
        if !failures.any(|(test, _)| evidence.passes(test)) {
            return Ok(false);
        }
    }
    for (target, labels) in &flaky {
        if !Rerun::AlwaysWithCargo
            .ask(tester, target, labels)?
            .found
            .is_empty()
        {
            return Ok(false);
        }
    }
    leave_to_cargo(tester, "some binaries pass only when they take turns");
    Ok(true)
}
