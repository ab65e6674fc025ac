//! Submodules. Each is a repository of its own, of which a snapshot holds only the HEAD.

use std::path::Path;

use anyhow::{Context, Result};
use git2::build::CheckoutBuilder;
use git2::{Repository, StatusOptions};

use super::convert::ObjectId;
use super::refs::Refs;
use super::worktrees::init_borrower;
use crate::model::id::CommitId;
use crate::model::path::RepoPath;

/// `None` if the submodule is not checked out.
pub fn head(folder: &Path) -> Option<CommitId> {
    Refs(&Repository::open(folder).ok()?).get("HEAD")
}

/// The files that differ from the submodule's HEAD, apart from what cargo writes there.
pub fn edited_files(folder: &Path) -> Vec<RepoPath> {
    let Ok(git) = Repository::open(folder) else {
        return Vec::new();
    };
    let mut options = StatusOptions::new();
    options.include_untracked(true).exclude_submodules(true);
    let Ok(statuses) = git.statuses(Some(&mut options)) else {
        return Vec::new();
    };
    let mut edited = Vec::new();
    for status in &statuses {
        // Git ends a folder's path with a slash, which `new` drops.
        let path = RepoPath::new(RepoPath::from_bytes(status.path_bytes()).as_str());
        let is_target_folder = path.under(folder).join("CACHEDIR.TAG").exists();
        if path.file_name() != "Cargo.lock" && !is_target_folder {
            edited.push(path);
        }
    }
    edited
}

/// Writes one file as the submodule's HEAD has it.
pub fn restore_file(folder: &Path, path: &RepoPath) -> Result<()> {
    let mut options = CheckoutBuilder::new();
    options
        .force()
        .disable_pathspec_match(true)
        .path(path.to_bytes());
    Ok(Repository::open(folder)?.checkout_head(Some(&mut options))?)
}

/// Puts the submodule at `commit`. One that is not checked out borrows its objects from the same
/// submodule at `lender`, or else stays empty.
pub fn check_out(folder: &Path, commit: &CommitId, lender: Option<&Path>) -> Result<()> {
    fs_err::create_dir_all(folder)?;
    let git = if let Ok(git) = Repository::open(folder) {
        git
    } else if let Some(Ok(lender)) = lender.map(Repository::open) {
        init_borrower(folder, &lender)?;
        Repository::open(folder)?
    } else {
        return Ok(());
    };
    // As with git, a commit that was never fetched leaves the submodule where it is.
    let Ok(target) = git.find_commit(commit.oid()?) else {
        return Ok(());
    };
    git.checkout_tree(target.as_object(), Some(CheckoutBuilder::new().safe()))
        .with_context(|| format!("could not check out the submodule {}", folder.display()))?;
    git.set_head_detached(target.id())?;

    let Some(lender) = lender else {
        return Ok(());
    };
    for nested in git.submodules()? {
        if let Some(commit) = nested.head_id() {
            let path = nested.path();
            check_out(
                &folder.join(path),
                &CommitId::from_oid(commit),
                Some(&lender.join(path)),
            )?;
        }
    }
    Ok(())
}
