//! Submodules, which are separate repositories: a snapshot holds only their HEAD.

use std::path::Path;

use anyhow::{Context, Result};
use git2::build::CheckoutBuilder;
use git2::{Repository, StatusOptions};

use super::{id, oid, worktree};
use crate::change::Id;
use crate::paths;

pub fn head(folder: &Path) -> Option<Id> {
    Repository::open(folder)
        .ok()?
        .refname_to_id("HEAD")
        .ok()
        .map(id)
}

pub fn edits(folder: &Path) -> Vec<String> {
    let mut options = StatusOptions::new();
    options.include_untracked(true).exclude_submodules(true);
    let Ok(git) = Repository::open(folder) else {
        return Vec::new();
    };
    let Ok(statuses) = git.statuses(Some(&mut options)) else {
        return Vec::new();
    };
    let edited = statuses
        .iter()
        .map(|status| paths::join("", &paths::from_bytes(status.path_bytes())));
    edited
        .filter(|path| {
            paths::file_name(path) != "Cargo.lock"
                && !folder.join(path).join("CACHEDIR.TAG").exists()
        })
        .collect()
}

pub fn restore(folder: &Path, path: &str) -> Result<()> {
    let mut options = CheckoutBuilder::new();
    options
        .force()
        .disable_pathspec_match(true)
        .path(paths::to_bytes(path));
    Ok(Repository::open(folder)?.checkout_head(Some(&mut options))?)
}

/// Puts the submodule at `commit`. One that is not there is borrowed from `lender`, or left empty.
pub fn check_out(folder: &Path, commit: &Id, lender: Option<&Path>) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    let git = match (
        Repository::open(folder),
        lender.and_then(|lender| Repository::open(lender).ok()),
    ) {
        (Ok(git), _) => git,
        (_, Some(lender)) => worktree::borrowing(folder, &lender)?,
        _ => return Ok(()),
    };
    // As with git, a commit that was never fetched leaves the submodule where it is.
    let Ok(target) = git.find_commit(oid(commit)?) else {
        return Ok(());
    };
    git.checkout_tree(target.as_object(), Some(CheckoutBuilder::new().safe()))
        .with_context(|| format!("could not check out the submodule {}", folder.display()))?;
    git.set_head_detached(target.id())?;
    for inner in git.submodules()?.iter().filter(|_| lender.is_some()) {
        if let Some(commit) = inner.head_id() {
            check_out(
                &folder.join(inner.path()),
                &id(commit),
                lender.map(|lender| lender.join(inner.path())).as_deref(),
            )?;
        }
    }
    Ok(())
}
