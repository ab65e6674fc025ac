//! Finds out where a task stands before any agent is called.

use anyhow::Result;

use crate::checks::conditions;
use crate::evaluate::{Baseline, Evaluation, Evaluator};
use crate::model::task::Task;
use crate::worktree::{Access, ForRun, WorkingCopy};

/// Also refuses a task that could never be judged.
pub(super) fn validated(
    evaluator: &mut Evaluator,
    baseline: &Baseline,
    copy: &mut WorkingCopy<impl Access>,
) -> Result<Evaluation> {
    conditions::validate(baseline.task(), evaluator.workspace())?;
    let evaluation = evaluator.survey(baseline, copy)?;
    evaluator.validate_goal(baseline, &evaluation.evidence)?;
    Ok(evaluation)
}

/// The survey that opens an invocation. If it fails, no run follows that would remove the backups
/// of the user's files, so they are removed here.
pub(super) fn before_run(
    evaluator: &mut Evaluator,
    baseline: &Baseline,
    copy: &mut WorkingCopy<ForRun>,
) -> Result<Evaluation> {
    let surveyed = validated(evaluator, baseline, copy);
    if surveyed.is_err() {
        copy.release_backups()?;
    }
    surveyed
}

/// Whether the task is done without any call.
pub(super) fn holds_already(task: &Task, survey: &Evaluation) -> bool {
    survey.remaining.is_empty() && !conditions::need_a_call(task)
}
