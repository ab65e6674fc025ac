//! Repeats the passes on which done rests.

use anyhow::Result;

use super::labels::{all_passed, by_target, result_mut};
use super::rounds;
use crate::cargo::{Outcomes, Tests};
use crate::evaluate::baseline::Baseline;
use crate::evaluate::tester::Tester;
use crate::model::evidence::{Evidence, Status, TestOrigin, TestResult};
use crate::model::layout::TargetId;
use crate::model::task::Task;
use crate::model::test_id::TestId;
use crate::util::text;

/// One failure is enough. It goes into the evidence, marked as flaky, and no more tests are rerun.
pub fn rule_out_luck(
    tester: &mut Tester,
    task: &Task,
    tests: &[TestId],
    evidence: &mut Evidence,
) -> Result<()> {
    if tests.iter().any(|test| test.target.is_doctests()) {
        tester.build_for_doctests(task)?;
    }
    for (target, labels) in by_target(tests.iter().map(|test| (test, &evidence.tests[test]))) {
        let subject = format!("{} in {target}", text::count(labels.len(), "goal test"));
        tester.progress().step("Confirming", &subject);
        let failures = repeat(tester, task, &target, &labels)?;
        if failures.is_empty() {
            continue;
        }
        for (label, outcome) in failures {
            if let Some(result) = result_mut(evidence, &target, &label) {
                result.status = outcome.status;
                result.output = outcome.output;
                result.flaky = true;
            }
        }
        break;
    }
    Ok(())
}

/// The tests that the goal names, goal tests that did not pass at the start, and new tests.
pub fn must_be_repeated(baseline: &Baseline, test: &TestId, result: &TestResult) -> bool {
    let goal = &baseline.task().conditions;
    if !result.passed() {
        return false;
    }
    if !goal.is_goal_test(test) {
        return result.origin == TestOrigin::Run;
    }
    goal.names_tests() || baseline.results().status(test) != Some(Status::Passed)
}

/// Returns the failures of the first round that has any.
fn repeat(tester: &Tester, task: &Task, target: &TargetId, labels: &[String]) -> Result<Outcomes> {
    for _ in rounds::AGAINST_LUCK.start() {
        let mut failures = tester.rerun(task, target, Tests::Only(labels))?;
        failures.retain(|_, outcome| outcome.status.is_failure());
        if failures.is_empty() {
            continue;
        }
        if only_need_the_others(tester, task, target, labels)? {
            break;
        }
        return Ok(failures);
    }
    Ok(Outcomes::new())
}

/// Whether the tests always fail alone and always pass among the others, which then must be
/// setting something up for them.
fn only_need_the_others(
    tester: &Tester,
    task: &Task,
    target: &TargetId,
    labels: &[String],
) -> Result<bool> {
    if target.is_doctests() {
        return Ok(false);
    }
    // The order is irregular, so that a test which fails every second time cannot follow it.
    let (together, alone) = (Tests::All, Tests::Only(labels));
    for tests in [together, together, alone, together, alone, alone, together] {
        let should_pass = matches!(tests, Tests::All);
        if all_passed(&tester.rerun(task, target, tests)?, labels) != should_pass {
            return Ok(false);
        }
    }
    Ok(true)
}
