//! Undoes what tests wrote before a crash, so that it passes for nobody's work.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::for_run::ForRun;
use super::{Access, WorkingCopy};
use crate::git::Repo;
use crate::model::change::Change;
use crate::model::id::TreeId;
use crate::model::path::RepoPath;
use crate::process::guard::test_clock;
use crate::util::stamp::{FileTime, Stamp, file_time};
use crate::util::{files, text};
use crate::worktree::{displaced, notices};

/// This is on disk while tests run. Each guard sets the file's time when its child has ended, so
/// whatever was written later is a person's.
#[derive(Serialize, Deserialize)]
struct TestsAtWork {
    tree: TreeId,
    excluded: Vec<RepoPath>,
    began: FileTime,
}

fn file(repo: &Repo) -> PathBuf {
    test_clock(&repo.children_lock())
}

impl<A: Access> WorkingCopy<A> {
    pub(super) fn note_tests_begin(&self) -> Result<()> {
        let tests = TestsAtWork {
            tree: self.tree().clone(),
            excluded: self.excluded.clone(),
            began: file_time(SystemTime::now()),
        };
        files::write_json_durably(&file(&self.repo), &tests)
    }

    pub(super) fn note_tests_end(&self) -> Result<()> {
        files::remove(&file(&self.repo))
    }

    /// These are never deleted, since a person may have written them.
    pub(super) fn displace_test_writes(&mut self, paths: &BTreeSet<RepoPath>) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let message = format!(
            "{} appeared or changed while the tests ran; what was written is now in {}",
            text::listing(paths),
            displaced::folder(&self.repo).display()
        );
        notices::add(&self.repo, message)?;
        for path in paths {
            displaced::displace(&self.repo, path)?;
        }
        self.untracked.retain(|entry| !paths.contains(&entry.path));
        Ok(())
    }
}

impl WorkingCopy<ForRun> {
    /// Does nothing unless a command died here while tests ran. The caller must hold the checkout's
    /// lock.
    pub fn undo_killed_tests(repo: &Repo) -> Result<()> {
        let (Some(tests), Some(clock)) = (
            files::read_json::<TestsAtWork>(&file(repo)),
            Stamp::read(&file(repo)),
        ) else {
            return Ok(());
        };
        // After some weeks, git has pruned a tree that no ref holds.
        if repo.entries(&tests.tree).is_ok() {
            let mut copy = WorkingCopy::for_run(repo, &tests.tree)?;
            copy.excluded.clone_from(&tests.excluded);
            copy.undo_writes_until(clock.modified, &tests)?;
            let mut removed = copy.ledger.changed_files(repo);
            removed.retain(|path| !files::exists(&repo.path(path)));
            copy.restore(removed)?;
        }
        files::remove(&file(repo))
    }

    fn undo_writes_until(&mut self, ended: FileTime, tests: &TestsAtWork) -> Result<()> {
        let found = self.snapshot_tracked()?;
        let time_of = |path: &RepoPath| last_change(&self.repo.path(path));
        let changes = self.repo.diff(&tests.tree, &found).changes()?;
        let (by_tests, later): (Vec<_>, Vec<_>) = changes
            .into_iter()
            .partition(|change| time_of(&change.path) <= ended);

        let mut written = BTreeSet::new();
        for entry in &self.untracked {
            let is_new = (tests.began..=ended).contains(&time_of(&entry.path));
            if is_new && !entry.is_ignored && !self.ledger.holds_users_files(&entry.path) {
                written.insert(entry.path.clone());
            }
        }
        let rewritten = by_tests.iter().filter(|change| !change.is_removal());
        written.extend(rewritten.map(|change| change.path.clone()));
        self.displace_test_writes(&written)?;
        let undo = by_tests.iter().map(Change::to_undo);
        self.switch(&self.repo.objects().edit_tree(&found, undo)?)?;

        // If the guards died with us, the clock is behind, and these may be the tests' doing too.
        if !later.is_empty() {
            let message = "The files before tests that were cut short\n";
            let commit = self
                .repo
                .objects()
                .write_commit(&tests.tree, &[], message)?;
            let message = format!(
                "{} changed after the last tests were cut short; the version from before those \
                 tests is in {}",
                text::listing(later.iter().map(|change| &change.path)),
                displaced::keep_commit(&self.repo, &commit)?
            );
            notices::add(&self.repo, message)?;
        }
        Ok(())
    }
}

/// A file that is gone went no later than its folder last changed.
fn last_change(path: &Path) -> FileTime {
    let stamp = path.ancestors().find_map(Stamp::read);
    stamp.map_or((0, 0), |stamp| stamp.changed)
}
