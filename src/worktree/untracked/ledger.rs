//! The ledger says which untracked files of a checkout are the user's, and which a run left behind.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::listing::files_in;
use super::pack::Pack;
use super::users_file::{self, UsersFile};
use crate::git::Repo;
use crate::model::globs::Globs;
use crate::model::path::RepoPath;
use crate::util::stamp::{FileTime, Stamp, file_time};
use crate::util::{files, text};
use crate::worktree::scan::Untracked;
use crate::worktree::{displaced, notices};

// None of these limits applies to what `protect` matches.
const LARGEST_WATCHED_FOLDER: usize = 1_000;
const LARGEST_BACKUP: u64 = 8 << 20;
const ALL_BACKUPS: u64 = 64 << 20;

/// A run of an earlier release may have stored this, so the names in the JSON must stay.
#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    #[serde(rename = "files")]
    users_files: BTreeMap<RepoPath, UsersFile>,
    /// The user's nested repositories and large ignored folders, which we do not look into.
    #[serde(rename = "folders")]
    users_folders: BTreeSet<RepoPath>,
    /// What the run left outside git. Each stamp's `changed` is the time at which we noted it.
    #[serde(rename = "leftovers")]
    left_behind: BTreeMap<RepoPath, Stamp>,
    /// The part of `left_behind` that git may have stopped ignoring. It stays out of snapshots
    /// until it is written again.
    #[serde(rename = "held_back")]
    kept_out: BTreeSet<RepoPath>,
    /// Files that count as protected though `protect` does not name them.
    #[serde(default)]
    also_protected: BTreeSet<RepoPath>,
    /// The edits inside submodules that the user had made.
    submodule_edits: BTreeSet<RepoPath>,
    /// What earlier runs left behind. It is guarded like the user's, but kept out of the proof.
    #[serde(default)]
    inherited: BTreeMap<RepoPath, Stamp>,
    /// When the run began. Anything newer in `users_folders` may be an agent's.
    #[serde(default)]
    began: Option<FileTime>,
}

fn ledger_file(repo: &Repo) -> PathBuf {
    repo.checkout_store().join("untracked.json")
}

impl Ledger {
    /// What the last run in this checkout knew.
    pub fn load(repo: &Repo) -> Ledger {
        files::read_json(&ledger_file(repo)).unwrap_or_default()
    }

    /// The ledger with which a new run begins.
    pub fn for_next_run(mut self, repo: &Repo) -> Ledger {
        self.inherited.append(&mut self.left_behind);
        self.inherited
            .retain(|path, _| files::exists(&repo.path(path)));
        Ledger {
            inherited: self.inherited,
            ..Ledger::default()
        }
    }

    fn save(&self, repo: &Repo) -> Result<()> {
        files::write_json(&ledger_file(repo), self)
    }

    /// Takes all that is untracked now as the user's, except what a run left behind.
    pub fn take_stock(&mut self, repo: &Repo, untracked: &[Untracked], protected: &Globs) {
        self.users_files.clear();
        self.users_folders.clear();
        self.began.get_or_insert(file_time(SystemTime::now()));
        for entry in untracked {
            if self.was_left_behind(repo, &entry.path) {
                continue;
            }
            let limit = if entry.is_folder && protected.matches_contents_of(&entry.path) {
                usize::MAX
            } else {
                LARGEST_WATCHED_FOLDER
            };
            let Some(inside) = files_in(repo, entry, limit) else {
                self.users_folders.insert(entry.path.clone());
                continue;
            };
            for path in inside {
                if !self.was_left_behind(repo, &path)
                    && let Some(file) = UsersFile::note(repo, &path, entry.is_ignored)
                {
                    self.users_files.insert(path, file);
                }
            }
        }
    }

    pub fn note_submodule_edits(&mut self, edits: Vec<RepoPath>) {
        self.submodule_edits = edits.into_iter().collect();
    }

