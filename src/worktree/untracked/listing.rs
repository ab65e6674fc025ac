//! Lists the files within an untracked folder.

use walkdir::WalkDir;

use crate::git::Repo;
use crate::model::path::RepoPath;
use crate::worktree::scan::Untracked;

/// The file itself, or all files below the folder.
///
/// Returns `None` for a folder that holds a repository, cannot be read, or has more than `limit`
/// files.
pub fn files_in(repo: &Repo, untracked: &Untracked, limit: usize) -> Option<Vec<RepoPath>> {
    if !untracked.is_folder {
        return Some(vec![untracked.path.clone()]);
    }
    let mut found = Vec::new();
    for entry in WalkDir::new(repo.path(&untracked.path)) {
        let entry = entry.ok()?;
        if entry.file_name() == ".git" || found.len() > limit {
            return None;
        }
        if !entry.file_type().is_dir() {
            found.push(RepoPath::relative(repo.root(), entry.path()));
        }
    }
    Some(found)
}
