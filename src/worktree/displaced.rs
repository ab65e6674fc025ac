//! Files that have to leave the work tree are never deleted. They go where a person can find them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::git::Repo;
use crate::model::path::RepoPath;
use crate::util::{clock, files};

pub fn folder(repo: &Repo) -> PathBuf {
    repo.shared_store().join("displaced")
}

/// Moves a file or folder out of the work tree, and returns where it is now.
pub fn displace(repo: &Repo, path: &RepoPath) -> Result<PathBuf> {
    keep(repo, &repo.path(path), path)
}

/// Moves `file`, which is some version of `path`, to a new subfolder that is named by the time.
pub fn keep(repo: &Repo, file: &Path, path: &RepoPath) -> Result<PathBuf> {
    let mut number = clock::now();
    while files::exists(&folder(repo).join(number.to_string())) {
        number += 1;
    }
    let place = path.under(&folder(repo).join(number.to_string()));
    files::relocate(file, &place)?;
    Ok(place)
}
