//! Chooses the branch for a pipeline, and refuses one that would get in another run's way.

use anyhow::Result;

use super::close::close;
use crate::git::{self, Repo};
use crate::journal::{self, StoredRun};
use crate::model::event::Closing;
use crate::model::id::CommitId;
use crate::model::pipeline::Pipeline;
use crate::model::progress::{Progress, WarningsOnly};
use crate::util::error::refuse;
use crate::worktree::{displaced, notices};

pub struct Branch {
    pub name: String,
    /// The latest open run on it, or `None` if the pipeline starts afresh.
    pub last_run: Option<StoredRun>,
}

/// `requested` is the value of `--branch`.
pub fn choose(
    repo: &Repo,
    pipeline: &Pipeline,
    requested: Option<&str>,
    progress: &dyn Progress,
) -> Result<Branch> {
    let goal = &pipeline.last_stage().name;
    let open = open_runs_with_a_branch(repo, goal, progress)?;
    let own = open.iter().rfind(|run| run.state.answers_to(goal));
    let name = match (own, requested) {
        (Some(run), _) => run.state.branch().to_owned(),
        (None, Some(requested)) => requested.to_owned(),
        (None, None) => format!("ralph/{goal}"),
    };

    let head = repo.refs().head()?.commit;
    let clashing = open
        .iter()
        .find(|run| clashes(repo, run, pipeline, &name, &head));
    let own_on_another_branch =
        own.filter(|_| requested.is_some_and(|requested| requested != name));
    if let Some(StoredRun { state, .. }) = clashing.or(own_on_another_branch) {
        return Err(refuse(
            format!(
                "another run of `{}` is open, on the branch `{}`",
                state.name(),
                state.branch()
            ),
            end_it_first(state.name()),
        ));
    }
    if !git::is_valid_branch_name(&name) {
        return Err(refuse(
            format!("`{name}` cannot be a branch's name"),
            "choose another with `--branch`",
        ));
    }
    let last_run = open.iter().rfind(|run| run.state.branch() == name);
    if own.is_none() {
        verify_free(repo, &name, last_run)?;
    }
    Ok(Branch {
        name,
        last_run: last_run.cloned(),
    })
}

pub fn end_it_first(task: &str) -> String {
    format!("end it first, with `cargo ralph merge {task}` or `cargo ralph abort {task}`")
}

/// The open runs, less those that were only fetched. On the way, this closes the runs of `goal`
/// that a person has ended with git alone.
fn open_runs_with_a_branch(
    repo: &Repo,
    goal: &str,
    progress: &dyn Progress,
) -> Result<Vec<StoredRun>> {
    let head = repo.refs().head()?.commit;
    let mut open = Vec::new();
    for run in journal::open_runs(repo)? {
        let branch = run.state.branch();
        let ended = match repo.refs().branch(branch) {
            Some(tip) => {
                let is_merged = !repo.refs().is_on(branch) && repo.graph().contains(&head, &tip);
                (is_merged && run.state.is_complete()).then_some(Closing::Merged)
            }
            None if run.folder.is_local() && !run.folder.is_live() => Some(Closing::Aborted),
            None => continue,
        };
        if let Some(how) = ended
            && run.state.answers_to(goal)
            && repo.worktrees().other_checkout_on(branch).is_none()
        {
            close(repo, &run, how, None, &WarningsOnly(progress))?;
        } else {
            open.push(run);
        }
    }
    Ok(open)
}

/// Whether the run has the name of one of our stages, and is another task or works elsewhere.
fn clashes(
    repo: &Repo,
    run: &StoredRun,
    pipeline: &Pipeline,
    branch: &str,
    head: &CommitId,
) -> bool {
    let theirs = run.state.task();
    let Some(ours) = pipeline
        .stages()
        .iter()
        .find(|stage| stage.name == theirs.name)
    else {
        return false;
    };
    let is_another_task = ours.package != theirs.package || ours.workspace != theirs.workspace;
    is_another_task || (run.state.branch() != branch && !run.is_complete_in(repo, head))
}

fn verify_free(repo: &Repo, branch: &str, run_on_it: Option<&StoredRun>) -> Result<()> {
    // A branch with one of our worktrees and no run is left from a start that crashed.
    if let Some(other) = repo.refs().branch_in_the_way_of(branch)?
        && !repo.worktrees().is_claimed(&other)
    {
        return Err(refuse(
            format!("the branch `{other}` exists and belongs to no run of this task"),
            "delete or rename it, or choose another with `--branch`",
        ));
    }
    if let Some(run) = run_on_it {
        let name = run.state.name();
        return Err(refuse(
            format!("the branch `{branch}` belongs to a run of `{name}`"),
            end_it_first(name),
        ));
    }
    Ok(())
}

/// Removes a branch on which no run began, and its worktree.
pub fn discard(repo: &Repo, branch: &str) -> Result<()> {
    // Another process may be about to begin a run there.
    let _lock = repo
        .open_worktree(branch)?
        .map(|worktree| journal::lock_checkout(&worktree))
        .transpose()?;
    repo.worktrees().remove(branch)?;
    let tip = repo.refs().branch(branch);
    if let Some(tip) = &tip
        && !repo.refs().was_last_moved_by_us(branch)
    {
        let kept_as = displaced::keep_commit(repo, tip)?;
        notices::add(
            repo,
            format!("no run began on `{branch}`; its commits are kept as {kept_as}"),
        )?;
    }
    repo.worktrees().delete_branch(branch, tip.as_ref())
}
