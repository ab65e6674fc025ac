//! Repeats the passes on which done rests.

use anyhow::Result;

use super::labels::{all_passed, by_target, result_mut};
use super::table::Rerun;
use crate::cargo::Tests;
use crate::evaluate::baseline::Baseline;
use crate::evaluate::tester::{By, Tester};
use crate::model::evidence::{Evidence, TestOrigin, TestResult};
use crate::model::layout::TargetId;
use crate::model::test_id::TestId;
use crate::util::text;

/// One failure is enough. It goes into the evidence, marked as flaky, and no more tests are rerun.
pub fn rule_out_luck(
    tester: &mut dyn Tester,
    baseline: &Baseline,
    evidence: &mut Evidence,
) -> Result<()> {
    let tests = evidence.tests.iter();
    for (target, labels) in
        by_target(tests.filter(|(test, result)| must_be_repeated(baseline, test, result)))
    {
        let subject = format!("{} in {target}", text::count(labels.len(), "goal test"));
        tester.progress().step("Confirming", &subject);
        let answer = Rerun::AgainstLuck.ask(tester, &target, &labels)?;
        let failed = Vec::from_iter(labels.iter().filter(|it| answer.has_failed(it)));
        if failed.is_empty() || only_need_the_others(tester, &target, &labels)? {
            continue;
        }
        for label in failed {
            if let Some(result) = result_mut(evidence, &target, label) {
                result.status = answer.outcomes[label].status;
                result.output.clone_from(&answer.outcomes[label].output);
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
    goal.names_tests() || !baseline.results().passed(test)
}

/// Whether the tests always fail alone and always pass among the others, which then must be
/// setting something up for them.
fn only_need_the_others(
    tester: &mut dyn Tester,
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
        if all_passed(&tester.rerun(By::Us, target, tests)?, labels) != should_pass {
            return Ok(false);
        }
    }
    Ok(true)
}
