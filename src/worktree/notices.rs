//! What the user has yet to hear about things of theirs that we moved or put back.
//!
//! A notice waits on disk, so that the next command passes it on if this one is killed.

use std::path::PathBuf;

use anyhow::Result;

use crate::git::Repo;
use crate::model::progress::Progress;
use crate::util::files;

fn file(repo: &Repo) -> PathBuf {
    repo.checkout_store().join("notices.json")
}

fn waiting(repo: &Repo) -> Vec<String> {
    files::read_json(&file(repo)).unwrap_or_default()
}

pub fn add(repo: &Repo, message: String) -> Result<()> {
    let mut messages = waiting(repo);
    if !messages.contains(&message) {
        messages.push(message);
    }
    files::write_json(&file(repo), &messages)
}

/// Hands each notice to `hear`, and then forgets them.
pub fn deliver(repo: &Repo, hear: impl FnMut(String) -> Result<()>) -> Result<()> {
    waiting(repo).into_iter().try_for_each(hear)?;
    files::remove(&file(repo))
}

/// For when no run's journal is open.
pub fn warn(repo: &Repo, progress: &dyn Progress) -> Result<()> {
    deliver(repo, |message| {
        progress.warn(&message);
        Ok(())
    })
}
