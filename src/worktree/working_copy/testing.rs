//! Prepares a working copy for building and testing, and cleans up afterwards.
//!
//! The order is `begin_tests`, any number of `undo_test_writes`, and `end_tests`.

use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::Result;

use super::{Access, WorkingCopy};
use crate::cargo::Workspace;
use crate::model::change::Change;
use crate::model::id::TreeId;
use crate::model::path::RepoPath;
use crate::util::stamp::{Stamp, file_time};
use crate::worktree::displaced;
use crate::worktree::scan::Untracked;

/// How much of what the tests wrote has to go.
#[derive(Clone, Copy)]
pub enum Cleanup {
    /// Ignored files go too, so that no test passes on what its first run left. Only what build
    /// scripts may have written, up to `built_at`, stays.
    BeforeRerun { built_at: SystemTime },
    /// Ignored files stay, as they would after `cargo test`.
    Final,
}

impl<A: Access> WorkingCopy<A> {
    /// Notes what is there already, so that what the tests write can be told from it.
    pub fn begin_tests(&mut self) -> Result<()> {
        self.test_traces.rewritten.clear();
        let paths = self.untracked.iter().map(|entry| entry.path.clone());
        self.test_traces.untracked_before = paths.collect();
        if A::MAY_MOVE_FILES {
            self.note_tests_begin()?;
        }
        Ok(())
    }

    /// To be called once what the tests wrote has been undone.
    pub fn end_tests(&self) -> Result<()> {
        if A::MAY_MOVE_FILES {
            self.note_tests_end()?;
        }
        Ok(())
    }

    /// Undoes what the build and the tests wrote, except to Cargo.lock, and returns the resulting
    /// tree. A read-only working copy only takes note of it.
    pub fn undo_test_writes(&mut self, cleanup: Cleanup, workspace: &Workspace) -> Result<TreeId> {
        let tested = self.tree().clone();
        let written = self.snapshot_tracked()?;
        let lock_file = workspace.folder().join("Cargo.lock");
        let changes = self.repo.diff(&tested, &written).changes()?;
        let (to_lock, to_others): (Vec<_>, Vec<_>) = changes
            .into_iter()
            .partition(|change| change.path == lock_file);
        let clean = self
            .repo
            .objects()
            .edit_tree(&tested, to_lock.iter().map(Change::to_edit))?;
        self.test_traces
            .rewritten
            .extend(to_others.iter().map(|change| change.path.clone()));
        if !A::MAY_MOVE_FILES {
            return Ok(clean);
        }

        let new_files = self
            .untracked
            .iter()
            .filter(|entry| self.has_to_go(entry, cleanup, workspace));
        let mut moved: BTreeSet<RepoPath> = new_files.map(|entry| entry.path.clone()).collect();
        moved.extend(
            to_others
                .into_iter()
                .filter(|change| !change.is_removal())
                .map(|change| change.path),
        );
        self.displace_test_writes(&moved)?;
        self.tracked.switch(&clean)?;
        if !moved.is_empty() {
            self.rerun_build_scripts(workspace);
        }
        self.test_traces.ever_written.extend(moved);
        Ok(clean)
    }

    fn has_to_go(&self, entry: &Untracked, cleanup: Cleanup, workspace: &Workspace) -> bool {
        // A folder is listed file by file once git no longer ignores it.
        let before = &self.test_traces.untracked_before;
        if entry.path.ancestors().any(|part| before.contains(&part))
            || self.ledger.holds_users_files(&entry.path)
        {
            return false;
        }
        let Cleanup::BeforeRerun { built_at } = cleanup else {
            return !entry.is_ignored;
        };
        let has_build_scripts = workspace.layout().build_scripts().next().is_some();
        let stamp = Stamp::read(&self.repo.path(&entry.path));
        let is_from_build = stamp.is_some_and(|stamp| stamp.modified <= file_time(built_at));
        !(has_build_scripts && is_from_build)
    }

    /// The tracked files, apart from Cargo.lock, that were written to since `begin_tests`.
    pub fn rewritten_by_tests(&self) -> &BTreeSet<RepoPath> {
        &self.test_traces.rewritten
    }

    /// Whether any build or test in this working copy has been seen to write the path.
    pub fn is_written_by_tests(&self, path: &RepoPath) -> bool {
        self.test_traces.ever_written.contains(path)
    }

    /// Goes back to the tree from before the tests, which undoes cargo's update of Cargo.lock.
    ///
    /// A read-only working copy does so only if that file is the one difference. A person may
    /// have updated it meanwhile, so that version is kept among the displaced files.
    pub fn restore_after_tests(&mut self, tree: &TreeId) -> Result<()> {
        if !A::MAY_MOVE_FILES {
            if !self.test_traces.rewritten.is_empty() || self.repo.is_guest() {
                return Ok(());
            }
            for change in self.repo.diff(self.tree(), tree).changes()? {
                if change.before.is_some() {
                    displaced::displace(&self.repo, &change.path)?;
                }
            }
        }
        self.tracked.switch(tree)
    }

    /// Cargo does not notice when a file that a build script read or wrote comes or goes.
    pub(super) fn rerun_build_scripts(&self, workspace: &Workspace) {
        self.touch(workspace.layout().build_scripts());
    }
}
