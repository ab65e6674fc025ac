//! Makes a checkout ours for one command.

use anyhow::Result;

use crate::git::{AtWork, Repo};
use crate::journal;
use crate::model::progress::Progress;
use crate::util::lock::Lock;
use crate::worktree::{WorkingCopy, notices};

/// Keeps every other run, merge and abort out. When it is dropped, the user hears any notices that
/// no run has passed on.
pub struct Takeover<'a> {
    repo: Repo,
    progress: &'a dyn Progress,
    _at_work: AtWork,
    _lock: Lock,
}

/// Also clears away the locks and the tests' files that a killed command has left.
pub fn take_over<'a>(repo: &Repo, progress: &'a dyn Progress) -> Result<Takeover<'a>> {
    let takeover = Takeover {
        repo: repo.clone(),
        progress,
        _lock: journal::lock_checkout(repo)?,
        _at_work: repo.locks().begin_work(),
    };
    repo.locks().clear_after_kills()?;
    WorkingCopy::undo_killed_tests(repo)?;
    Ok(takeover)
}

impl Drop for Takeover<'_> {
    fn drop(&mut self) {
        // If this fails, the next command says them again.
        notices::warn(&self.repo, self.progress).ok();
    }
}
