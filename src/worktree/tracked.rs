//! The tracked files of a checkout. A *snapshot* turns them into a git tree, and a *switch* turns a
//! git tree into them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::displaced::displace;
use super::scan::{Admit, TrackedFile, Untracked, scan};
use crate::git::{Repo, submodules};
use crate::model::change::{Change, Entry};
use crate::model::id::{BlobId, CommitId, TreeId};
use crate::model::path::RepoPath;
use crate::util::files;

pub struct TrackedFiles {
    repo: Repo,
    /// What the work tree held at the last snapshot or switch.
    tree: TreeId,
    files: BTreeMap<RepoPath, TrackedFile>,
    /// The root of the checkout from which missing submodules are borrowed.
    lender: Option<PathBuf>,
}

impl TrackedFiles {
    /// `tree` says which files count as tracked. The first snapshot finds how they differ from it.
    pub fn open(repo: &Repo, tree: &TreeId) -> Result<TrackedFiles> {
        let mut files = BTreeMap::new();
        for (path, entry) in repo.entries(tree)? {
            files.insert(path, TrackedFile::new(entry));
        }
        repo.settings()
            .verify_supported(&Vec::from_iter(files.keys()))?;
        // Git's own stamps spare the first snapshot from reading every file.
        for cached in repo.index().cached_files() {
            if let Some(file) = files.get_mut(&cached.path)
                && file.entry.blob() == Some(&cached.blob)
            {
                file.stamp = Some(cached.stamp);
            }
        }
        Ok(TrackedFiles {
            repo: repo.clone(),
            tree: tree.clone(),
            files,
            lender: None,
        })
    }

    pub fn tree(&self) -> &TreeId {
        &self.tree
    }

    /// Counts every file in the index as tracked, even one that git would ignore.
    pub fn track_staged(&mut self) -> Result<()> {
        for path in self.repo.index().paths()? {
            if self.files.contains_key(&path) {
                continue;
            }
            // No real content has the empty id, so the next snapshot sees a change.
            let placeholder = if self.repo.path(&path).is_dir() {
                Entry::Submodule(CommitId::default())
            } else {
                Entry::File(BlobId::default())
            };
            self.files.insert(path, TrackedFile::new(placeholder));
        }
        Ok(())
    }

    /// Stores the work tree as the new `tree()`, and returns what that leaves out.
    pub fn snapshot(&mut self, excluded: &[RepoPath], admit: Admit) -> Result<Vec<Untracked>> {
        let scanned = scan(&self.repo, &mut self.files, excluded, admit)?;
        self.tree = self.repo.objects().edit_tree(&self.tree, scanned.edits)?;
        Ok(scanned.untracked)
    }

    /// Makes the work tree hold `tree`. Only the files that differ from the last snapshot are
    /// touched, and an untracked file that stands in the way is displaced, never overwritten.
    pub fn switch(&mut self, tree: &TreeId) -> Result<()> {
        let changes = self.repo.diff(&self.tree, tree).changes()?;
        if changes.is_empty() {
            self.tree = tree.clone();
            return Ok(());
        }
        for change in &changes {
            self.remove_old_version(change)?;
        }
        let mut to_write = Vec::new();
        for Change { path, after, .. } in changes {
            let Some(entry) = after else {
                continue;
            };
            if let Entry::Submodule(commit) = &entry {
                self.check_out_submodule(&path, commit)?;
            } else {
                self.make_room_for(&path)?;
                to_write.push((path.clone(), entry.clone()));
            }
            self.files.insert(path, TrackedFile::new(entry));
        }
        self.repo.checkout().write_files(&to_write)?;
        self.tree = tree.clone();
        Ok(())
    }

    fn remove_old_version(&mut self, change: &Change) -> Result<()> {
        let Some(before) = &change.before else {
            return Ok(());
        };
        self.files.remove(&change.path);
        let full = self.repo.path(&change.path);
        if !before.is_submodule() && !is_real_folder(&full) {
            files::remove(&full)?;
        }
        if change.is_removal() {
            self.remove_empty_folders(&change.path);
        }
        Ok(())
    }

    fn remove_empty_folders(&self, path: &RepoPath) {
        // The user's shell stands in our working directory, so that folder stays.
        let working_directory = std::env::current_dir().unwrap_or_default();
        for folder in path.ancestors().map(|folder| self.repo.path(&folder)) {
            if folder != working_directory {
                // This fails on a folder that still holds something.
                fs::remove_dir(folder).ok();
            }
        }
    }

    /// Displaces whatever is at `path`, or a file where one of its folders has to be.
    fn make_room_for(&self, path: &RepoPath) -> Result<()> {
        let outermost_obstacle = path.ancestors().filter(|part| {
            let full = self.repo.path(part);
            files::exists(&full) && (part == path || !is_real_folder(&full))
        });
        if let Some(obstacle) = outermost_obstacle.last() {
            displace(&self.repo, &obstacle)?;
        }
        Ok(())
    }

    fn submodules(&self) -> impl Iterator<Item = (&RepoPath, &CommitId)> {
        self.files
            .iter()
            .filter_map(|(path, file)| match &file.entry {
                Entry::Submodule(commit) => Some((path, commit)),
                _ => None,
            })
    }

    fn check_out_submodule(&self, path: &RepoPath, commit: &CommitId) -> Result<()> {
        let lender = self.lender.as_ref().map(|root| path.under(root));
        submodules::check_out(&self.repo.path(path), commit, lender.as_deref())
    }

    /// From now on, a submodule that is not checked out is borrowed from the checkout at `lender`.
    pub fn borrow_submodules_from(&mut self, lender: &Path) -> Result<()> {
        self.lender = Some(lender.to_owned());
        for (path, commit) in self.submodules() {
            if submodules::head(&self.repo.path(path)).is_none() {
                self.check_out_submodule(path, commit)?;
            }
        }
        Ok(())
    }

    /// The edited files inside submodules, which no snapshot sees.
    pub fn submodule_edits(&self) -> Vec<RepoPath> {
        let mut edits = Vec::new();
        for (submodule, _) in self.submodules() {
            let inside = submodules::edited_files(&self.repo.path(submodule));
            edits.extend(inside.iter().map(|path| submodule.join(path)));
        }
        edits
    }

    pub fn undo_submodule_edit(&self, path: &RepoPath) -> Result<()> {
        if files::exists(&self.repo.path(path)) {
            displace(&self.repo, path)?;
        }
        for (submodule, _) in self.submodules() {
            if let Some(inside) = path.strip_prefix(submodule) {
                submodules::restore_file(&self.repo.path(submodule), &inside)?;
            }
        }
        Ok(())
    }
}

/// A link to a folder does not count.
fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata()
        .is_ok_and(|metadata| metadata.is_dir())
}
