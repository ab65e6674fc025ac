//! Ends a run for good. Its branch and worktree go, and its commits stay under `refs/ralph/`.

use anyhow::Result;

use super::commits::Message;
use crate::git::Repo;
use crate::journal::{self, Journal, RunRef, StoredRun};
use crate::model::event::{Closing, Event, Location};
use crate::model::id::{CommitId, TreeId};
use crate::model::progress::Progress;
use crate::worktree::{ForRun, WorkingCopy};

/// `merged_as` is the commit that `merge` has put on the user's branch.
pub fn close(
    repo: &Repo,
    run: &StoredRun,
    how: Closing,
    merged_as: Option<&CommitId>,
    progress: &dyn Progress,
) -> Result<()> {
    let branch = run.state.branch();
    let mut journal = Journal::open(repo, &run.folder)?;
    if let Some(tip) = repo.refs().branch(branch) {
        journal.set_ref(RunRef::Tip, &tip)?;
    }
    if let Some(worktree) = repo.open_worktree(branch) {
        let _lock = journal::lock_checkout(&worktree)?;
        rescue_users_files(repo, &worktree, progress)?;
        save_uncommitted(&worktree, run)?;
        repo.worktrees().remove(branch)?;
    }
    if repo.worktrees().other_checkout_on(branch).is_none() {
        repo.refs().delete_branch(branch)?;
    }
    let record = journal.append(Event::RunClosed {
        how,
        commit: merged_as.cloned(),
    })?;
    journal.publish()?;
    progress.event(&record);
    Ok(())
}

/// Moves the user's untracked files out of a worktree that is about to go. The caller must hold
/// the worktree's lock.
pub fn rescue_users_files(
    own_checkout: &Repo,
    worktree: &Repo,
    progress: &dyn Progress,
) -> Result<()> {
    let mut copy = WorkingCopy::for_run(worktree, &worktree.head_tree()?)?;
    for (path, place) in copy.rescue_users_files(own_checkout)? {
        progress.warn(&format!(
            "`{path}` from the worktree is now at {}",
            place.display()
        ));
    }
    Ok(())
}

/// A run's checkout, once nothing in it can be lost any more.
pub struct SavedCheckout {
    pub copy: WorkingCopy<ForRun>,
    /// What the checkout would hold if it had nothing uncommitted.
    pub last_committed: TreeId,
}

/// Keeps whatever the run's checkout holds beyond the run's own commits under the ref `unsaved`.
pub fn save_uncommitted(repo: &Repo, run: &StoredRun) -> Result<SavedCheckout> {
    let state = &run.state;
    let tip = repo
        .refs()
        .branch(state.branch())
        .unwrap_or_else(|| state.checkpoint().clone());
    let last_committed = match state.phase().unjudged() {
        Some(unjudged) => repo.tree_of(&unjudged.attempt.commit)?,
        None => repo.tree_of(&tip)?,
    };
    let mut copy = WorkingCopy::for_run(repo, &last_committed)?;
    copy.exclude_usual_build_output(&state.task().workspace);

    // In the user's own checkout a new file can stay where it is, unless an agent has made it.
    let crashed = state.phase().is_mid_iteration();
    let found = if crashed || state.setup().location == Location::Worktree {
        copy.snapshot_attempt()?
    } else {
        copy.snapshot_tracked()?
    };
    if crashed {
        copy.undo_trespasses(&state.task().protected())?;
    }
    copy.release_backups()?;

    if found != last_committed {
        let message = Message::new(state.name(), "uncommitted work at the end").to_string();
        let commit = repo.objects().write_commit(&found, &[&tip], &message)?;
        repo.refs()
            .set(&run.folder.ref_name(RunRef::Unsaved), &commit)?;
    }
    Ok(SavedCheckout {
        copy,
        last_committed,
    })
}