    /// Guards these files as if `protect` named them, even if git tracks them.
    pub fn protect_too(&mut self, repo: &Repo, paths: BTreeSet<RepoPath>) {
        for path in &paths {
            let file = UsersFile::note(repo, path, true);
            self.users_files
                .extend(file.map(|file| (path.clone(), file)));
        }
        self.also_protected = paths;
    }

    pub fn is_protected(&self, path: &RepoPath, protected: &Globs) -> bool {
        protected.matches(path) || self.also_protected.contains(path)
    }

    /// Backs up the user's files, and returns what is too large to copy.
    pub fn back_up(&mut self, repo: &Repo, protected: &Globs) -> Result<Vec<RepoPath>> {
        // No stored ledger may point at the new backups before they are whole.
        self.save(repo)?;

        // The room goes first to protected files, and then to those near the root.
        let mut order = Vec::new();
        for path in self.users_files.keys() {
            let is_protected = self.is_protected(path, protected);
            order.push((
                !is_protected,
                path.as_str().matches('/').count(),
                path.clone(),
            ));
        }
        order.sort();
        let mut too_large = Vec::from_iter(self.users_folders.iter().cloned());
        let mut room = ALL_BACKUPS;
        let mut pack = Pack::begin(&users_file::pack_file(repo))?;
        for (number, (has_limits, _, path)) in order.into_iter().enumerate() {
            let Some(file) = self.users_files.get_mut(&path) else {
                continue;
            };
            let fits = !has_limits || file.size() <= room.min(LARGEST_BACKUP);
            if fits && file.back_up_by_copy(repo, &path, number, &mut pack)? {
                room = room.saturating_sub(file.size());
            } else {
                file.back_up_by_link(repo, &path, number);
                too_large.push(path);
            }
        }
        pack.finish(&users_file::pack_file(repo))?;
        self.save(repo)?;
        Ok(too_large)
    }

    /// Backups may hold secrets, so they go when the run stops. The original of a file that has
    /// changed is displaced instead.
    pub fn release_backups(&self, repo: &Repo) -> Result<()> {
        let mut changed = Vec::new();
        if users_file::has_backups(repo) {
            for path in self.changed_files(repo) {
                if let Some(backup) = self.users_files[&path].backup_file(repo)? {
                    displaced::keep(repo, &backup, &path)?;
                    changed.push(path);
                }
            }
        }
        if !changed.is_empty() {
            let message = format!(
                "your untracked {} changed during the run; the original is in {}",
                text::listing(&changed),
                displaced::folder(repo).display()
            );
            notices::add(repo, message)?;
        }
        users_file::remove_backups(repo)
    }

    pub fn users_files(&self) -> &BTreeMap<RepoPath, UsersFile> {
        &self.users_files
    }

    pub fn began(&self) -> Option<FileTime> {
        self.began
    }

    pub fn users_folders(&self) -> impl Iterator<Item = &RepoPath> {
        self.users_folders.iter()
    }

    /// Each of the user's files, with the place that has it as they left it. A file that has
    /// changed and has no backup is left out.
    pub fn originals(&self, repo: &Repo) -> Result<Vec<(RepoPath, PathBuf)>> {
        let mut originals = Vec::new();
        for (path, file) in &self.users_files {
            if !file.has_changed(repo, path) {
                originals.push((path.clone(), repo.path(path)));
            } else if let Some(backup) = file.backup_file(repo)? {
                originals.push((path.clone(), backup));
            }
        }
        originals.retain(|(path, _)| !path.is_outside_repository());
        Ok(originals)
    }

    /// The user's files that were edited or removed.
    pub fn changed_files(&self, repo: &Repo) -> Vec<RepoPath> {
        self.users_files
            .iter()
            .filter(|(path, file)| file.has_changed(repo, path))
            .map(|(path, _)| path.clone())
            .collect()
    }

    /// Stops reporting a change that cannot be undone for lack of a backup.
    pub fn accept_change(&mut self, repo: &Repo, path: &RepoPath) {
        if let Some(file) = self.users_files.get_mut(path) {
            file.accept_change(repo, path);
        }
    }

