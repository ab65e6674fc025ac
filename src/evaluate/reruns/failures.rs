//! Runs failed tests again with nothing else running. Two binaries may have shared a port or a
//! file, or a test may be flaky.

use anyhow::Result;

use super::labels::{LabelsByTarget, by_target, result_mut};
use super::table::Rerun;
use crate::cargo::is_whole_process;
use crate::evaluate::tester::Tester;
use crate::model::evidence::{Evidence, Status};
use crate::model::layout::TargetId;
use crate::model::verdict;
use crate::util::text;

/// A test that passes by itself and then among the others counts as passed, and as flaky.
pub fn retry_failures(
    tester: &mut dyn Tester,
    checkpoint: &Evidence,
    evidence: &mut Evidence,
) -> Result<()> {
    let newly_failing = verdict::newly_failing(checkpoint, evidence);
    let with_new_failures = by_target(newly_failing.iter().map(|pair| (pair.new_id, pair.new)));
    // A test that hangs or exits has had its second run already, when it was singled out.
    for (target, labels) in failed_by_target(evidence) {
        let subject = format!("{} in {target}", text::count(labels.len(), "failure"));
        tester.progress().step("Confirming", &subject);
        let rerun = if with_new_failures.contains_key(&target) {
            Rerun::NewFailure
        } else {
            Rerun::OldFailure
        };
        let alone = rerun.ask(tester, &target, &labels)?;
        for (label, outcome) in alone.outcomes {
            if !outcome.output.is_empty()
                && let Some(result) = result_mut(evidence, &target, &label)
            {
                result.output = outcome.output;
            }
        }

        // A doctest that passes by itself may have failed only because it was merged with the others.
        let was_merged = !alone.found.is_empty() && tester.stop_merging(&target);
        // Passing alone is not enough, since the attempt may have set two tests against each other.
        let together = Rerun::AmongTheOthers.ask(tester, &target, &alone.found)?;
        for label in &alone.found {
            let Some(result) = result_mut(evidence, &target, label) else {
                continue;
            };
            if together.found.contains(label) {
                result.status = Status::Passed;
                result.flaky = !was_merged;
                result.output.clear();
            } else {
                result.passes_alone = true;
            }
        }
    }
    // The process as a whole is no test, so it is listed only while it fails.
    evidence
        .tests
        .retain(|_, result| !(result.passed() && is_whole_process(&result.label)));
    Ok(())
}

/// For a probe, on which no rollback depends: each failure gets one more run, and that one counts.
pub fn retry_failures_once(tester: &mut dyn Tester, evidence: &mut Evidence) -> Result<()> {
    for (target, labels) in by_target(evidence.failures()) {
        for (label, outcome) in Rerun::OldFailure.ask(tester, &target, &labels)?.outcomes {
            if let Some(result) = result_mut(evidence, &target, &label) {
                result.status = outcome.status;
            }
        }
    }
    Ok(())
}

fn failed_by_target(evidence: &Evidence) -> LabelsByTarget {
    by_target(
        evidence
            .failures()
            .filter(|(_, it)| it.status == Status::Failed),
    )
}

/// Those of these failed tests that pass in one more run.
pub fn passing(
    tester: &mut dyn Tester,
    target: &TargetId,
    labels: &[String],
) -> Result<Vec<String>> {
    Ok(Rerun::OldFailure.ask(tester, target, labels)?.found)
}
