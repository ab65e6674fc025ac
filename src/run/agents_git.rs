//! Undoes what an agent did with git. Only the files that it leaves count as its attempt.

use std::time::SystemTime;

use anyhow::Result;

use super::users_refs;
use crate::git::Repo;
use crate::journal::State;
use crate::process::guard::call_clock;
use crate::util::files;
use crate::worktree::notices;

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
pub fn undo_after_call(repo: &Repo, state: &State) -> Result<()> {
    users_refs::put_back_users_branch(repo, state)?;
    save_the_rest(repo, state)
}

/// To be called when a command takes over a run from an earlier process. If that did not crash
/// during an iteration, then a half-done merge or rebase is a person's, and is refused.
pub fn undo_if_crashed(repo: &Repo, state: &State) -> Result<()> {
    if !state.phase().is_mid_iteration() {
        return repo.verify_idle();
    }
    if !person_moved_users_branch(repo, state) {
        users_refs::put_back_users_branch(repo, state)?;
    }
    save_the_rest(repo, state)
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

fn save_the_rest(repo: &Repo, state: &State) -> Result<()> {
    users_refs::save_what_is_gone(repo, state)?;
    if repo.abandon_operation()? {
        let message = "the call left a merge, rebase or the like half done; git has forgotten it, \
                       and its files count as the attempt";
        notices::add(repo, message.into())?;
    }
    Ok(())
}
