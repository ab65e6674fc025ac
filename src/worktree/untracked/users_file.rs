//! One of the user's files that no snapshot holds, and our backup of it.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::pack::{LARGEST_PACKED_FILE, Pack, Packed};
use crate::git::Repo;
use crate::model::path::RepoPath;
use crate::util::stamp::Stamp;
use crate::util::{files, permissions};
use crate::worktree::switch::put_in_place;

/// A run of an earlier release may have stored this, so the names in the JSON must stay.
#[derive(Serialize, Deserialize)]
pub struct UsersFile {
    /// Without a stamp, the file is compared with its backup.
    stamp: Option<Stamp>,
    /// The backup is a file that is named by this number.
    #[serde(rename = "copy")]
    backup: Option<usize>,
    /// That file is made only when it is needed, from this part of the pack.
    #[serde(default)]
    packed: Option<Packed>,
    /// The backup is a hard link. That takes no room, and outlasts a removal but not an edit.
    #[serde(default)]
    is_linked: bool,
    #[serde(default)]
    is_ignored: bool,
    #[serde(default)]
    size: u64,
}

fn folder(repo: &Repo) -> PathBuf {
    repo.checkout_store().join("copies")
}

pub(super) fn pack_file(repo: &Repo) -> PathBuf {
    folder(repo).join("pack")
}

pub fn has_backups(repo: &Repo) -> bool {
    folder(repo).exists()
}

pub fn remove_backups(repo: &Repo) -> Result<()> {
    files::remove_in_one_step(&folder(repo), &folder(repo).with_extension("trash"))
}

