//! Files and commits that are in our way are never deleted. They go where a person can find them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::notices;
use crate::git::Repo;
use crate::model::id::CommitId;
use crate::model::path::RepoPath;
use crate::util::{clock, files};

/// Each ref is named by the time. They lie outside `refs/ralph/`, which workflows push, since
/// nobody has checked these commits for secrets.
pub const REFS: &str = "refs/ralph-displaced/";

pub fn folder(repo: &Repo) -> PathBuf {
    repo.shared_store().join("displaced")
}

/// Moves a file or folder out of the work tree, and returns where it is now, unless it had gone.
pub fn displace(repo: &Repo, path: &RepoPath) -> Result<Option<PathBuf>> {
    let file = repo.path(path);
    files::unless_gone(&file, || keep(repo, &file, path))
}

/// Displaces a file or folder, and adds the notice "`subject` went to …" unless it had gone.
pub fn displace_with_notice(repo: &Repo, path: &RepoPath, subject: &str) -> Result<()> {
    let Some(place) = displace(repo, path)? else {
        return Ok(());
    };
    notices::add(repo, format!("{subject} went to {}", place.display()))
}

/// Moves `file`, which is some version of `path`, to a subfolder that is named by the time.
pub fn keep(repo: &Repo, file: &Path, path: &RepoPath) -> Result<PathBuf> {
    let place = free_place(repo, path);
    files::relocate(file, &place)?;
    Ok(place)
}

/// Like `keep`, but the file also stays where it is.
pub fn keep_copy(repo: &Repo, file: &Path, path: &RepoPath) -> Result<PathBuf> {
    let place = free_place(repo, path);
    files::copy(file, &place)?;
    Ok(place)
}

fn free_place(repo: &Repo, path: &RepoPath) -> PathBuf {
    let inside = RepoPath::new(path.as_str().trim_start_matches("../"));
    let mut number = clock::now();
    loop {
        let subfolder = folder(repo).join(number.to_string());
        let place = inside.under(&subfolder);
        let mut above = place.ancestors().take_while(|it| *it != subfolder);
        if !files::exists(&place) && !above.any(|it| it.is_file() || it.is_symlink()) {
            return place;
        }
        number += 1;
    }
}

/// Keeps a commit reachable, and returns the ref that does so.
pub fn keep_commit(repo: &Repo, commit: &CommitId) -> Result<String> {
    let name = format!("{REFS}{}-{}", clock::now(), commit.short());
    repo.refs().set(&name, commit)?;
    Ok(name)
}

/// When `keep_commit` made this ref.
pub fn time_of(name: &str) -> Option<clock::Millis> {
    name.strip_prefix(REFS)?.split('-').next()?.parse().ok()
}
