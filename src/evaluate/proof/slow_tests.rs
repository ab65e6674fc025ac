//! Judges the tests that the quick verdict has left to the proof.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::cargo::is_whole_process;
use crate::evaluate::baseline::Baseline;
use crate::evaluate::cargo_tester::CargoTester;
use crate::evaluate::evaluation::Evaluation;
use crate::evaluate::slow;
use crate::model::evidence::{Evidence, TestResult};
use crate::model::test_id::TestId;
use crate::util::text;

type Results = BTreeMap<TestId, TestResult>;

/// Takes their results out of `proved`, which `fresh` gave. Those that fail twice go into the evaluation.
pub fn settle(
    fresh: &mut CargoTester,
    baseline: &mut Baseline,
    proved: &mut Evidence,
    evaluation: &mut Evaluation,
) -> Result<()> {
    let (selection, quick) = (&baseline.task().selection, &mut evaluation.evidence);
    let in_source = slow::tests_in(&evaluation.inventory);
    let has_slow_tests = |target| {
        in_source
            .iter()
            .any(|it| it.target == target && selection.is_slow(it))
    };
    let is_left_to_us = |test: &TestId, result: &mut TestResult| {
        let may_be_their_crash =
            is_whole_process(&result.label) && has_slow_tests(test.target.in_configuration(None));
        (selection.is_slow(test) || may_be_their_crash) && !quick.tests.contains_key(test)
    };
    let mut slow = Results::from_iter(proved.tests.extract_if(.., is_left_to_us));
    let ran = slow.values().filter(|it| it.ran()).count();
    slow.retain(|_, result| result.status.is_failure());
    if !slow.is_empty() {
        let again = run_again(fresh, &slow)?;
        slow.retain(|test, _| !again.get(test).is_some_and(TestResult::passed));
    }
    if ran > 0 {
        evaluation.remarks.push(format!(
            "the proof also ran {}, of which {} passed",
            text::count(ran, "slow test"),
            ran - slow.len()
        ));
    }
    if slow.is_empty() {
        return Ok(());
    }

    // One that failed at the start too is no fault of the run's.
    let mut at_start = slow.clone();
    if baseline.tree() != &quick.tree {
        at_start = run_again(&mut fresh.fresh(baseline.tree())?, &slow)?;
    }
    let known = &mut baseline.start.results.get_or_insert_default().tests;
    known.extend(
        at_start
            .into_iter()
            .map(|(test, result)| (test, result.status)),
    );
    quick.tests.extend(slow);
    baseline.identify_tests(&evaluation.inventory, &evaluation.revisions, quick);
    evaluation.remaining = baseline.remaining(quick);
    Ok(())
}

fn run_again(tester: &mut CargoTester, tests: &Results) -> Result<Results> {
    let targets = BTreeSet::from_iter(tests.keys().map(|it| &it.target));
    let mut results = tester
        .test_plainly(&|it| targets.contains(it), Vec::new())?
        .tests;
    results.retain(|test, _| tests.contains_key(test));
    Ok(results)
}
