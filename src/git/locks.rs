//! The `.lock` files by which git guards a ref or the index while it writes.
//!
//! Such a file does not say who made it, and git keeps one for as long as an editor is open. So we
//! remove one only if it appeared while a process of ours was at work that is now gone, and no git
//! is left that could have made it.

use std::hash::{BuildHasher, RandomState};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use git2::{ErrorCode, Repository};
use walkdir::WalkDir;

use super::registration;
use super::running::is_git_at_work;
use crate::model::progress::Progress;
use crate::process::check_interrupt;
use crate::util::error::refuse;
use crate::util::files;
use crate::util::lock::Lock;
use crate::util::stamp::{FileTime, Stamp, file_time};

/// An editor that asks git for the status holds the index for less than this.
const PATIENCE: Duration = Duration::from_secs(3);
/// A run has nobody to ask, so it gives a person time to write a commit message.
const PATIENCE_OF_A_RUN: Duration = Duration::from_secs(30 * 60);
/// A library such as libgit2 shows as no git process, but it holds a lock for less than this.
const LONGEST_WRITE: Duration = Duration::from_secs(1);
/// An agent gets a few seconds to end after we have.
const SECONDS_TO_DIE: i64 = 6;
const POLL: Duration = Duration::from_millis(20);

/// Waits a little for git's lock on `file` to go, and refuses if it stays.
pub fn wait_for_lock(file: &Path) -> Result<()> {
    let lock = file.with_added_extension("lock");
    let began = Instant::now();
    while files::exists(&lock) {
        if began.elapsed() > PATIENCE {
            return Err(refuse(
                format!("git is locked by {}", lock.display()),
                "let the git command that is at work end, and try again; if there is none, remove \
                 that file",
            ));
        }
        std::thread::sleep(POLL);
    }
    Ok(())
}

/// Does a write of libgit2's to `file` once git's lock on it is free. Someone else may be quicker
/// to take the lock, and then the wait begins again.
pub fn when_free<T>(
    file: &Path,
    mut write: impl FnMut() -> Result<T, git2::Error>,
) -> Result<Result<T, git2::Error>> {
    let began = Instant::now();
    loop {
        wait_for_lock(file)?;
        match write() {
            Err(error) if error.code() == ErrorCode::Locked && began.elapsed() < PATIENCE => {
                std::thread::sleep(POLL);
            }
            written => return Ok(written),
        }
    }
}

/// Shows that a command may be holding locks. Its file outlives it only if it is killed. The file's
/// name says when it began, and the file's time when it was last alive.
pub struct AtWork {
    file: PathBuf,
    _lock: Option<Lock>,
    /// Dropping this ends the thread that sets the time.
    _alive: Sender<()>,
}

impl Drop for AtWork {
    fn drop(&mut self) {
        files::remove(&self.file).ok();
    }
}

/// The seconds in which a killed command, or a child of it, could have made a lock.
fn lifetime(command: &Path) -> Option<RangeInclusive<FileTime>> {
    let began: u64 = command.file_stem()?.to_str()?.parse().ok()?;
    let (last_alive, _) = Stamp::read(command)?.modified;
    Some((began as i64, 0)..=(last_alive + SECONDS_TO_DIE, 0))
}

pub struct Locks<'a> {
    pub(super) git: &'a Repository,
    pub(super) root: &'a Path,
}

