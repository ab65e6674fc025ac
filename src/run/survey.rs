//! Finds out where a task stands before any agent is called.

use anyhow::Result;

use crate::checks::conditions;
use crate::evaluate::{Baseline, Evaluation, Evaluator};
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

/// Completes the survey of a run's checkpoint with its findings.
///
/// That work has been kept already. So what the present terms deny in it becomes a question for a
/// person, and what they forbid is left for the agent to undo.
pub(super) fn of_checkpoint(
    evaluator: &mut Evaluator,
    baseline: &Baseline,
    copy: &mut WorkingCopy<ForRun>,
) -> Result<Evaluation> {
    let mut survey = validated(evaluator, baseline, copy)?;
    evaluator
        .prover()
        .confirm_findings(copy, baseline, &mut survey, None)?;
    survey.evidence.unmet.append(&mut survey.violations);
    evaluator.reassess(baseline, &mut survey);
    Ok(survey)
}

/// Whether the task is done without any call. If it looks so, this proves it.
pub(super) fn holds_already(
    evaluator: &Evaluator,
    baseline: &Baseline,
    copy: &WorkingCopy<impl Access>,
    survey: &mut Evaluation,
) -> Result<bool> {
    if conditions::need_a_call(baseline.task()) {
        return Ok(false);
    }
    if survey.awaits_proof() {
        evaluator.prover().prove(copy, baseline, survey, None)?;
    }
    Ok(survey.remaining.is_empty())
}

/// For a survey that opens an invocation. If it fails, no run follows that would remove the backups
/// of the user's files, so they are removed here.
pub(super) fn or_release<T>(result: Result<T>, copy: &WorkingCopy<ForRun>) -> Result<T> {
    if result.is_err() {
        copy.release_backups()?;
    }
    result
}
