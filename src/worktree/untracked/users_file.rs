//! One of the user's files that no snapshot holds, and our backup of it.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::Repo;
use crate::model::path::RepoPath;
use crate::util::files;
use crate::util::stamp::Stamp;

/// A run of an earlier release may have stored this, so the names in the JSON must stay.
#[derive(Serialize, Deserialize)]
pub struct UsersFile {
    /// Without a stamp, the file is compared with its backup.
    stamp: Option<Stamp>,
    /// The backup is a file that is named by this number.
    #[serde(rename = "copy")]
    backup: Option<usize>,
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
        self.is_ignored || self.is_linked
    }

    /// Returns whether that worked.
    pub fn back_up_by_copy(&mut self, repo: &Repo, path: &RepoPath, number: usize) -> bool {
        let backup = folder(repo).join(number.to_string());
        self.stamp = self.stamp.filter(|it| it.is_reliable_at(SystemTime::now()));
        if files::copy(&repo.path(path), &backup).is_ok() {
            self.backup = Some(number);
        } else {
            files::remove(&backup).ok();
            self.accept_change(repo, path);
        }
        self.backup.is_some()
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
    pub fn backup_file(&self, repo: &Repo) -> Option<PathBuf> {
        let backup = folder(repo).join(self.backup?.to_string());
        let stamp = Stamp::read(&backup)?;
        (!self.is_linked || self.looks_like(stamp)).then_some(backup)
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
        self.backup_file(repo)
            .is_some_and(|backup| !files::are_identical(&backup, &repo.path(path)))
    }

    /// Stops reporting a change that cannot be undone.
    pub fn accept_change(&mut self, repo: &Repo, path: &RepoPath) {
        self.stamp = Stamp::read(&repo.path(path));
        self.is_linked &= self.stamp.is_some();
        self.backup = self.backup.filter(|_| self.is_linked);
    }

    /// The file appears in one step, since half of it would pass for an edit after a crash.
    pub fn restore(&self, repo: &Repo, path: &RepoPath) -> Result<()> {
        match self.backup_file(repo) {
            Some(backup) if self.is_linked => {
                files::create_parent(&repo.path(path))?;
                Ok(fs_err::hard_link(backup, repo.path(path))?)
            }
            Some(backup) => files::replace_with_copy(&backup, &repo.path(path)),
            None => Ok(()),
        }
    }
}
