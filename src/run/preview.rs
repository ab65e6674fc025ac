//! Looks at the user's files without starting a run, for `--dry-run` and `init`.

use anyhow::Result;

use super::survey::{holds_already, metric_starts, of_start, validated};
use super::{briefing, one_off};
use crate::agent::prompt::{self, Briefing};
use crate::cargo::Workspace;
use crate::evaluate::Evaluator;
use crate::git::Repo;
use crate::journal::StoredRun;
use crate::model::evidence::Evidence;
use crate::model::progress::Progress;
use crate::model::task::Task;
use crate::worktree::WorkingCopy;

/// The prompt that the next call would get, for `--dry-run`.
pub fn next_prompt(
    repo: &Repo,
    workspace: &Workspace,
    task: &Task,
    open_run: Option<&StoredRun>,
    progress: &dyn Progress,
) -> Result<String> {
    let mut copy = WorkingCopy::look_at(repo, workspace)?;
    let tree = copy.snapshot_persons_work(workspace.folder(), workspace.layout(), &[task])?;
    let mut evaluator = Evaluator::new(&copy, workspace.confined(task)?, progress);
    let began = open_run.map(|run| &run.state.start().start);
    let baseline = evaluator
        .read_baseline(task, repo, &tree, workspace.layout())?
        .with_metric_starts(metric_starts(repo, task, began)?);
    let mut survey = match open_run {
        Some(_) => validated(&mut evaluator, &baseline, &mut copy)?,
        None => of_start(&mut evaluator, &baseline, &mut copy)?,
    };
    if holds_already(&evaluator, &baseline, &copy, &mut survey)? && !task.is_open_ended() {
        if let Some(task) = one_off::with_test_and_signal(task, repo, &tree)? {
            return next_prompt(repo, workspace, &task, open_run, progress);
        }
        progress.warn("every condition holds already, so a run would call no agent");
    }
    let mut briefing = match open_run {
        Some(run) => briefing::of_run(repo, &run.folder, &run.state, task)?,
        None => Briefing::default(),
    };
    briefing.remaining = &survey.remaining;
    briefing.metric = survey.evidence.metric.as_ref();
    briefing.yardstick_files = baseline.yardstick_files(repo)?;
    Ok(prompt::for_agent(task, &briefing))
}

/// Builds and tests the user's files as they are, for `init`.
pub fn test_as_is(
    repo: &Repo,
    workspace: &Workspace,
    task: &Task,
    progress: &dyn Progress,
) -> Result<Evidence> {
    let mut copy = WorkingCopy::look_at(repo, workspace)?;
    let tree = copy.snapshot_persons_work(workspace.folder(), workspace.layout(), &[task])?;
    let mut evaluator = Evaluator::new(&copy, workspace.confined(task)?, progress);
    let baseline = evaluator.read_baseline(task, repo, &tree, workspace.layout())?;
    Ok(evaluator.survey(&baseline, &mut copy)?.evidence)
}