impl Locks<'_> {
    fn folder_of_commands(&self) -> PathBuf {
        self.git.commondir().join("ralph/at-work")
    }

    /// This never fails, since `prune` has to work on a full disk.
    pub fn begin_work(&self) -> AtWork {
        // File times lag the clock a little.
        let (began, _) = file_time(SystemTime::now() - POLL);
        let random = RandomState::new().hash_one(std::process::id());
        let file = self
            .folder_of_commands()
            .join(format!("{began}.{random:x}"));
        let (alive, ended) = mpsc::channel();
        let clock = file.clone();
        std::thread::spawn(move || {
            while ended.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                files::touch(&clock);
            }
        });
        AtWork {
            _lock: Lock::acquire(&file, PATIENCE).unwrap_or_default(),
            _alive: alive,
            file,
        }
    }

    /// Removes the locks that a killed command or its children have left.
    pub fn clear_after_kills(&self) -> Result<()> {
        for command in files::children(&self.folder_of_commands()) {
            if let Some(lifetime) = lifetime(&command)
                && !Lock::is_held(&command)
            {
                let mut locks = self.all();
                locks.retain(|lock| {
                    Stamp::read(lock).is_some_and(|it| lifetime.contains(&it.changed))
                });
                locks.retain(|lock| !self.remove_if_abandoned(lock, *lifetime.start()));
                if locks.is_empty() {
                    files::remove(&command)?;
                }
            }
        }
        Ok(())
    }

    /// Waits until the checkout and `branch` are free. A lock that appeared after `since` may be
    /// from one of our children, which have all ended.
    pub fn wait_in_run(&self, branch: &str, since: FileTime, progress: &dyn Progress) {
        let locks = [
            self.git.path().join("index.lock"),
            self.git.path().join("HEAD.lock"),
            self.git
                .commondir()
                .join(format!("refs/heads/{branch}.lock")),
        ];
        for lock in locks {
            let began = Instant::now();
            let mut has_said_so = false;
            while !self.remove_if_abandoned(&lock, since) && began.elapsed() < PATIENCE_OF_A_RUN {
                if began.elapsed() > PATIENCE && !has_said_so {
                    progress.warn(&format!("waiting for git to give up {}", lock.display()));
                    has_said_so = true;
                }
                if check_interrupt().is_err() {
                    return;
                }
                std::thread::sleep(POLL * 10);
            }
        }
    }

    /// Refuses while someone holds this checkout's index or HEAD.
    pub(super) fn verify_free(&self) -> Result<()> {
        wait_for_lock(&self.git.path().join("index"))?;
        wait_for_lock(&self.git.path().join("HEAD"))
    }

    fn all(&self) -> Vec<PathBuf> {
        let common = self.git.commondir();
        let walks = [
            WalkDir::new(common).max_depth(1),
            WalkDir::new(common.join("worktrees")).max_depth(2),
            WalkDir::new(common.join("refs")),
        ];
        let entries = walks.into_iter().flatten().flatten();
        entries
            .map(|entry| entry.into_path())
            .filter(|path| path.extension().is_some_and(|it| it == "lock"))
            .collect()
    }

    /// Returns whether the lock is gone.
    fn remove_if_abandoned(&self, lock: &Path, since: FileTime) -> bool {
        let Some(stamp) = Stamp::read(lock) else {
            return true;
        };
        let give_up = Instant::now() + LONGEST_WRITE;
        while stamp.changed > file_time(SystemTime::now() - LONGEST_WRITE)
            && Stamp::read(lock) == Some(stamp)
            && Instant::now() < give_up
        {
            std::thread::sleep(POLL);
        }
        if stamp.changed >= since
            && !is_git_at_work(&self.folders(), stamp.changed)
            && Stamp::read(lock) == Some(stamp)
        {
            std::fs::remove_file(lock).ok();
        }
        !files::exists(lock)
    }

    /// Where a git command that works on this repository has its working directory.
    fn folders(&self) -> Vec<PathBuf> {
        let common = self.git.commondir();
        let mut folders = vec![self.root.to_owned(), common.to_owned()];
        if let Ok(main) = Repository::open(common) {
            folders.extend(main.workdir().map(PathBuf::from));
        }
        let linked = files::children(&common.join("worktrees"));
        folders.extend(linked.iter().filter_map(|it| registration::folder_of(it)));
        folders.iter().flat_map(dunce::canonicalize).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_waits_again_if_the_lock_is_taken_just_before_it() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("index");
        let lock = file.with_added_extension("lock");
        let mut index = git2::Index::open(&file).unwrap();
        let mut is_first_try = true;
        let written = when_free(&file, || {
            if std::mem::take(&mut is_first_try) {
                files::write(&lock, "").unwrap();
            }
            let written = index.write();
            files::remove(&lock).unwrap();
            written
        });
        written.unwrap().unwrap();
        assert!(file.exists());
    }
}
