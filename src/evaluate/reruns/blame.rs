//! Tries new failures on the checkpoint. A test that now fails there too is not the attempt's
//! fault.

use anyhow::Result;

use super::labels::{LabelsByTarget, all_passed, as_cargo_would, by_target, passed};
use super::rounds;
use crate::cargo::Tests;
use crate::evaluate::tester::Tester;
use crate::model::evidence::{Evidence, Status};
use crate::model::layout::TargetId;
use crate::model::task::Task;
use crate::model::verdict;
use crate::worktree::{WorkingCopy, Writable};

/// Marks as flaky the new failures that also fail on the checkpoint. If that excuses them all, the
/// working copy holds the attempt again afterwards. Otherwise the attempt will be rolled back, and
/// the working copy stays at the checkpoint.
pub fn excuse_failures_of_checkpoint(
    tester: &mut Tester,
    copy: &mut WorkingCopy<impl Writable>,
    task: &Task,
    checkpoint: &Evidence,
    evidence: &mut Evidence,
) -> Result<()> {
    let mut new_failures = verdict::newly_failing(checkpoint, evidence);
    // No test ends the process by chance.
    new_failures.retain(|pair| pair.new.status != Status::Exited);
    if new_failures.is_empty() {
        return Ok(());
    }
    tester
        .progress()
        .step("Confirming", "that the checkpoint still passes");
    let attempt = tester.clean_for_rerun(copy)?;
    copy.switch_as_committed(&checkpoint.tree)?;

    // One regression decides the verdict, so one test of each target is tried: the one that
    // finished first on the checkpoint, since it is likely to be quick.
    new_failures.sort_by_key(|pair| pair.old.finished_as);
    let suspects = by_target(new_failures.iter().map(|pair| (pair.old_id, pair.old)));
    let needs_company = new_failures.iter().any(|pair| pair.new.passes_alone);
    for (target, labels) in &suspects {
        let first = &labels[..1];
        let tests = if needs_company {
            Tests::All
        } else {
            Tests::Only(first)
        };
        if always_pass_when_pinned(tester, task, target, tests, first)? {
            return Ok(());
        }
    }

    // A pinned binary may start programs that the attempt built, so only a real build of the
    // checkpoint can clear the attempt.
    if suspects.keys().all(TargetId::is_doctests) {
        tester.build_for_doctests(task)?;
    } else {
        tester.build(copy, task)?;
    }
    let failing = find_failing(tester, task, &suspects)?;
    let mut excused = Vec::new();
    for pair in new_failures {
        if failing
            .get(&pair.old_id.target)
            .is_some_and(|labels| labels.contains(&pair.old.label))
        {
            excused.push(pair.new_id.clone());
        }
    }
    for test in excused {
        evidence
            .tests
            .entry(test)
            .and_modify(|result| result.flaky = true);
    }

    if verdict::newly_failing(checkpoint, evidence).is_empty() {
        tester.clean_for_rerun(copy)?;
        copy.switch_as_committed(&attempt)?;
        tester.build(copy, task)?;
    }
    Ok(())
}

fn always_pass_when_pinned(
    tester: &Tester,
    task: &Task,
    target: &TargetId,
    tests: Tests,
    labels: &[String],
) -> Result<bool> {
    for _ in rounds::ON_PINNED_CHECKPOINT.start() {
        if !all_passed(&tester.rerun_pinned(task, target, tests)?, labels) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The suspects that fail at least once on the last build.
fn find_failing(tester: &Tester, task: &Task, suspects: &LabelsByTarget) -> Result<LabelsByTarget> {
    let mut failing = LabelsByTarget::new();
    for (target, labels) in suspects {
        for _ in rounds::ON_REBUILT_CHECKPOINT.start() {
            let outcomes = tester.rerun(task, target, as_cargo_would(target, labels))?;
            // A test without an outcome did not build there, which says nothing about it.
            let failed = labels
                .iter()
                .filter(|label| outcomes.contains_key(*label) && !passed(&outcomes, label));
            failing
                .entry(target.clone())
                .or_default()
                .extend(failed.cloned());
        }
    }
    Ok(failing)
}
