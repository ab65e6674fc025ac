//! Submodules. Each is a repository of its own, of which a snapshot holds only the HEAD.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use git2::build::CheckoutBuilder;
use git2::{Repository, StatusOptions};

use super::convert::ObjectId;
use super::program::{feed, with_nul_bytes};
use super::refs::Refs;
use super::repo::Repo;
use super::worktrees::init_borrower;
use crate::model::id::CommitId;
use crate::model::path::RepoPath;
use crate::util::files;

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
        if path.file_name() != "Cargo.lock"
            && !is_target_folder
            && !is_only_converted(folder, &path)
        {
            edited.push(path);
        }
    }
    edited
}

/// libgit2 takes a file for edited if it differs from its blob only by a filter.
fn is_only_converted(folder: &Path, path: &RepoPath) -> bool {
    let compare = || -> Result<bool> {
        let repo = Repo::open(folder)?;
        let committed = repo.files(&repo.head_tree()?)?.entry(path);
        Ok(repo.settings().has_filter(path)
            && committed
                .is_some_and(|it| it.blob() == repo.checkout().store_file(path).ok().as_ref()))
    };
    compare().unwrap_or(false)
}

/// Writes one file as the submodule's HEAD has it.
pub fn restore_file(folder: &Path, path: &RepoPath) -> Result<()> {
    let mut options = CheckoutBuilder::new();
    options
        .force()
        .disable_pathspec_match(true)
        .path(path.to_bytes());
    Repository::open(folder)?.checkout_head(Some(&mut options))?;
    apply_filters(folder, |other| other.is_within(path))
}

/// libgit2 has written these files as they are stored, so git writes those again that have a filter.
fn apply_filters(folder: &Path, was_written: impl Fn(&RepoPath) -> bool) -> Result<()> {
    let repo = Repo::open(folder)?;
    let mut filtered = Vec::new();
    for (path, entry) in repo.entries(&repo.head_tree()?)? {
        if was_written(&path) && !entry.is_submodule() && repo.settings().has_filter(&path) {
            files::remove(&repo.path(&path))?;
            filtered.push(path);
        }
    }
    let write = repo
        .program()
        .command(["checkout-index", "--index", "--force", "-z", "--stdin"]);
    feed(write, &with_nul_bytes(&filtered))
}

/// Puts the submodule at `commit`. One that is not checked out borrows its objects from the same
/// submodule at `lender`, or else stays empty.
pub fn check_out(folder: &Path, commit: &CommitId, lender: Option<&Path>) -> Result<()> {
    fs_err::create_dir_all(folder)?;
    let git = if let Ok(git) = Repository::open(folder) {
        git
    } else if let Some(Ok(lender)) = lender.map(Repository::open) {
        init_borrower(folder, &lender, &lender.commondir().join("objects"))?;
        Repository::open(folder)?
    } else {
        return Ok(());
    };
    // As with git, a commit that was never fetched leaves the submodule where it is.
    let Ok(target) = git.find_commit(commit.oid()?) else {
        return Ok(());
    };
    let mut written = BTreeSet::new();
    let mut options = CheckoutBuilder::new();
    options.safe().progress(|path, _, _| {
        written.extend(path.map(|path| RepoPath::relative(folder, &folder.join(path))));
    });
    git.checkout_tree(target.as_object(), Some(&mut options))
        .with_context(|| format!("could not check out the submodule {}", folder.display()))?;
    drop(options);
    git.set_head_detached(target.id())?;
    apply_filters(folder, |path| written.contains(path))?;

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
