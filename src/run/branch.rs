//! Chooses the branch for a pipeline, and refuses one that would get in another run's way.

use anyhow::Result;

use super::close::close;
use crate::git::{self, Repo};
use crate::journal::{self, Heading, RunRef, StoredRun};
use crate::model::event::Closing;
use crate::model::pipeline::Pipeline;
use crate::model::progress::{Progress, WarningsOnly};
use crate::util::error::refuse;
use crate::util::lock::Lock;

pub struct Branch {
    pub name: String,
    /// The latest open run on it, or `None` if the pipeline starts afresh.
    pub last_run: Option<StoredRun>,
    _lock: Lock,
}

/// `requested` is the value of `--branch`.
pub fn choose(
    repo: &Repo,
    pipeline: &Pipeline,
    requested: Option<&str>,
    progress: &dyn Progress,
) -> Result<Branch> {
    let goal = &pipeline.last_stage().name;
    close_if_ended_with_git(repo, goal, progress)?;
    let open = resumable_runs(repo)?;
    // A stage that was run by itself is carried on, on its branch.
    let is_last_there = |run: &&Heading| {
        !open
            .iter()
            .any(|it| it.branch == run.branch && it.began > run.began)
    };
    let stage = open
        .iter()
        .filter(is_last_there)
        .rfind(|run| requested.is_none() && pipeline.contains(run.name()));
    let own = open.iter().rfind(|run| run.answers_to(goal)).or(stage);
    let name = match (&own, requested) {
        (Some(run), Some(requested)) if run.branch != requested => return Err(another_run(run)),
        (Some(run), _) => run.branch.clone(),
        (None, Some(requested)) => requested.to_owned(),
        (None, None) => format!("ralph/{goal}"),
    };
    if !git::is_valid_branch_name(&name) {
        return Err(refuse(
            format!("`{name}` cannot be a branch's name"),
            "choose another with `--branch`",
        ));
    }
    let lock = journal::lock_branch(repo, &name)?;

    let open = resumable_runs(repo)?;
    for run in &open {
        if clashes(repo, run, pipeline, &name)? {
            return Err(another_run(run));
        }
    }
    let last_run = open.iter().rfind(|run| run.branch == name);
    if let (None, Some(run)) = (&own, last_run) {
        let cause = format!("the branch `{name}` belongs to a run of `{}`", run.name());
        return Err(refuse(cause, end_it_first(run.name())));
    }
    if own.is_none()
        && let Some(other) = repo.refs().branch_in_the_way_of(&name)?
    {
        return Err(refuse(
            format!("the branch `{other}` exists and belongs to no run of this task"),
            "delete or rename it, or choose another with `--branch`",
        ));
    }
    verify_not_checked_out(repo, &name)?;
    let last_run = last_run.map(|run| run.load(repo)).transpose()?;
    Ok(Branch {
        name,
        last_run,
        _lock: lock,
    })
}

pub fn verify_not_checked_out(repo: &Repo, branch: &str) -> Result<()> {
    match repo.refs().checkout_on(branch) {
        Some(root) => Err(refuse(
            format!(
                "the run's branch `{branch}` is checked out in {}",
                root.display()
            ),
            "commit there what the run should have, and switch away, as with `git switch -`",
        )),
        None => Ok(()),
    }
}

fn another_run(run: &Heading) -> anyhow::Error {
    let cause = format!(
        "another run of `{}` is open, on the branch `{}`",
        run.name(),
        run.branch
    );
    refuse(cause, end_it_first(run.name()))
}

pub fn end_it_first(task: &str) -> String {
    format!("end it first, with `cargo ralph merge {task}` or `cargo ralph abort {task}`")
}

/// The open runs, less those that were fetched without their branch.
pub fn resumable_runs(repo: &Repo) -> Result<Vec<Heading>> {
    let mut open = journal::open_runs(repo)?;
    open.retain(|run| run.folder.is_local() || repo.refs().branch(&run.branch).is_some());
    Ok(open)
}

/// A person may have merged or deleted the branch with git alone.
fn close_if_ended_with_git(repo: &Repo, goal: &str, progress: &dyn Progress) -> Result<()> {
    let (refs, head) = (repo.refs(), repo.refs().head()?.commit);
    let mut runs = resumable_runs(repo)?;
    let Some(branch) = runs
        .iter()
        .rfind(|run| run.answers_to(goal))
        .map(|run| run.branch.clone())
    else {
        return Ok(());
    };
    runs.retain(|run| run.branch == branch);
    let last = &runs[runs.len() - 1];
    let had_a_branch = |run: &Heading| refs.get(&run.folder.ref_name(RunRef::Followed)).is_some();
    let how = match refs.branch(&branch) {
        _ if last.folder.is_live() || refs.checkout_on(&branch).is_some() => return Ok(()),
        None if runs.iter().any(had_a_branch) => Closing::Aborted,
        Some(tip) if repo.graph().contains(&head, &tip) && is_finished_in_head(repo, last)? => {
            Closing::Merged
        }
        _ => return Ok(()),
    };
    let _lock = journal::lock_branch(repo, &branch)?;
    close(repo, &runs, how, None, &WarningsOnly(progress))
}

fn is_finished_in_head(repo: &Repo, run: &Heading) -> Result<bool> {
    Ok(run
        .load(repo)?
        .is_complete_in(repo, &repo.refs().head()?.commit))
}

/// Whether the run has the name of one of our stages, and is another task or works elsewhere.
fn clashes(repo: &Repo, run: &Heading, pipeline: &Pipeline, branch: &str) -> Result<bool> {
    let Some(position) = pipeline.position(run.name()) else {
        return Ok(false);
    };
    let (ours, stored) = (&pipeline.stages()[position], run.load(repo)?);
    let theirs = stored.state.task();
    let is_another_task = ours.package != theirs.package || ours.workspace != theirs.workspace;
    Ok(is_another_task
        || (run.branch != branch && !stored.is_complete_in(repo, &repo.refs().head()?.commit)))
}
