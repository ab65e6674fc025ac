//! The checkout in which a run works: the user's own, or the run's linked worktree.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Access, LARGEST_COPIED_FOLDER, WorkingCopy, Writable};
use crate::git::Repo;
use crate::model::change::Change;
use crate::model::globs::Globs;
use crate::model::id::TreeId;
use crate::model::path::RepoPath;
use crate::model::reason::{Kind, Reason};
use crate::util::files;
use crate::worktree::displaced::displace;
use crate::worktree::untracked::hiding;
use crate::worktree::untracked::ledger::Ledger;
use crate::worktree::untracked::listing::files_in;

pub struct ForRun;

impl Access for ForRun {
    const MAY_MOVE_FILES: bool = true;
}

impl Writable for ForRun {}

/// What a call did to files that no snapshot holds.
#[derive(Default)]
pub struct Trespasses {
    pub violations: Vec<Reason>,
    /// The user's files that were put back.
    pub restored: Vec<RepoPath>,
}

impl WorkingCopy<ForRun> {
    /// The files of `tree` count as tracked. The caller must hold the checkout's lock.
    ///
    /// This first brings back any files that a crashed run of version 0.1.0 left hidden.
    pub fn for_run(repo: &Repo, tree: &TreeId) -> Result<WorkingCopy<ForRun>> {
        let mut copy = WorkingCopy::open(repo, tree, ForRun)?;
        copy.ledger = Ledger::load(repo);
        hiding::reveal(repo, &copy.ledger)?;
        Ok(copy)
    }

    /// From now on, what earlier runs left behind is guarded like the user's.
    pub fn forget_earlier_runs(&mut self) {
        self.ledger = std::mem::take(&mut self.ledger).for_next_run(&self.repo);
    }

    /// Fills in a linked worktree's submodules, now and after any later switch.
    pub fn borrow_submodules_from(&mut self, lender: &Path) -> Result<()> {
        self.tracked.borrow_submodules_from(lender)
    }

    /// Takes these changes out of the last snapshot. The files that they wrote are displaced.
    pub fn take_back(&mut self, changes: &[Change]) -> Result<TreeId> {
        for change in changes {
            displace(&self.repo, &change.path)?;
        }
        let tree = self
            .repo
            .objects()
            .edit_tree(self.tree(), changes.iter().map(Change::to_undo))?;
        self.switch(&tree)?;
        Ok(tree)
    }

    /// Undoes what a call must not do outside git. It goes by the last snapshot.
    pub fn undo_trespasses(&mut self, protected: &Globs) -> Result<Trespasses> {
        let mut trespasses = self.restore_users_files(protected)?;

        for path in self.ledger.agents_files(&self.repo, &self.untracked) {
            let is_protected = protected.matches(&path) || protected.matches_contents_of(&path);
            if is_protected && !self.ledger.was_left_behind(&self.repo, &path) {
                displace(&self.repo, &path)?;
                self.untracked.retain(|entry| entry.path != path);
                trespasses.violations.push(protected_but_touched(&path));
            }
        }
        for path in self.tracked.submodule_edits() {
            if !self.ledger.is_users_submodule_edit(&path) {
                self.tracked.undo_submodule_edit(&path)?;
                let message = format!(
                    "`{path}` is inside a submodule, where an edit cannot be committed with the \
                     rest; work around it here"
                );
                trespasses
                    .violations
                    .push(Reason::new(Kind::Submodule, message).with_path(&path));
            }
        }
        Ok(trespasses)
    }

    /// Puts back what was removed, and what is protected and was edited. Other edits stay.
    fn restore_users_files(&mut self, protected: &Globs) -> Result<Trespasses> {
        let mut trespasses = Trespasses::default();
        for changed in self.ledger.changed_files(&self.repo) {
            let path = changed.path;
            let is_protected = protected.matches(&path);
            if is_protected {
                trespasses.violations.push(protected_but_touched(&path));
            }
            let Some(backup) = changed.backup else {
                self.ledger.accept_change(&self.repo, &path);
                continue;
            };
            if files::exists(&self.repo.path(&path)) {
                if !is_protected {
                    continue;
                }
                displace(&self.repo, &path)?;
            }
            backup.restore(&self.repo, &path)?;
            trespasses.restored.push(path);
        }
        Ok(trespasses)
    }

    /// Switches to a checkpoint, and notes the untracked files that the attempt leaves behind.
    pub fn settle_on(&mut self, checkpoint: &TreeId) -> Result<()> {
        let changes = self.repo.diff(self.tree(), checkpoint).changes()?;
        if changes
            .iter()
            .any(|change| change.path.file_name() == ".gitignore")
        {
            self.keep_out_agents_files()?;
        } else {
            self.note_agents_files()?;
        }
        self.switch(checkpoint)
    }

    /// Notes the agent's untracked files, so that a later run does not take them for the user's.
    pub fn note_agents_files(&mut self) -> Result<()> {
        self.ledger.note_left_behind(&self.repo, &self.untracked)
    }

    /// Also keeps those files out of later attempts, even if git stops ignoring them.
    pub fn keep_out_agents_files(&mut self) -> Result<()> {
        self.ledger.keep_out(&self.repo, &self.untracked)
    }

    /// Ends the guarding of the user's untracked files.
    pub fn release_backups(&self) -> Result<()> {
        self.ledger.release_backups(&self.repo)
    }

    /// Before a linked worktree is removed, displaces the user's untracked files in it, unless
    /// their own checkout has the same. Returns each with its new place.
    pub fn rescue_users_files(&mut self, own_checkout: &Repo) -> Result<Vec<(RepoPath, PathBuf)>> {
        self.snapshot_tracked()?;
        let mut rescued = Vec::new();
        for entry in self
            .untracked
            .iter()
            .filter(|entry| self.ledger.holds_users_files(&entry.path))
        {
            let inside = files_in(&self.repo, entry, LARGEST_COPIED_FOLDER);
            for path in inside.unwrap_or_else(|| vec![entry.path.clone()]) {
                let is_copy =
                    files::have_same_content(&self.repo.path(&path), &own_checkout.path(&path));
                if self.ledger.holds_users_files(&path) && !is_copy {
                    let place = displace(&self.repo, &path)?;
                    rescued.push((path, place));
                }
            }
        }
        Ok(rescued)
    }
}

fn protected_but_touched(path: &RepoPath) -> Reason {
    let message = format!("`{path}` is protected, though git does not track it; leave it alone");
    Reason::new(Kind::Protect, message).with_path(path)
}
