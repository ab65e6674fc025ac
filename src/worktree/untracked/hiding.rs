//! Takes untracked files out of the work tree while the tests run, and brings them back.

use std::path::PathBuf;

use anyhow::Result;

use super::ledger::Ledger;
use crate::git::Repo;
use crate::model::path::RepoPath;
use crate::util::files;
use crate::worktree::displaced::displace;
use crate::worktree::scan::Untracked;

/// Holds the list of hidden paths, and each hidden file under its position in that list.
fn folder(repo: &Repo) -> PathBuf {
    repo.checkout_store().join("aside")
}

fn list_file(repo: &Repo) -> PathBuf {
    folder(repo).join("paths.json")
}

/// Leaves only what a fresh clone and the user's own files would give, and returns what it hid.
/// Where the agent edited one of the user's files, the user's version takes its place.
pub fn hide(repo: &Repo, ledger: &Ledger, untracked: &[Untracked]) -> Result<Vec<RepoPath>> {
    let mut hidden = ledger.agents_files(repo, untracked);
    for changed in ledger.changed_files(repo) {
        if changed.backup.is_some() {
            hidden.push(changed.path);
        }
    }
    hidden.retain(|path| files::exists(&repo.path(path)));
    if hidden.is_empty() {
        return Ok(hidden);
    }

    files::write_json(&list_file(repo), &hidden)?;
    for (position, path) in hidden.iter().enumerate() {
        files::relocate(&repo.path(path), &folder(repo).join(position.to_string()))?;
        if let Some(backup) = ledger.backup_of(path) {
            backup.restore(repo, path)?;
        }
    }
    Ok(hidden)
}

/// Undoes `hide`, also one that a crash cut short.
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
            if ledger
                .backup_of(path)
                .is_some_and(|backup| backup.is_identical_to(repo, path))
            {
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
