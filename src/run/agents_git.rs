//! Undoes what an agent did with git. Only the files that it leaves count as its attempt.

use std::time::SystemTime;

use anyhow::Result;

use crate::git::Repo;
use crate::journal::{RunFolder, RunRef, State};
use crate::model::event::Location;
use crate::process::guard::call_clock;
use crate::util::files;

/// Sets the clock to now. The agent's guard sets it again when the call ends, even if we crash.
pub fn start_call_clock(repo: &Repo) -> Result<()> {
    files::write(&call_clock(&repo.children_lock()), "")
}

/// When the last call in this checkout ended. Whatever happened later was a person's doing.
fn last_call_ended(repo: &Repo) -> Option<SystemTime> {
    call_clock(&repo.children_lock())
        .metadata()
        .ok()?
        .modified()
        .ok()
}

/// Whether the run crashed in this checkout during an iteration, and no person has moved HEAD
/// since.
pub fn crashed_here(repo: &Repo, state: &State) -> bool {
    let Some(call_ended) = last_call_ended(repo) else {
        return false;
    };
    state.phase().is_mid_iteration()
        && repo.worktrees().other_checkout_on(state.branch()).is_none()
        && repo
            .refs()
            .head_moved_at()
            .is_none_or(|moved| moved <= call_ended)
}

/// To be called as soon as a call has ended.
pub fn undo_after_call(repo: &Repo, folder: &RunFolder, state: &State) -> Result<()> {
    put_back_users_branch(repo, folder, state)?;
    repo.abandon_operation()
}

/// To be called when a command takes over a run from an earlier process. If that did not crash
/// during an iteration, then a half-done merge or rebase is a person's, and is refused.
pub fn undo_if_crashed(repo: &Repo, folder: &RunFolder, state: &State) -> Result<()> {
    if !state.phase().is_mid_iteration() {
        return repo.verify_idle();
    }
    if !person_moved_users_branch(repo, state) {
        put_back_users_branch(repo, folder, state)?;
    }
    repo.abandon_operation()
}

/// Without a reflog we cannot tell who moved it, and assume that a person did.
fn person_moved_users_branch(repo: &Repo, state: &State) -> bool {
    let Some(branch) = &state.setup().origin.branch else {
        return false;
    };
    let call_ended = last_call_ended(repo).unwrap_or(SystemTime::UNIX_EPOCH);
    repo.refs().branch(branch).is_some()
        && repo
            .refs()
            .branch_moved_at(branch)
            .is_none_or(|moved| moved > call_ended)
}

fn put_back_users_branch(repo: &Repo, folder: &RunFolder, state: &State) -> Result<()> {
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
    if let Some(moved) = &now {
        repo.refs()
            .set(&folder.ref_name(RunRef::Moved(iteration.number)), moved)?;
    }
    repo.refs().set_branch(branch, before)
}

fn agent_could_move(repo: &Repo, state: &State, branch: &str) -> bool {
    // From a worktree of its own, an agent reaches the user's branch only by switching to it.
    let is_within_reach = state.setup().location == Location::InPlace || repo.refs().is_on(branch);
    is_within_reach && repo.worktrees().other_checkout_on(branch).is_none()
}
