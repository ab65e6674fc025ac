//! Finds out where a task stands without starting a run, for `--dry-run` and `init`.

use anyhow::Result;

use super::{briefing, opening};
use crate::agent::prompt::{self, Briefing};
use crate::cargo::Workspace;
use crate::checkout::{Checkout, Project};
use crate::evaluate::{Judge, Start};
use crate::git::Repo;
use crate::journal::StoredRun;
use crate::model::evidence::Evidence;
use crate::model::progress::Progress;
use crate::model::task::Task;

/// The prompt that the next call would get. `open_run` is of this task, or of the stage before it.
pub fn next_prompt(
    repo: &Repo,
    project: &Project,
    task: &Task,
    open_run: Option<&StoredRun>,
    progress: &dyn Progress,
) -> Result<String> {
    let commit = match open_run {
        Some(run) => run.state.checkpoint.clone(),
        None => opening::origin(repo, project, task)?.work,
    };
    let (tree, checkout) = (
        repo.tree_of(&commit)?,
        Checkout::for_checks(repo, project, &commit, task)?,
    );
    let own_run = open_run.filter(|run| run.state.name() == task.name);
    let start = match own_run {
        Some(run) => opening::start_of_run(repo, &run.state, task)?,
        None => opening::start_at(repo, task, &tree, &commit)?,
    };
    let mut judge = Judge::new(checkout, task, start, progress)?;
    let (task, mut survey) = match own_run {
        Some(_) => (task.clone(), opening::survey(&mut judge, &tree)?),
        None => opening::survey_start(repo, &mut judge, task)?,
    };
    if opening::holds_already(&mut judge, &mut survey)? {
        progress.warn("every condition holds already, so a run would call no agent");
    }

    let mut briefing = match own_run {
        Some(run) => briefing::of_run(repo, &run.folder, &run.state, &task)?,
        None => Briefing::default(),
    };
    briefing.remaining = &survey.remaining;
    briefing.metric = survey.evidence.metric.as_ref();
    briefing.yardstick_files = judge.baseline().yardstick_files(repo)?;
    Ok(prompt::for_agent(&task, &briefing))
}

/// Builds and tests the user's files as they are, for `init`.
pub fn test_as_is(
    repo: &Repo,
    workspace: &Workspace,
    task: &Task,
    progress: &dyn Progress,
) -> Result<Evidence> {
    let project = Project::read(repo, workspace, &[task])?;
    let commit = opening::origin(repo, &project, task)?.work;
    let checkout = Checkout::for_checks(repo, &project, &commit, task)?;
    let mut judge = Judge::new(checkout, task, Start::at(&project.work), progress)?;
    Ok(judge.judge(&project.work, None)?.evidence)
}
