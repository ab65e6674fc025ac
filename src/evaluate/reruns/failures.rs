//! Runs failed tests again with nothing else running. Two binaries may have shared a port or a
//! file, or a test may be flaky.

use anyhow::Result;

use super::labels::{as_cargo_would, by_target, passed, result_mut};
use super::rounds;
use crate::cargo::{Tests, is_whole_process};
use crate::evaluate::tester::Tester;
use crate::model::evidence::{Evidence, Status};
use crate::model::layout::TargetId;
use crate::model::task::Task;
use crate::model::verdict;
use crate::util::text;
use crate::worktree::{Access, WorkingCopy};

/// A test that passes by itself and then among the others counts as passed, and as flaky.
pub fn retry_failures(
    tester: &mut Tester,
    copy: &mut WorkingCopy<impl Access>,
    task: &Task,
    checkpoint: &Evidence,
    evidence: &mut Evidence,
) -> Result<()> {
    let newly_failing = verdict::newly_failing(checkpoint, evidence);
    let with_new_failures = by_target(newly_failing.iter().map(|pair| (pair.new_id, pair.new)));
    // A test that hangs or exits has had its second run already, when it was singled out.
    let failures = by_target(
        evidence
            .tests
            .iter()
            .filter(|(_, result)| result.status == Status::Failed),
    );

    for (target, mut failing) in failures {
        let subject = format!("{} in {target}", text::count(failing.len(), "failure"));
        tester.progress().step("Confirming", &subject);
        let rounds = if with_new_failures.contains_key(&target) {
            rounds::NEW_FAILURE
        } else {
            rounds::OLD_FAILURE
        };
        let mut passed_alone = Vec::new();
        for _ in rounds.start() {
            tester.clean_for_rerun(copy)?;
            let outcomes = tester.rerun(task, &target, Tests::Only(&failing))?;
            passed_alone.extend(failing.extract_if(.., |label| passed(&outcomes, label)));
            for (label, outcome) in outcomes {
                if !outcome.output.is_empty()
                    && let Some(result) = result_mut(evidence, &target, &label)
                {
                    result.output = outcome.output;
                }
            }
            if failing.is_empty() {
                break;
            }
        }
        pass_among_the_others(tester, copy, task, &target, passed_alone, evidence)?;
    }
    Ok(())
}

/// Passing alone is not enough, since the attempt may have set two tests against each other.
fn pass_among_the_others(
    tester: &mut Tester,
    copy: &mut WorkingCopy<impl Access>,
    task: &Task,
    target: &TargetId,
    mut labels: Vec<String>,
    evidence: &mut Evidence,
) -> Result<()> {
    // A doctest that passes by itself may have failed only because it was merged with the others.
    let was_merged = !labels.is_empty() && tester.stop_merging(target);
    for _ in rounds::AMONG_THE_OTHERS.start() {
        if labels.is_empty() {
            break;
        }
        tester.clean_for_rerun(copy)?;
        let outcomes = tester.rerun(task, target, as_cargo_would(target, &labels))?;
        for label in labels.extract_if(.., |label| passed(&outcomes, label)) {
            if let Some(result) = result_mut(evidence, target, &label) {
                result.status = Status::Passed;
                result.flaky = !was_merged;
                result.output.clear();
            }
        }
    }
    for label in labels {
        if let Some(result) = result_mut(evidence, target, &label) {
            result.passes_alone = true;
        }
    }
    // The process as a whole is no test, so it is listed only while it fails.
    evidence
        .tests
        .retain(|_, result| !(result.passed() && is_whole_process(&result.label)));
    Ok(())
}

/// For a probe, on which no rollback depends: each failure gets one more run, and that one counts.
pub fn retry_failures_once(tester: &Tester, task: &Task, evidence: &mut Evidence) -> Result<()> {
    for (target, labels) in by_target(evidence.failures()) {
        let outcomes = tester.rerun(task, &target, Tests::Only(&labels))?;
        for (test, result) in &mut evidence.tests {
            if test.target == target
                && let Some(outcome) = outcomes.get(&result.label)
            {
                result.status = outcome.status;
            }
        }
    }
    Ok(())
}
