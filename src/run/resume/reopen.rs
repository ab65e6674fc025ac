//! Gets the user's checkout back onto a run's branch.

use anyhow::Result;

use super::plan::{self, CheckoutFacts, Reopen};
use super::recover::recover;
use crate::git::{Head, Repo};
use crate::journal::StoredRun;
use crate::model::id::CommitId;
use crate::model::path::RepoPath;
use crate::model::progress::Progress;
use crate::run::agents_git;
use crate::util::error::refuse;
use crate::worktree::WorkingCopy;

/// Also recovers the run. The caller must hold the checkout's lock.
pub fn reopen(repo: &Repo, run: &StoredRun, progress: &dyn Progress) -> Result<()> {
    let branch = run.state.branch();
    match plan::reopen(&run.state, &gather_facts(repo, run)) {
        Reopen::Stay => {}
        Reopen::MoveHead => {
            let mut copy = WorkingCopy::for_run(repo, &repo.objects().empty_tree()?)?;
            copy.point_head_at(&Head::on(branch, run.state.checkpoint()))?;
        }
        Reopen::Switch(tip) => switch_to(repo, branch, &tip)?,
        Reopen::NothingToResume => return Ok(()),
    }
    recover(repo, run, progress)
}

fn gather_facts(repo: &Repo, run: &StoredRun) -> CheckoutFacts {
    let (state, graph) = (&run.state, repo.graph());
    let tip = repo.refs().branch(state.branch());
    // An agent may have left HEAD on a branch without commits.
    let head = repo.refs().get("HEAD");
    CheckoutFacts {
        current_branch: repo.refs().current_branch(),
        is_checked_out_elsewhere: repo.worktrees().other_checkout_on(state.branch()).is_some(),
        crashed_here: agents_git::crashed_here(repo, state),
        has_only_started: run.records.len() == 1,
        checkpoint_contains_head: head
            .as_ref()
            .is_some_and(|head| graph.contains(state.checkpoint(), head)),
        head_contains_tip: head
            .zip(tip.as_ref())
            .is_some_and(|(head, tip)| graph.contains(&head, tip)),
        tip,
    }
}

/// Like `git switch`, but it refuses any uncommitted work, which would otherwise join the run.
fn switch_to(repo: &Repo, branch: &str, tip: &CommitId) -> Result<()> {
    repo.verify_idle()?;
    if let Some(other) = repo.worktrees().other_checkout_on(branch) {
        return Err(refuse(
            format!(
                "the run's branch `{branch}` is checked out in {}",
                other.display()
            ),
            "resume the task there",
        ));
    }
    repo.fetch_differences(&repo.refs().head()?.commit, tip)?;
    let (here, there) = (repo.head_tree()?, repo.tree_of(tip)?);
    let mut copy = WorkingCopy::for_run(repo, &here)?;
    copy.respect_hidden_edits()?;
    let found = copy.snapshot_staged()?;
    // A switch that was cut short has left some files as they are on the run's branch.
    let (edits, files_there) = (repo.diff(&here, &found).changes()?, repo.files(&there)?);
    let is_dirty = edits
        .iter()
        .any(|edit| edit.after != files_there.entry(&edit.path));
    let changes = repo.diff(&here, &there).changes()?;
    let is_added = |path: &RepoPath| changes.iter().any(|change| change.path == *path);
    let with_new_files = copy.snapshot_with(&is_added)?;
    let in_the_way = repo.diff(&found, &with_new_files).changes()?;
    if is_dirty
        || in_the_way
            .iter()
            .any(|file| file.after != files_there.entry(&file.path))
        || changes
            .iter()
            .any(|change| copy.has_untracked(&change.path) || copy.has_hidden_edit(&change.path))
    {
        return Err(refuse(
            format!("the run is on the branch `{branch}`, and this checkout has uncommitted work"),
            format!("commit or stash it, or run `git switch {branch}` yourself"),
        ));
    }
    copy.switch(&there)?;
    copy.set_index(&there)?;
    repo.refs().attach_head(&Head::on(branch, tip))
}
