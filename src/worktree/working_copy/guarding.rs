//! Guards what no snapshot holds: takes stock before a call, and undoes the call's trespasses.

use std::cell::RefCell;
use std::collections::BTreeSet;

use anyhow::Result;

use super::WorkingCopy;
use super::for_run::ForRun;
use crate::model::globs::Globs;
use crate::model::id::TreeId;
use crate::model::path::RepoPath;
use crate::model::reason::{Kind, Reason};
use crate::util::{files, text};
use crate::worktree::displaced::displace_with_notice;
use crate::worktree::leaks::Leaks;
use crate::worktree::notices;
use crate::worktree::scan::{Admit, Untracked};
use crate::worktree::untracked::listing::files_in;

impl WorkingCopy<ForRun> {
    /// Records and backs up the user's untracked files, as the last snapshot found them. Those
    /// that `serve_a_metric` are protected too.
    pub fn guard_untracked_files(
        &mut self,
        protected: &Globs,
        serve_a_metric: Admit,
    ) -> Result<()> {
        self.release_backups()?;
        self.hidden.store(&self.repo)?;
        self.ledger
            .take_stock(&self.repo, &self.untracked, protected);
        self.ledger
            .note_submodule_edits(self.tracked.submodule_edits());
        let mut also_protected = self.targets_of_links(protected);
        also_protected.extend(self.hidden.edited.iter().cloned());
        let users_files = self.ledger.users_files().keys();
        also_protected.extend(users_files.filter(|path| serve_a_metric(path)).cloned());
        self.ledger.protect_too(&self.repo, also_protected);
        let too_large = self.ledger.back_up(&self.repo, protected)?;
        self.access.leaks = Leaks::new(&self.repo, &self.ledger);

        if !too_large.is_empty() {
            let message = format!(
                "we keep no copy of your untracked {}, so a change there cannot be undone; \
                 `--worktree` keeps the agent away from it",
                text::listing(&too_large)
            );
            notices::add(&self.repo, message)?;
        }
        if !self.hidden.edited.is_empty() {
            let message = format!(
                "your edits to {} are hidden from git, so they stay out of the run, and the agent \
                 may not change those files",
                text::listing(&self.hidden.edited)
            );
            notices::add(&self.repo, message)?;
        }
        Ok(())
    }

    /// The files that can be written through a protected link.
    fn targets_of_links(&self, protected: &Globs) -> BTreeSet<RepoPath> {
        let mut targets = BTreeSet::new();
        for path in self.tracked.links().chain(self.ledger.users_files().keys()) {
            if protected.matches(path)
                && self.repo.path(path).is_symlink()
                && let Ok(target) = dunce::canonicalize(self.repo.path(path))
            {
                let entry = Untracked {
                    path: RepoPath::relative(self.repo.root(), &target),
                    is_folder: target.is_dir(),
                    is_ignored: true,
                };
                let inside = files_in(&self.repo, &entry, super::LARGEST_COPIED_FOLDER);
                targets.extend(inside.unwrap_or_default());
            }
        }
        targets
    }

    /// Stores the tracked files, and every new file that is not the user's and leaks no secret.
    pub fn snapshot_attempt(&mut self) -> Result<TreeId> {
        let before = self.tree().clone();
        self.access
            .leaks
            .read_env_files_again(&self.repo, &self.ledger, &before)?;
        let leaking = RefCell::new(Vec::new());
        let admit = |path: &RepoPath| {
            if !self.ledger.admits(&self.repo, path) {
                return false;
            }
            let Some(leak) = self
                .access
                .leaks
                .in_new_file(&self.repo, &self.ledger, &before, path)
            else {
                return true;
            };
            if !self.ledger.was_left_behind(&self.repo, path) {
                leaking.borrow_mut().push(format!("`{path}` {leak}"));
            }
            false
        };
        self.untracked = self.tracked.snapshot(&self.excluded, &admit)?;
        for leak in leaking.into_inner() {
            notices::add(&self.repo, format!("{leak}, so it is not committed"))?;
        }
        Ok(self.tree().clone())
    }

