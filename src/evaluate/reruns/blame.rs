//! Tries new failures on the checkpoint. What now fails there too is not the attempt's fault.

use anyhow::{Result, ensure};

use super::labels::by_target;
use super::table::Rerun;
use crate::cargo::TestPlan;
use crate::evaluate::tester::Tester;
use crate::model::evidence::{Evidence, Status, TargetState};
use crate::model::verdict;

/// Marks as flaky the new failures that also fail on the checkpoint. If that excuses them all, the
/// last build is the attempt's again afterwards.
pub fn excuse_failures_of_checkpoint(
    tester: &mut dyn Tester,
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
    tester.put(&checkpoint.tree)?;

    // One regression decides the verdict, so one test of each target is tried.
    let suspects = by_target(new_failures.iter().map(|pair| (pair.old_id, pair.old)));
    let on_pinned = if new_failures.iter().any(|pair| pair.new.passes_alone) {
        Rerun::AmongOthersOnPinnedCheckpoint
    } else {
        Rerun::OnPinnedCheckpoint
    };
    for (target, labels) in &suspects {
        if on_pinned
            .ask(tester, target, &labels[..1])?
            .found
            .is_empty()
        {
            return Ok(());
        }
    }

    // A pinned binary may start programs that the attempt built, so only a real build of the
    // checkpoint can clear the attempt.
    let only_build = TestPlan::of(&|_| false);
    tester.test(&checkpoint.tree, &only_build)?;
    let mut excused = Vec::new();
    for (target, labels) in &suspects {
        let answer = Rerun::OnRebuiltCheckpoint.ask(tester, target, labels)?;
        for pair in &new_failures {
            if pair.old_id.target == *target && answer.has_failed(&pair.old.label) {
                excused.push(pair.new_id.clone());
            }
        }
    }
    for test in excused {
        evidence
            .tests
            .entry(test)
            .and_modify(|result| result.flaky = true);
    }
    if verdict::newly_failing(checkpoint, evidence).is_empty() {
        tester.test(&evidence.tree, &only_build)?;
    }
    Ok(())
}

/// Whether something no longer builds, and no error says where, as when a linker is killed. It is an
/// error if the checkpoint no longer builds either.
pub fn may_be_the_machines_fault(
    tester: &mut dyn Tester,
    checkpoint: &Evidence,
    attempt: &Evidence,
) -> Result<bool> {
    let has_lost_a_target = |now: &Evidence| {
        let mut broken = now.broken_targets();
        broken.any(|target| checkpoint.state(target) == Some(TargetState::Built))
    };
    if !has_lost_a_target(attempt) || attempt.errors.iter().any(|it| it.file.is_some()) {
        return Ok(false);
    }
    tester
        .progress()
        .step("Confirming", "that the checkpoint still builds");
    let now = tester.test(&checkpoint.tree, &TestPlan::of(&|_| false))?;
    ensure!(
        !has_lost_a_target(&now),
        "code that built before the call no longer does ({}), so the attempt has no verdict",
        now.errors.first().map_or("", |error| &error.summary)
    );
    Ok(true)
}