    pub fn is_users(&self, path: &RepoPath) -> bool {
        self.users_files.contains_key(path)
            || path
                .ancestors()
                .any(|folder| self.users_folders.contains(&folder))
    }

    /// Whether this is the user's, or a folder with something of the user's inside.
    pub fn holds_users_files(&self, path: &RepoPath) -> bool {
        let from = path.lower_bound_of_contents();
        let next_file = self
            .users_files
            .range(from.clone()..)
            .next()
            .map(|(file, _)| file);
        let next_folder = self.users_folders.range(from..).next();
        self.is_users(path)
            || next_file
                .into_iter()
                .chain(next_folder)
                .any(|next| next.is_within(path))
    }

    pub fn is_users_submodule_edit(&self, path: &RepoPath) -> bool {
        self.submodule_edits.contains(path)
    }

    /// The part of `untracked` that is not the user's.
    pub fn agents_files(&self, repo: &Repo, untracked: &[Untracked]) -> Vec<RepoPath> {
        let mut found = Vec::new();
        for entry in untracked.iter().filter(|entry| !self.is_users(&entry.path)) {
            if self.holds_users_files(&entry.path) {
                let inside = files_in(repo, entry, usize::MAX).unwrap_or_default();
                found.extend(inside.into_iter().filter(|path| !self.is_users(path)));
            } else {
                found.push(entry.path.clone());
            }
        }
        found
    }

    /// Whether a new file may become part of an attempt.
    pub fn admits(&self, repo: &Repo, path: &RepoPath) -> bool {
        let is_kept_out = path.ancestors().any(|part| self.kept_out.contains(&part))
            && self.was_left_behind(repo, path);
        !self.is_users(path) && !is_kept_out
    }

    /// Whether a run left this behind, and nobody has written it since.
    pub fn was_left_behind(&self, repo: &Repo, path: &RepoPath) -> bool {
        is_as_noted(&self.left_behind, repo, path)
    }

    /// The same for this run or any earlier one.
    pub fn is_from_a_run(&self, repo: &Repo, path: &RepoPath) -> bool {
        self.was_left_behind(repo, path) || is_as_noted(&self.inherited, repo, path)
    }

    /// Notes the agent's untracked files, so that a later run does not take them for the user's.
    pub fn note_left_behind(&mut self, repo: &Repo, untracked: &[Untracked]) -> Result<()> {
        let mut left_behind = BTreeMap::new();
        for path in self.agents_files(repo, untracked) {
            if let Some(stamp) = Stamp::read(&repo.path(&path)) {
                left_behind.insert(
                    path,
                    Stamp {
                        changed: file_time(SystemTime::now()),
                        ..stamp
                    },
                );
            }
        }
        if left_behind.is_empty() && self.left_behind.is_empty() {
            return Ok(());
        }
        self.left_behind = left_behind;
        self.save(repo)
    }

    /// Like `note_left_behind`, for when .gitignore is about to change under those files.
    pub fn keep_out(&mut self, repo: &Repo, untracked: &[Untracked]) -> Result<()> {
        self.kept_out.extend(self.agents_files(repo, untracked));
        self.note_left_behind(repo, untracked)
    }

    /// Undoes `keep_out` for what git ignores, so that a later attempt can choose to add it.
    pub fn let_in_ignored(&mut self, untracked: &[Untracked]) {
        for entry in untracked.iter().filter(|entry| entry.is_ignored) {
            self.kept_out.remove(&entry.path);
        }
    }
}

/// Whether the path, or a folder above it, is among the notes and has not been written since.
fn is_as_noted(notes: &BTreeMap<RepoPath, Stamp>, repo: &Repo, path: &RepoPath) -> bool {
    if notes.is_empty() {
        return false;
    }
    for part in path.ancestors() {
        if let Some(noted) = notes.get(&part)
            && let Some(now) = Stamp::read(&repo.path(path))
        {
            let is_untouched = if part == *path {
                now.modified == noted.modified
            } else {
                now.modified <= noted.changed
            };
            if is_untouched {
                return true;
            }
        }
    }
    false
}
