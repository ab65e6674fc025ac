//! The checkout in which a run works: the user's own, or the run's linked worktree.

use std::path::Path;

use anyhow::Result;

use super::{Access, LARGEST_COPIED_FOLDER, WorkingCopy, Writable};
use crate::git::Repo;
use crate::model::change::Change;
use crate::model::id::TreeId;
use crate::model::secrets::Secrets;
use crate::util::{files, text};
use crate::worktree::displaced::{self, displace, displace_with_notice};
use crate::worktree::hidden::Hidden;
use crate::worktree::leaks::Leaks;
use crate::worktree::notices;
use crate::worktree::untracked::first_release;
use crate::worktree::untracked::ledger::Ledger;
use crate::worktree::untracked::listing::files_in;

#[derive(Default)]
pub struct ForRun {
    pub(super) leaks: Leaks,
}

impl Access for ForRun {
    const MAY_MOVE_FILES: bool = true;
}

impl Writable for ForRun {}

impl WorkingCopy<ForRun> {
    /// The files of `tree` count as tracked. The caller must hold the checkout's lock.
    ///
    /// This first brings back any files that a crashed run of version 0.1.0 left hidden.
    pub fn for_run(repo: &Repo, tree: &TreeId) -> Result<WorkingCopy<ForRun>> {
        let mut copy = WorkingCopy::open(repo, tree, ForRun::default())?;
        copy.ledger = Ledger::load(repo);
        first_release::reveal(repo, &copy.ledger)?;
        copy.respect(Hidden::load(repo));
        // After a crash the index may be an agent's, so what was stored comes first.
        if copy.hidden.absent.is_empty() {
            copy.respect_sparse_index()?;
        }
        copy.access.leaks = Leaks::new(repo, &copy.ledger);
        Ok(copy)
    }

    /// From now on, what earlier runs left behind is guarded like the user's.
    pub fn forget_earlier_runs(&mut self) -> Result<()> {
        self.release_backups()?;
        self.ledger = std::mem::take(&mut self.ledger).for_next_run(&self.repo);
        self.access.leaks = Leaks::new(&self.repo, &self.ledger);
        Ok(())
    }

    pub fn secrets(&self) -> &Secrets {
        self.access.leaks.secrets()
    }

    /// Fills in a linked worktree's submodules, now and after any later switch.
    pub fn borrow_submodules_from(&mut self, lender: &Path) -> Result<()> {
        self.tracked.borrow_submodules_from(lender)
    }

    /// Takes these changes out of the last snapshot. The files that they wrote are displaced.
    pub fn take_back(&mut self, changes: &[Change]) -> Result<TreeId> {
        for change in changes {
            let subject = format!("`{}` is no part of the attempt, and", change.path);
            displace_with_notice(&self.repo, &change.path, &subject)?;
        }
        let tree = self
            .repo
            .objects()
            .edit_tree(self.tree(), changes.iter().map(Change::to_undo))?;
        self.switch(&tree)?;
        Ok(tree)
    }

    /// Switches to a checkpoint, and notes the untracked files that the attempt leaves behind.
    pub fn settle_on(&mut self, checkpoint: &TreeId) -> Result<()> {
        self.note_agents_files()?;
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

    /// To be called once an attempt is kept, so that a later one may add what this one ignores.
    pub fn accept_ignore_rules(&mut self) {
        self.ledger.let_in_ignored(&self.untracked);
    }

    /// Ends the guarding of the user's untracked files.
    pub fn release_backups(&self) -> Result<()> {
        self.ledger.release_backups(&self.repo)?;
        Hidden::forget(&self.repo)
    }

    /// Before a linked worktree is removed, displaces what the last snapshot left out, unless an
    /// agent left it or the user's own checkout has the same.
    pub fn displace_what_is_left(&self, own_checkout: &Repo) -> Result<()> {
        let mut left = self.tracked.submodule_edits();
        left.retain(|path| files::exists(&self.repo.path(path)));
        for entry in &self.untracked {
            let inside = files_in(&self.repo, entry, LARGEST_COPIED_FOLDER);
            for path in inside.unwrap_or_else(|| vec![entry.path.clone()]) {
                let is_copy =
                    files::have_same_content(&self.repo.path(&path), &own_checkout.path(&path));
                if !is_copy && !self.ledger.is_from_a_run(&self.repo, &path) {
                    left.push(path);
                }
            }
        }
        if !left.is_empty() {
            let message = format!(
                "the worktree is gone; its uncommitted {} went to {}",
                text::listing(&left),
                displaced::folder(&self.repo).display()
            );
            notices::add(&self.repo, message)?;
        }
        for path in &left {
            displace(&self.repo, path)?;
        }
        Ok(())
    }
}
