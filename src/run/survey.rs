//! Finds out where a task stands before any agent is called.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::checks::conditions;
use crate::evaluate::{Baseline, Evaluation, Evaluator};
use crate::git::Repo;
use crate::journal;
use crate::model::id::{CommitId, TreeId};
use crate::model::task::Task;
use crate::worktree::{Access, ForRun, WorkingCopy};

/// Also measures the task's metric, and refuses a task that could never be judged.
pub(super) fn validated(
    evaluator: &mut Evaluator,
    baseline: &Baseline,
    copy: &mut WorkingCopy<impl Access>,
) -> Result<Evaluation> {
    conditions::validate(baseline.task(), evaluator.workspace())?;
    let mut evaluation = evaluator.survey(baseline, copy)?;
    evaluator.validate_goal(baseline, &evaluation.evidence)?;
    evaluator
        .prover()
        .measure_checkpoint(copy, baseline, &mut evaluation)?;
    Ok(evaluation)
}

/// Also refuses a task that could never be won. A run's own work is never held against it in that
/// way, since the agent can undo it.
pub(super) fn of_start(
    evaluator: &mut Evaluator,
    baseline: &Baseline,
    copy: &mut WorkingCopy<impl Access>,
) -> Result<Evaluation> {
    let survey = validated(evaluator, baseline, copy)?;
    conditions::verify_winnable(&survey.remaining)?;
    Ok(survey)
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

/// The tree at which each stage with a metric began. `start` is that of the task's own run.
pub(super) fn metric_starts(
    repo: &Repo,
    task: &Task,
    start: Option<&CommitId>,
) -> Result<BTreeMap<String, TreeId>> {
    let mut trees = BTreeMap::new();
    for (stage, _) in task.metrics() {
        let mut began = start.cloned();
        if stage != task.name {
            let head = start.cloned().unwrap_or(repo.refs().head()?.commit);
            let mut runs = journal::runs(repo, Some(stage))?.into_iter();
            let run = runs.rfind(|run| run.is_complete_in(repo, &head));
            began = run.map(|run| run.state.start().start.clone());
        }
        if let Some(commit) = began {
            trees.insert(stage.to_owned(), repo.tree_of(&commit)?);
        }
    }
    Ok(trees)
}

pub(super) fn guard_untracked_files(
    copy: &mut WorkingCopy<ForRun>,
    baseline: &Baseline,
) -> Result<()> {
    let yardsticks = baseline.yardsticks(copy.repo())?;
    copy.guard_untracked_files(&baseline.task().protected(), &|path| {
        yardsticks.iter().any(|it| it.has_untracked(path))
    })
}
