//! Ends a run for good. Its branch and worktree go, and its commits stay under `refs/ralph/`.

use anyhow::Result;

use super::commits::Message;
use super::takeover::take_over;
use crate::git::{Head, Repo};
use crate::journal::{Journal, RunRef, State, StoredRun};
use crate::model::event::{Closing, Event, Location};
use crate::model::id::{CommitId, TreeId};
use crate::model::progress::Progress;
use crate::worktree::{ForRun, WorkingCopy, displaced, notices};

/// `merged_as` is the commit that `merge` has put on the user's branch. If this is cut short, it
/// can be called again.
pub fn close(
    repo: &Repo,
    run: &StoredRun,
    how: Closing,
    merged_as: Option<&CommitId>,
    progress: &dyn Progress,
) -> Result<()> {
    let branch = run.state.branch();
    let mut journal = Journal::open(repo, &run.folder)?;
    if journal.state().phase().is_closed() {
        return journal.publish();
    }
    remove_worktree(repo, run, progress)?;
    let tip = repo.refs().branch(branch);
    if let Some(tip) = &tip {
        let checked = checked_tip(repo, &run.state);
        if checked != *tip && !repo.refs().was_last_moved_by_us(branch) {
            let kept_as = displaced::keep_commit(repo, tip)?;
            progress.warn(&format!(
                "the commits of the last call are kept as {kept_as}"
            ));
        }
        journal.set_ref(RunRef::Tip, &checked)?;
    }
    repo.worktrees().delete_branch(branch, tip.as_ref())?;
    let record = journal.append(Event::RunClosed {
        how,
        commit: merged_as.cloned(),
    })?;
    journal.publish()?;
    progress.event(&record);
    Ok(())
}

/// The run's branch, less any commits of a call that crashed, which may hold secrets.
fn checked_tip(repo: &Repo, state: &State) -> CommitId {
    let tip = repo.refs().branch(state.branch());
    tip.filter(|_| !state.phase().is_mid_iteration())
        .unwrap_or_else(|| state.checkpoint().clone())
}

/// First saves whatever a person may have left there. Does nothing if the run has no worktree.
pub fn remove_worktree(repo: &Repo, run: &StoredRun, progress: &dyn Progress) -> Result<()> {
    let branch = run.state.branch();
    let Some(worktree) = repo.open_worktree(branch)? else {
        return repo.worktrees().remove(branch);
    };
    let _takeover = take_over(&worktree, progress)?;
    let saved = save_uncommitted(&worktree, run)?;
    saved.copy.release_backups()?;
    saved.copy.displace_what_is_left(repo)?;
    if let Ok(Head {
        branch: None,
        commit,
    }) = worktree.refs().head()
    {
        let kept_as = displaced::keep_commit(repo, &commit)?;
        notices::add(
            &worktree,
            format!("the worktree's detached HEAD is kept as {kept_as}"),
        )?;
    }
    notices::warn(&worktree, progress)?;
    repo.worktrees().remove(branch)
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
    let tip = checked_tip(repo, state);
    let last_committed = match state.phase().unjudged() {
        Some(unjudged) => repo.tree_of(&unjudged.attempt.commit)?,
        None => repo.tree_of(&tip)?,
    };
    let mut copy = WorkingCopy::for_run(repo, &last_committed)?;
    copy.exclude_usual_build_output(&state.task().workspace);

    // In the user's own checkout a new file can stay where it is, unless an agent has made it.
    let crashed = state.phase().is_mid_iteration();
    let is_worktree = state.setup().location == Location::Worktree;
    if crashed {
        copy.collect_attempt(&state.task().protected())?;
    } else if is_worktree {
        copy.snapshot_attempt()?;
    } else {
        copy.respect_hidden_edits()?;
        copy.snapshot_tracked()?;
    }

    if *copy.tree() != last_committed {
        let name = run.folder.ref_name(RunRef::Unsaved);
        // What an earlier command has saved there stays reachable.
        let earlier = repo.refs().get(&name);
        let parents = Vec::from_iter([&tip].into_iter().chain(&earlier));
        let message = Message::new(state.name(), "uncommitted work at the end").to_string();
        let commit = repo
            .objects()
            .write_commit(copy.tree(), &parents, &message)?;
        repo.refs().set(&name, &commit)?;
        if crashed || is_worktree {
            notices::add(
                repo,
                format!("the run's uncommitted files are kept as {name}"),
            )?;
        }
    }
    Ok(SavedCheckout {
        copy,
        last_committed,
    })
}