impl UsersFile {
    /// It has no backup yet. Returns `None` if the file is gone.
    pub fn note(repo: &Repo, path: &RepoPath, is_ignored: bool) -> Option<UsersFile> {
        let stamp = Stamp::read(&repo.path(path))?;
        Some(UsersFile {
            stamp: Some(stamp),
            backup: None,
            packed: None,
            is_linked: false,
            is_ignored,
            size: stamp.size,
        })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Whether its content belongs in no commit, under any name.
    pub fn is_private(&self) -> bool {
        let is_for_owner_only = self.packed.is_some_and(|it| it.mode & 0o077 == 0);
        self.is_ignored || self.is_linked || is_for_owner_only
    }

    /// Returns whether the file could be read.
    pub(super) fn back_up_by_copy(
        &mut self,
        repo: &Repo,
        path: &RepoPath,
        number: usize,
        pack: &mut Pack,
    ) -> Result<bool> {
        let (file, began) = (repo.path(path), SystemTime::now());
        if self.size <= LARGEST_PACKED_FILE {
            self.packed = pack.add(&file)?;
        }
        if self.packed.is_none() {
            let backup = folder(repo).join(number.to_string());
            if files::copy(&file, &backup).is_err() {
                files::remove(&backup)?;
                return Ok(false);
            }
        }
        self.backup = Some(number);
        self.stamp = self.stamp.filter(|stamp| stamp.is_reliable_at(began));
        Ok(true)
    }

    pub fn back_up_by_link(&mut self, repo: &Repo, path: &RepoPath, number: usize) {
        let backup = folder(repo).join(number.to_string());
        if files::create_parent(&backup).is_ok()
            && std::fs::hard_link(repo.path(path), backup).is_ok()
        {
            self.backup = Some(number);
            self.is_linked = true;
        }
    }

    /// The file that has it as the user left it, if we still have one.
    pub fn backup_file(&self, repo: &Repo) -> Result<Option<PathBuf>> {
        if let (Some(number), Some(packed)) = (self.backup, self.packed)
            && let Some(content) = packed.read(&pack_file(repo))
        {
            let place = repo.guests_folder().unwrap_or_else(|| folder(repo));
            let backup = place.join(number.to_string());
            files::write(&backup, content)?;
            permissions::set_mode(&backup, packed.mode)?;
            return Ok(Some(backup));
        }
        Ok(self.unpacked_backup(repo))
    }

    pub fn has_backup(&self, repo: &Repo) -> bool {
        (self.packed.is_some() && pack_file(repo).exists()) || self.unpacked_backup(repo).is_some()
    }

    fn unpacked_backup(&self, repo: &Repo) -> Option<PathBuf> {
        let backup = folder(repo).join(self.backup?.to_string());
        let stamp = Stamp::read(&backup)?;
        (!self.is_linked || self.looks_like(stamp)).then_some(backup)
    }

    /// What the user left in it, or failing that what it holds now.
    pub fn original_content(&self, repo: &Repo, path: &RepoPath) -> Option<Vec<u8>> {
        let backup = match self.packed {
            Some(packed) => packed.read(&pack_file(repo)),
            None => self
                .unpacked_backup(repo)
                .and_then(|it| std::fs::read(it).ok()),
        };
        backup.or_else(|| std::fs::read(repo.path(path)).ok())
    }

    /// Each new link sets the change time, so that cannot count.
    fn looks_like(&self, now: Stamp) -> bool {
        self.stamp
            .is_some_and(|noted| (noted.size, noted.modified) == (now.size, now.modified))
    }

    pub fn has_changed(&self, repo: &Repo, path: &RepoPath) -> bool {
        let now = Stamp::read(&repo.path(path));
        if self.is_linked {
            return !now.is_some_and(|now| self.looks_like(now));
        }
        if now.is_some() && now == self.stamp {
            return false;
        }
        if self.backup.is_none() {
            return now != self.stamp;
        }
        let file = repo.path(path);
        let Some(packed) = self.packed else {
            let backup = self.unpacked_backup(repo);
            return backup.is_some_and(|backup| !files::are_identical(&backup, &file));
        };
        packed.read(&pack_file(repo)).is_some_and(|original| {
            let has_same_form = file.symlink_metadata().is_ok_and(|now| {
                now.is_file() && now.len() == self.size && permissions::mode_of(&now) == packed.mode
            });
            !has_same_form || std::fs::read(&file).ok() != Some(original)
        })
    }

    /// Stops reporting a change that cannot be undone.
    pub fn accept_change(&mut self, repo: &Repo, path: &RepoPath) {
        self.stamp = Stamp::read(&repo.path(path));
        self.is_linked &= self.stamp.is_some();
        self.backup = self.backup.filter(|_| self.is_linked);
    }

    fn latest_file(&self, repo: &Repo) -> Option<PathBuf> {
        Some(folder(repo).join(format!("{}.latest", self.backup?)))
    }

    /// The edit may be the user's, so that is the version to put back if the file is removed.
    pub fn note_edit(&self, repo: &Repo, path: &RepoPath) -> Result<()> {
        let (Some(latest), true) = (self.latest_file(repo), repo.path(path).is_file()) else {
            return Ok(());
        };
        if !files::are_identical(&latest, &repo.path(path)) {
            let partial = latest.with_extension("partial");
            files::remove(&partial)?;
            if files::copy_unless_gone(&repo.path(path), &partial)? {
                files::relocate(&partial, &latest)?;
            }
        }
        Ok(())
    }

    /// The file appears in one step, since half of it would pass for an edit after a crash.
    pub fn restore(&self, repo: &Repo, path: &RepoPath) -> Result<()> {
        let new = folder(repo).join(files::PARTIAL);
        files::remove(&new)?;
        if let Some(latest) = self.latest_file(repo).filter(|it| files::exists(it)) {
            files::copy(&latest, &new)?;
        } else {
            match self.backup_file(repo)? {
                Some(backup) if self.is_linked => fs_err::hard_link(backup, &new)?,
                Some(backup) => files::copy(&backup, &new)?,
                None => return Ok(()),
            }
        }
        // No commit has the version that is there now.
        let is_expendable = || false;
        put_in_place(repo, &new, path, is_expendable)
    }
}
