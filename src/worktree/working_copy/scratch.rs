//! A checkout outside the repository, with a target folder of its own.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use fs_err as fs;
use tempfile::TempDir;

use super::{Access, WorkingCopy, Writable};
use crate::cargo::{Isolation, Workspace};
use crate::model::globs::Globs;
use crate::model::id::TreeId;
use crate::model::layout::manifest_in;
use crate::util::files;
use crate::util::lock::Lock;
use crate::worktree::places;

/// The checkout is removed when this is dropped.
pub struct Scratch {
    folder: TempDir,
    /// Shows other processes that the folder is in use.
    _lock: Option<Lock>,
}

impl Access for Scratch {
    const MAY_MOVE_FILES: bool = true;
}

impl Writable for Scratch {}

impl Scratch {
    fn create_in(parent: &Path) -> Result<Scratch> {
        fs::create_dir_all(parent)?;
        remove_abandoned(parent);
        let folder = tempfile::Builder::new().prefix("s").tempdir_in(parent)?;
        // The file gets its final name once it is locked, or another process could take the
        // folder for abandoned.
        let lock = Lock::acquire(&folder.path().join("locking"), Duration::ZERO)?;
        fs::rename(folder.path().join("locking"), folder.path().join("lock"))?;
        Ok(Scratch {
            folder,
            _lock: lock,
        })
    }
}

/// Removes the scratch checkouts of processes that were killed.
fn remove_abandoned(parent: &Path) {
    for folder in files::children(parent) {
        let lock = folder.join("lock");
        if lock.exists() && !Lock::is_held(&lock) {
            files::remove(&folder).ok();
        }
    }
}

impl WorkingCopy<Scratch> {
    /// Checks out `tree`, along with the user's untracked files as the last snapshot of `source`
    /// found them. Also returns the workspace as cargo reads it there.
    pub fn scratch(
        source: &WorkingCopy<impl Access>,
        source_workspace: &Workspace,
        tree: &TreeId,
    ) -> Result<(WorkingCopy<Scratch>, Workspace)> {
        let lender = source.repo();
        let scratch = Scratch::create_in(&places::cache_folder(lender).join("scratch"))?;
        let root = places::prepare_checkout_path(
            &scratch.folder.path().join("in"),
            lender.root(),
            source_workspace.outward_reach(),
        )?;
        let repo = lender.init_borrower(&root, &lender.refs().head()?.commit)?;

        let mut copy = WorkingCopy::open(&repo, &repo.objects().empty_tree()?, scratch)?;
        copy.tracked.borrow_submodules_from(lender.root())?;
        copy.switch(tree)?;
        repo.index().reset(tree)?;
        let untracked = source.users_untracked_files(source_workspace);
        copy.copy_missing(
            lender,
            untracked
                .iter()
                .filter(|path| !path.as_str().starts_with("target/")),
        )?;

        let manifest = repo.path(&manifest_in(source_workspace.folder()));
        let workspace =
            Workspace::load(repo.root(), repo.launcher(), &manifest, Isolation::Inside)?;
        copy.exclude_build_output(&workspace);
        copy.snapshot_tracked()?;
        copy.guard_untracked_files(&Globs::none())?;
        Ok((copy, workspace))
    }

    /// Deletes whatever was written since the last switch.
    pub fn discard_writes(&mut self, workspace: &Workspace) -> Result<()> {
        let tree = self.tree().clone();
        let written = self.snapshot_attempt()?;
        let ignored = self.ledger.agents_files(&self.repo, &self.untracked);
        for path in &ignored {
            files::remove(&self.repo.path(path))?;
        }
        self.untracked
            .retain(|entry| !ignored.contains(&entry.path));
        if !ignored.is_empty() || written != tree {
            self.rerun_build_scripts(workspace);
        }
        self.switch(&tree)
    }
}
