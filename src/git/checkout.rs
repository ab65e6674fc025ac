//! A work tree, and the git tree that it holds: snapshots one way, switching the other.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result};
use git2::Index;
use git2::build::CheckoutBuilder;

use super::index::index_entry;
use super::scan::{Loose, Tracked, scan};
use super::{Repo, submodules};
use crate::change::{Change, Id, Mode};
use crate::files::{self, Stamp};
use crate::paths;

pub struct Checkout {
    pub repo: Rc<Repo>,
    /// Untracked paths that no scan reports or admits, such as the target folder.
    pub unseen: Vec<String>,
    /// What the last snapshot left out.
    pub loose: Vec<Loose>,
    /// The checkout from which missing submodules are borrowed.
    pub lender: Option<PathBuf>,
    tree: Id,
    tracked: BTreeMap<String, Tracked>,
    /// The tree that we last put in the index, and the index file then.
    indexed: Option<(Id, Option<Stamp>)>,
}

impl Checkout {
    /// `tree` says which files count as tracked. The first snapshot finds how they differ from it.
    pub fn open(repo: Rc<Repo>, tree: &Id) -> Result<Checkout> {
        let entries = repo.entries(tree)?.into_iter();
        let mut tracked: BTreeMap<_, _> = entries
            .map(|(path, entry)| {
                (
                    path,
                    Tracked {
                        entry,
                        stamp: None,
                        seen: false,
                    },
                )
            })
            .collect();
        repo.verify_supported(tracked.keys())?;
        for (path, blob, stamp) in repo.index_stamps() {
            if let Some(file) = tracked.get_mut(&path).filter(|file| file.entry.id == blob) {
                file.stamp = Some(stamp);
            }
        }
        Ok(Checkout {
            repo,
            unseen: Vec::new(),
            loose: Vec::new(),
            lender: None,
            tree: tree.clone(),
            tracked,
            indexed: None,
        })
    }

    pub fn tree(&self) -> &Id {
        &self.tree
    }

    pub fn submodules(&self) -> impl Iterator<Item = &str> {
        self.tracked
            .iter()
            .filter(|(_, file)| file.entry.mode == Mode::Submodule)
            .map(|(path, _)| path.as_str())
    }

    /// Makes the next snapshot take in every file that the user has staged, even one that git would ignore.
    pub fn track_staged(&mut self) -> Result<()> {
        for path in self.repo.staged_paths()? {
            let mode = if !self.tracked.contains_key(&path) && self.repo.path(&path).is_dir() {
                Mode::Submodule
            } else {
                Mode::File
            };
            self.tracked.entry(path).or_insert(Tracked {
                entry: crate::change::Entry {
                    id: Id::default(),
                    mode,
                },
                stamp: None,
                seen: false,
            });
        }
        Ok(())
    }

    /// Stores the work tree. A new file enters only if git does not ignore it and `admit` agrees.
    pub fn snapshot(&mut self, admit: &dyn Fn(&str) -> bool) -> Result<Id> {
        self.repo.load_index();
        let (edits, loose) = scan(&self.repo, &mut self.tracked, &self.unseen, admit)?;
        self.tree = self.repo.overlay(&self.tree, edits)?;
        self.loose = loose;
        Ok(self.tree.clone())
    }

    /// Makes the work tree hold `tree`, touching only the files that differ from the last snapshot.
    /// Whatever else stands in the way is moved, never overwritten.
    pub fn switch(&mut self, tree: &Id) -> Result<()> {
        let changes = self.repo.changes(&self.tree, tree)?;
        for change in &changes {
            self.take_away(change)?;
        }
        let (mut index, mut options) = (Index::new()?, CheckoutBuilder::new());
        for Change { path, after, .. } in changes {
            let Some(entry) = after else { continue };
            if entry.mode == Mode::Submodule {
                let lender = self
                    .lender
                    .as_ref()
                    .map(|lender| lender.join(paths::native(&path)));
                submodules::check_out(&self.repo.path(&path), &entry.id, lender.as_deref())?;
            } else {
                self.make_room(&path)?;
                index.add(&index_entry(&path, &entry)?)?;
                options.path(paths::to_bytes(&path));
            }
            self.tracked.insert(
                path,
                Tracked {
                    entry,
                    stamp: None,
                    seen: false,
                },
            );
        }
        // With no paths, libgit2 would take every path.
        if !index.is_empty() {
            options
                .force()
                .disable_pathspec_match(true)
                .refresh(false)
                .update_index(false);
            self.repo.load_index();
            let written = self
                .repo
                .git
                .checkout_index(Some(&mut index), Some(&mut options));
            written.context("could not write the work tree")?;
        }
        self.tree = tree.clone();
        Ok(())
    }

