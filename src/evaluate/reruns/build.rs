//! Confirms a build failure that points at no source, such as a linker's. The machine may be at
//! fault.

use anyhow::{Result, bail};

use crate::cargo::TestPlan;
use crate::evaluate::tester::Tester;
use crate::model::evidence::{Evidence, TargetState};
use crate::model::id::TreeId;
use crate::model::task::Task;
use crate::worktree::{WorkingCopy, Writable};

/// Whether something that built on the checkpoint no longer does, and no error says where.
pub fn is_unexplained_breakage(checkpoint: &Evidence, attempt: &Evidence) -> bool {
    has_lost_a_target(checkpoint, attempt) && attempt.errors.iter().all(|it| it.file.is_none())
}

/// Fails if the checkpoint no longer builds either. Otherwise the working copy holds the attempt
/// again afterwards.
pub fn verify_checkpoint_builds(
    tester: &mut Tester,
    copy: &mut WorkingCopy<impl Writable>,
    task: &Task,
    checkpoint: &Evidence,
    attempt: &TreeId,
) -> Result<()> {
    tester
        .progress()
        .step("Confirming", "that the checkpoint still builds");
    tester.clean_for_rerun(copy)?;
    copy.switch_as_committed(&checkpoint.tree)?;
    let now = tester.test(copy, task, &TestPlan::of(&|_| false))?;
    tester.clean_for_rerun(copy)?;
    copy.switch_as_committed(attempt)?;
    if has_lost_a_target(checkpoint, &now) {
        bail!(
            "code that built before the call no longer does ({}), so the attempt has no verdict",
            now.errors.first().map_or("", |error| &error.summary)
        );
    }
    Ok(())
}

fn has_lost_a_target(checkpoint: &Evidence, now: &Evidence) -> bool {
    now.broken_targets()
        .any(|target| checkpoint.state(target) == Some(TargetState::Built))
}
