//! A checkout outside the repository, with a target folder of its own.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Access, LARGEST_COPIED_FOLDER, WorkingCopy, Writable};
use crate::cargo::{Isolation, Workspace};
use crate::git::Repo;
use crate::model::globs::Globs;
use crate::model::id::TreeId;
use crate::model::layout::manifest_in;
use crate::model::path::RepoPath;
use crate::util::files;
use crate::worktree::places;
use crate::worktree::slot::Slot;
use crate::worktree::untracked::copying::{copy_large_folder, crowded_folders};
use crate::worktree::untracked::ledger::Ledger;
use crate::worktree::untracked::listing::files_in;

/// The checkout is removed when this is dropped.
pub struct Scratch(Slot);

impl Access for Scratch {
    const MAY_MOVE_FILES: bool = true;
}

impl Writable for Scratch {}

impl WorkingCopy<Scratch> {
    /// Checks out `tree` as committed, along with the user's untracked files. Also returns the
    /// workspace as cargo reads it there.
    ///
    /// What lies up to `outward_reach` folders above the repository is within reach there too.
    pub fn scratch(
        source: &WorkingCopy<impl Access>,
        source_workspace: &Workspace,
        tree: &TreeId,
        outward_reach: usize,
    ) -> Result<(WorkingCopy<Scratch>, Workspace)> {
        let lender = source.repo();
        let slot = Slot::take(lender)?;
        let reach = outward_reach
            .max(places::reach_of_manifests(lender, tree)?)
            .max(places::reach_of_manifests(lender, source.tree())?)
            .max(places::reach_of_outer_settings(lender));
        let root = places::prepare_checkout_path(
            &slot.room_for_checkout(),
            lender.root(),
            reach,
            source.ledger.began(),
        )?;
        let repo = lender.init_borrower(&root)?;

        let mut copy = WorkingCopy::open(&repo, &repo.objects().empty_tree()?, Scratch(slot))?;
        copy.mark_absent(source.absent_files());
        copy.tracked.borrow_submodules_from(lender.root())?;
        copy.switch_as_committed(tree)?;
        source.copy_users_files_to(&repo)?;
        copy.copy_missing(lender, [&source_workspace.folder().join("Cargo.lock")])?;

        let manifest = repo.path(&manifest_in(source_workspace.folder()));
        let mut launcher = repo.launcher().with_sandbox(source_workspace.sandbox());
        // What an incremental build stores would go with the checkout, so writing it is lost time.
        launcher.set_env("CARGO_INCREMENTAL", "0");
        let workspace = Workspace::load(repo.root(), &launcher, &manifest, Isolation::Inside)?;
        if !has_vendored_sources(&repo, tree)? {
            copy.access.0.lend_dependencies(&workspace)?;
        }
        copy.exclude_build_output(&workspace);
        copy.snapshot_tracked()?;
        copy.ledger
            .take_stock(&repo, &copy.untracked, &Globs::none());
        Ok((copy, workspace))
    }

    /// Deletes whatever was written since the last switch.
    pub fn discard_writes(&mut self, workspace: &Workspace) -> Result<()> {
        let tree = self.tree().clone();
        let is_new = |path: &RepoPath| !self.ledger.is_users(path);
        self.untracked = self.tracked.snapshot(&self.excluded, &is_new)?;
        let written = self.tree().clone();
        let ignored = BTreeSet::from_iter(self.ledger.agents_files(&self.repo, &self.untracked));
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

/// Cargo takes vendored sources never to change, so what it built from them cannot be kept.
fn has_vendored_sources(repo: &Repo, tree: &TreeId) -> Result<bool> {
    let entries = repo.entries(tree)?;
    Ok(entries
        .iter()
        .any(|(path, _)| path.file_name() == ".cargo-checksum.json"))
}

impl<A: Access> WorkingCopy<A> {
    /// Copies the user's untracked files as they were before any agent could change them.
    fn copy_users_files_to(&self, other: &Repo) -> Result<()> {
        let mut originals = self.ledger.originals(&self.repo)?;
        let mut folders: Vec<_> = self.ledger.users_folders().cloned().collect();
        if !A::HAS_LEDGER {
            for entry in &self.untracked {
                match files_in(&self.repo, entry, LARGEST_COPIED_FOLDER) {
                    Some(inside) => originals.extend(
                        inside
                            .into_iter()
                            .map(|path| (path.clone(), self.repo.path(&path))),
                    ),
                    None => folders.push(entry.path.clone()),
                }
            }
        }
        let stored = Ledger::load(&self.repo);
        originals.retain(|(path, _)| !stored.is_from_a_run(&self.repo, path));
        folders.retain(|path| !stored.is_from_a_run(&self.repo, path));

        for folder in crowded_folders(other, originals.iter().map(|(path, _)| path)) {
            originals.retain(|(path, _)| !path.is_within(&folder));
            files::create_parent(&other.path(&folder))?;
            files::link(&self.repo.path(&folder), &other.path(&folder))?;
        }
        for (path, original) in originals {
            if files::exists(&original) && !files::exists(&other.path(&path)) {
                files::copy_unless_gone(&original, &other.path(&path))?;
            }
        }
        for folder in folders {
            if !files::exists(&other.path(&folder)) {
                copy_large_folder(
                    &self.repo.path(&folder),
                    &other.path(&folder),
                    self.ledger.began(),
                )?;
            }
        }
        Ok(())
    }
}
