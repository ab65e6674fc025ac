//! Version 0.1.0 moved untracked files out of the work tree while the tests ran. This brings back
//! those that a crash of it left there.

use std::path::PathBuf;

use anyhow::Result;

use super::ledger::Ledger;
use crate::git::Repo;
use crate::model::path::RepoPath;
use crate::util::files;
use crate::worktree::displaced::displace;

/// Holds the list of hidden paths, and each hidden file under its position in that list.
fn folder(repo: &Repo) -> PathBuf {
    repo.checkout_store().join("aside")
}

fn list_file(repo: &Repo) -> PathBuf {
    folder(repo).join("paths.json")
}

pub fn reveal(repo: &Repo, ledger: &Ledger) -> Result<()> {
    let hidden: Vec<RepoPath> = files::read_json(&list_file(repo)).unwrap_or_default();
    for (position, path) in hidden.iter().enumerate() {
        let kept = folder(repo).join(position.to_string());
        if !files::exists(&kept) {
            continue;
        }
        let full = repo.path(path);
        if files::are_identical(&kept, &full) {
            files::remove(&full)?;
        } else if files::exists(&full) {
            let backup = match ledger.users_files().get(path) {
                Some(file) => file.backup_file(repo)?,
                None => None,
            };
            if backup.is_some_and(|backup| files::are_identical(&backup, &full)) {
                files::remove(&full)?;
            } else {
                displace(repo, path)?;
            }
            // Cargo may have built from the other version, and goes by modification times.
            files::touch(&kept);
        }
        files::relocate(&kept, &full)?;
    }
    files::remove(&folder(repo))
}
