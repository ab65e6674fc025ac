//! The copy that we keep of one of the user's untracked files.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::Repo;
use crate::model::path::RepoPath;
use crate::util::files;

/// The copy is a file that is named by this number.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Backup(usize);

fn folder(repo: &Repo) -> PathBuf {
    repo.checkout_store().join("copies")
}

pub fn remove_all(repo: &Repo) -> Result<()> {
    files::remove(&folder(repo))
}

impl Backup {
    /// Returns `None` if the file cannot be copied.
    pub fn take(repo: &Repo, path: &RepoPath, number: usize) -> Option<Backup> {
        let backup = Backup(number);
        files::copy(&repo.path(path), &backup.file(repo)).ok()?;
        Some(backup)
    }

    pub fn file(self, repo: &Repo) -> PathBuf {
        folder(repo).join(self.0.to_string())
    }

    pub fn is_identical_to(self, repo: &Repo, path: &RepoPath) -> bool {
        files::are_identical(&self.file(repo), &repo.path(path))
    }

    /// The file appears in one step, since half of it would pass for an edit after a crash.
    pub fn restore(self, repo: &Repo, path: &RepoPath) -> Result<()> {
        let partial = folder(repo).join("partial");
        files::remove(&partial)?;
        files::copy(&self.file(repo), &partial)?;
        files::relocate(&partial, &repo.path(path))
    }
}