    fn take_away(&mut self, change: &Change) -> Result<()> {
        let Some(before) = &change.before else {
            return Ok(());
        };
        let full = self.repo.path(&change.path);
        self.tracked.remove(&change.path);
        if before.mode != Mode::Submodule
            && !fs::symlink_metadata(&full).is_ok_and(|metadata| metadata.is_dir())
        {
            files::remove(&full)?;
        }
        if change.after.is_none() {
            // Only empty folders can be removed this way. The user's shell may stand in ours.
            let here = std::env::current_dir().ok();
            let folders = paths::ancestors(&change.path).map(|folder| self.repo.path(folder));
            folders
                .filter(|folder| here.as_ref() != Some(folder))
                .for_each(|folder| drop(fs::remove_dir(folder)));
        }
        Ok(())
    }

    fn make_room(&self, path: &str) -> Result<()> {
        let obstructs = |part: &&str| {
            fs::symlink_metadata(self.repo.path(part))
                .is_ok_and(|found| *part == path || !found.is_dir())
        };
        paths::ancestors(path)
            .filter(obstructs)
            .last()
            .map_or(Ok(()), |obstacle| self.displace(obstacle))
    }

    pub fn displaced_folder(&self) -> PathBuf {
        self.repo.displaced_folder()
    }

    /// Moves something out of the work tree, to where a person can still find it.
    pub fn displace(&self, path: &str) -> Result<()> {
        files::relocate(&self.repo.path(path), &self.repo.free_place_for(path))
    }

    /// Makes the user's index say `tree`.
    pub fn sync_index(&mut self, tree: &Id) -> Result<()> {
        match &self.indexed {
            Some((old, stamp)) if *stamp == self.repo.index_stamp() && old == tree => {}
            Some((old, stamp)) if *stamp == self.repo.index_stamp() => {
                self.repo.stage(&self.repo.changes(old, tree)?, tree)?
            }
            _ => self.repo.reset_index(tree)?,
        }
        self.indexed = Some((tree.clone(), self.repo.index_stamp()));
        Ok(())
    }

    /// Fills in the submodules of a new worktree.
    pub fn borrow_submodules(&self) -> Result<()> {
        let Some(lender) = &self.lender else {
            return Ok(());
        };
        self.submodules()
            .filter(|path| submodules::head(&self.repo.path(path)).is_none())
            .try_for_each(|path| {
                submodules::check_out(
                    &self.repo.path(path),
                    &self.tracked[path].entry.id,
                    Some(&lender.join(paths::native(path))),
                )
            })
    }

    /// The files inside submodules that differ from their HEAD, which no snapshot sees.
    pub fn submodule_edits(&self) -> Vec<String> {
        let edits = |module| {
            submodules::edits(&self.repo.path(module))
                .into_iter()
                .map(move |path| paths::join(module, &path))
        };
        self.submodules().flat_map(edits).collect()
    }

    pub fn undo_submodule_edit(&self, path: &str) -> Result<()> {
        if files::exists(&self.repo.path(path)) {
            self.displace(path)?;
        }
        let module = self
            .submodules()
            .find(|module| paths::is_within(path, module));
        module.map_or(Ok(()), |module| {
            submodules::restore(&self.repo.path(module), &path[module.len() + 1..])
        })
    }
}