    /// Takes a snapshot of what a call left, and undoes what no call may do. Returns the rules that
    /// it broke that way. `tree()` is the attempt afterwards.
    pub fn collect_attempt(&mut self, protected: &Globs) -> Result<Vec<Reason>> {
        let before = self.tree().clone();
        let mut violations = self.restore_users_files(protected)?;
        self.snapshot_attempt()?;
        violations.extend(self.take_back_leaks(&before)?);
        violations.extend(self.displace_new_protected_files(protected)?);
        violations.extend(self.undo_submodule_edits()?);

        // A rollback would stop git from ignoring what only this attempt ignores.
        let changes = self.repo.diff(&before, self.tree()).changes()?;
        if changes.iter().any(|it| it.path.file_name() == ".gitignore") {
            self.keep_out_agents_files()?;
        }
        Ok(violations)
    }

    /// Even an attempt that is rolled back is committed, so such an edit cannot stay in it.
    fn take_back_leaks(&mut self, before: &TreeId) -> Result<Vec<Reason>> {
        let (mut leaking, mut violations) = (Vec::new(), Vec::new());
        for change in self.repo.diff(before, self.tree()).changes()? {
            let path = &change.path;
            if !change.is_addition()
                && let Some(leak) = self.access.leaks.in_file(&self.repo, before, path)
            {
                let message = format!("`{path}` {leak}; read it from the environment instead");
                violations.push(Reason::new(Kind::Secret, message).with_path(path));
                leaking.push(change);
            }
        }
        self.take_back(&leaking)?;
        Ok(violations)
    }

    /// Puts back what was removed, and what is protected and was edited. Other edits stay.
    fn restore_users_files(&mut self, protected: &Globs) -> Result<Vec<Reason>> {
        let (mut to_restore, mut violations) = (Vec::new(), Vec::new());
        for path in self.ledger.changed_files(&self.repo) {
            let is_protected = self.ledger.is_protected(&path, protected);
            if is_protected {
                violations.push(self.trespass_on(&path));
            }
            let has_backup = self.ledger.users_files()[&path].has_backup(&self.repo);
            if is_protected || !has_backup || !files::exists(&self.repo.path(&path)) {
                to_restore.push(path);
            } else {
                self.ledger.users_files()[&path].note_edit(&self.repo, &path)?;
            }
        }
        self.restore(to_restore)?;
        Ok(violations)
    }

    /// Whatever is in the way of the user's versions is displaced.
    pub(super) fn restore(&mut self, paths: Vec<RepoPath>) -> Result<()> {
        let has_backup = |path: &RepoPath| self.ledger.users_files()[path].has_backup(&self.repo);
        let (restorable, beyond_repair): (Vec<_>, Vec<_>) = paths.into_iter().partition(has_backup);
        if !restorable.is_empty() {
            let message = format!(
                "put back your {}, changed or removed outside git",
                text::listing(&restorable)
            );
            notices::add(&self.repo, message)?;
        }
        for path in &restorable {
            self.ledger.users_files()[path].restore(&self.repo, path)?;
        }
        if !beyond_repair.is_empty() {
            let message = format!(
                "your untracked {} changed, and we have no copy to put back",
                text::listing(&beyond_repair)
            );
            notices::add(&self.repo, message)?;
        }
        for path in &beyond_repair {
            self.ledger.accept_change(&self.repo, path);
        }
        Ok(())
    }

    fn displace_new_protected_files(&mut self, protected: &Globs) -> Result<Vec<Reason>> {
        let mut violations = Vec::new();
        for path in self.ledger.agents_files(&self.repo, &self.untracked) {
            let is_protected = protected.matches(&path) || protected.matches_contents_of(&path);
            if is_protected && !self.ledger.was_left_behind(&self.repo, &path) {
                let subject = format!("the new `{path}` is protected, and");
                displace_with_notice(&self.repo, &path, &subject)?;
                self.untracked.retain(|entry| entry.path != path);
                violations.push(self.trespass_on(&path));
            }
        }
        Ok(violations)
    }

    fn undo_submodule_edits(&mut self) -> Result<Vec<Reason>> {
        let mut violations = Vec::new();
        for path in self.tracked.submodule_edits() {
            if !self.ledger.is_users_submodule_edit(&path) {
                self.tracked.undo_submodule_edit(&path)?;
                let message = format!(
                    "`{path}` is inside a submodule, where an edit cannot be committed with the \
                     rest; work around it here"
                );
                violations.push(Reason::new(Kind::Submodule, message).with_path(&path));
            }
        }
        Ok(violations)
    }

    fn trespass_on(&self, path: &RepoPath) -> Reason {
        let why = if self.has_hidden_edit(path) {
            "has edits that the user hides from git"
        } else {
            "is protected, though git does not track it"
        };
        Reason::new(Kind::Protect, format!("`{path}` {why}; leave it alone")).with_path(path)
    }
}
