//! Looks after the user's branches and stash across a call. Whoever changed them meanwhile, every
//! commit stays reachable, and the user hears where it is.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::Repo;
use crate::journal::State;
use crate::model::event::Location;
use crate::model::id::CommitId;
use crate::util::files;
use crate::worktree::{displaced, notices};

/// This lies on disk during a call, so that it outlasts a crash.
#[derive(Default, Serialize, Deserialize)]
struct RefsBefore {
    branches: Vec<(String, CommitId)>,
    stash: Vec<CommitId>,
}

fn file(repo: &Repo) -> PathBuf {
    repo.checkout_store().join("refs-before-call.json")
}

pub fn note_before_call(repo: &Repo) -> Result<()> {
    let before = RefsBefore {
        branches: repo.refs().branches()?,
        stash: repo.refs().stash(),
    };
    files::write_json(&file(repo), &before)
}

/// Saves each branch and each entry of the stash that has gone since then.
pub fn save_what_is_gone(repo: &Repo, state: &State) -> Result<()> {
    let Some(before) = files::read_json::<RefsBefore>(&file(repo)) else {
        return Ok(());
    };
    let stash = repo.refs().stash();
    for entry in before.stash.iter().filter(|entry| !stash.contains(entry)) {
        // Beside a worktree, the user goes on with their own work, and that may be to pop it.
        let fate = if state.setup().location == Location::InPlace {
            repo.refs().add_to_stash(entry)?;
            "it is back, on top".into()
        } else {
            format!(
                "`git stash store {}` puts it back",
                displaced::keep_commit(repo, entry)?
            )
        };
        let message = format!("{} left your stash during the call; {fate}", entry.short());
        notices::add(repo, message)?;
    }

    let has_gained = stash.iter().any(|entry| !before.stash.contains(entry));
    if has_gained && state.setup().location == Location::InPlace {
        let message = "something was stashed during the call, and is no part of the attempt; see `git stash list`";
        notices::add(repo, message.into())?;
    }

    let branches = repo.refs().branches()?;
    for (name, tip) in &before.branches {
        // A run's commits are under refs of its own.
        let is_of_a_run = name == state.branch() || name.starts_with("ralph/");
        if !is_of_a_run
            && repo.refs().branch(name).as_ref() != Some(tip)
            && repo.worktrees().other_checkout_on(name).is_none()
            && !branches
                .iter()
                .any(|(_, other)| repo.graph().contains(other, tip))
        {
            let kept_as = displaced::keep_commit(repo, tip)?;
            let message = format!(
                "the branch `{name}` was deleted or reset during the call; `git branch -f {name} {kept_as}` \
                 brings it back"
            );
            notices::add(repo, message)?;
        }
    }
    files::remove(&file(repo))
}

/// Only `merge` may put an agent's work on the branch that the user came from.
pub fn put_back_users_branch(repo: &Repo, state: &State) -> Result<()> {
    let (Some(branch), Some(iteration)) =
        (&state.setup().origin.branch, state.phase().open_iteration())
    else {
        return Ok(());
    };
    let Some(before) = &iteration.users_tip else {
        return Ok(());
    };
    let now = repo.refs().branch(branch);
    if now.as_ref() == Some(before) || !agent_could_move(repo, state, branch) {
        return Ok(());
    }
    let Some(moved) = &now else {
        repo.refs().move_branch(branch, None, before)?;
        return notices::add(
            repo,
            format!("`{branch}` was deleted during the call, and is back"),
        );
    };
    let short = moved.short();
    if was_advanced_from_elsewhere(repo, before, moved) {
        let message = format!("`{branch}` moved on to {short} during the call, and stays there");
        return notices::add(repo, message);
    }
    let kept_as = displaced::keep_commit(repo, moved)?;
    let message = format!(
        "`{branch}` moved to {short} during the call, so it is put back; if that was you, \
         `git branch -f {branch} {kept_as}` moves it again"
    );
    notices::add(repo, message)?;
    // If it has moved once more, that was a person, since the agent has ended.
    repo.refs().move_branch(branch, Some(moved), before)?;
    Ok(())
}

/// Whether the branch only gained commits, and this checkout was never at the last of them.
fn was_advanced_from_elsewhere(repo: &Repo, before: &CommitId, now: &CommitId) -> bool {
    let visited = repo.refs().head_log();
    repo.graph().contains(now, before) && !visited.is_empty() && !visited.contains(now)
}

fn agent_could_move(repo: &Repo, state: &State, branch: &str) -> bool {
    // From a worktree of its own, an agent reaches the user's branch only by switching to it.
    let is_within_reach = state.setup().location == Location::InPlace || repo.refs().is_on(branch);
    is_within_reach && repo.worktrees().other_checkout_on(branch).is_none()
}
