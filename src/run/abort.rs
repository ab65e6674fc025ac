//! Ends a run without its work, and gives the user theirs back.

use std::rc::Rc;

use anyhow::Result;

use super::call::{call_folder, clear_call_folder, crashed_in_iteration, put_git_in_order};
use super::{commit_message, merge};
use crate::change::Id;
use crate::error::refuse;
use crate::event::{Closing, Origin};
use crate::git::{Checkout, Head, Repo};
use crate::journal::{self, Stored};
use crate::progress::Progress;
use crate::untracked::{self, Untracked};
use crate::{judge, text};

/// Where the user came from, as it stands now.
pub(super) fn way_back(repo: &Repo, origin: &Origin) -> Result<Head> {
    if let Some((branch, other)) = origin
        .branch
        .as_ref()
        .and_then(|branch| Some((branch, repo.checked_out_elsewhere(branch)?)))
    {
        return Err(refuse(
            format!(
                "your branch `{branch}` is checked out in {}",
                other.display()
            ),
            "run this command there, or switch that checkout to another branch",
        ));
    }
    let commit = origin
        .branch
        .as_ref()
        .and_then(|branch| repo.branch(branch))
        .unwrap_or_else(|| origin.commit.clone());
    Ok(Head {
        branch: origin.branch.clone(),
        commit,
    })
}

/// `runs` are the open runs on one branch, oldest first.
pub fn abort(repo: &Rc<Repo>, runs: &[Stored], progress: &dyn Progress) -> Result<()> {
    let last = &runs[runs.len() - 1];
    let (state, branch) = (&last.state, &last.state.started.branch);
    let crashed_here = !state.terms().worktree && crashed_in_iteration(repo, state);
    if repo.current_branch().as_ref() == Some(branch) || crashed_here {
        leave(repo, runs, progress)?;
    } else if let Some(other) = repo
        .checked_out_elsewhere(branch)
        .filter(|_| repo.worktree(branch).is_none())
    {
        return Err(refuse(
            format!(
                "the run's branch `{branch}` is checked out in {}",
                other.display()
            ),
            "run this command there",
        ));
    }
    merge::close(repo, runs, Closing::Aborted, None, Some(progress))
}

/// Opens the run's checkout and commits whatever it holds beyond the run's own commits. Gives the tree that it should hold.
fn secure(repo: &Rc<Repo>, run: &Stored) -> Result<(Checkout, Id)> {
    let state = &run.state;
    let tip = repo
        .branch(&state.started.branch)
        .unwrap_or_else(|| state.checkpoint.clone());
    let attempt = state
        .pending
        .as_ref()
        .and_then(|pending| pending.attempt.as_ref());
    let known = repo.tree_of(attempt.map_or(&tip, |attempt| &attempt.commit))?;
    let mut checkout = Checkout::open(repo.clone(), &known)?;
    checkout.unseen = judge::unseen(&state.terms().task.workspace);
    untracked::reveal(&checkout)?;
    let mut untracked = Untracked::load(repo);
    // In the user's checkout, a new file is a person's unless a call was under way.
    let takes_new_files =
        state.terms().worktree || state.is_unfinished() && state.pending.is_some();
    let found = checkout.snapshot(&|path| takes_new_files && untracked.admits(repo, path))?;
    if state.is_unfinished() && state.pending.is_some() {
        untracked.enforce(&mut checkout, &crate::rules::protected(&state.terms().task))?;
    }
    untracked.release(repo)?;
    if found != known {
        repo.set_reference(
            &run.address.reference("unsaved"),
            &repo.commit(
                &found,
                &[&tip],
                &commit_message(state.name(), "uncommitted work at the end", "", &[]),
            )?,
        )?;
    }
    Ok((checkout, known))
}

pub(super) fn retire_worktree(repo: &Repo, run: &Stored) -> Result<()> {
    let Some(worktree) = repo.worktree(&run.state.started.branch).map(Rc::new) else {
        return Ok(());
    };
    let _lock = journal::lock_checkout(&worktree)?;
    secure(&worktree, run)?;
    repo.remove_worktree(&run.state.started.branch)
}

fn leave(repo: &Rc<Repo>, runs: &[Stored], progress: &dyn Progress) -> Result<()> {
    let last = &runs[runs.len() - 1];
    let (state, origin) = (&last.state, &last.state.terms().origin);
    let folder = call_folder(repo, &state.terms().task);
    put_git_in_order(repo, &last.address, state)?;
    let back = way_back(repo, origin)?;
    let (mut checkout, known) = secure(repo, last)?;
    clear_call_folder(&folder, &last.address)?;

    let mut tree = repo.reapply(
        &repo.tree_of(&origin.commit)?,
        &repo.tree_of(&origin.work)?,
        &repo.tree_of(&back.commit)?,
    )?;
    let mut edits = Vec::new();
    let tip = repo
        .branch(&state.started.branch)
        .filter(|_| !state.is_unfinished())
        .map(|tip| (state.checkpoint.clone(), tip));
    for (before, after) in runs.iter().flat_map(|run| &run.state.edits).chain(&tip) {
        edits.push((repo.tree_of(before)?, repo.tree_of(after)?));
    }
    edits.extend(
        (!state.is_unfinished() || state.pending.is_none())
            .then(|| (known, checkout.tree().clone())),
    );
    let mut entangled = Vec::new();
    // A person's later edits come along where they do not rest on the run's work.
    for (before, after) in edits {
        let files = repo.files(&tree)?;
        let (free, rest): (Vec<_>, Vec<_>) = repo
            .changes(&before, &after)?
            .into_iter()
            .partition(|change| files.entry(&change.path) == change.before);
        entangled.extend(rest.into_iter().map(|change| change.path));
        tree = repo.overlay(
            &tree,
            free.into_iter().map(|change| (change.path, change.after)),
        )?;
    }
    checkout.switch(&tree)?;
    repo.set_head(&back)?;
    match Some(last.address.saved_index())
        .filter(|saved| saved.exists() && back.commit == origin.commit && !state.terms().worktree)
    {
        Some(saved) => repo.restore_index(&saved)?,
        None => repo.reset_index(&repo.tree_of(&back.commit)?)?,
    }
    if !entangled.is_empty() {
        let refs = last.address.reference("");
        progress.warn(&format!(
            "your edits to {} rest on the run's work, and are kept with it: see `git log --glob={refs}`",
            text::listing(entangled)
        ));
    }
    Ok(())
}
