//! The places for scratch checkouts. Between two uses, a slot holds only built dependencies.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::places;
use crate::cargo::{Workspace, keep_only_dependencies};
use crate::git::Repo;
use crate::util::files;
use crate::util::lock::Lock;

/// A folder that is ours alone until this is dropped. The checkout in it goes then.
pub struct Slot {
    folder: PathBuf,
    /// The workspace in the checkout, if its dependencies are to be kept.
    workspace: Option<Workspace>,
    _lock: Lock,
}

impl Slot {
    /// Takes the first slot that is not in use, so that the same dependencies serve each time.
    pub fn take(repo: &Repo) -> Result<Slot> {
        let parent = places::scratch_folder(repo);
        let mut number = 0;
        loop {
            if let Some(slot) = Slot::try_take(parent.join(number.to_string()))? {
                // A process that was killed leaves its checkout.
                files::remove(&slot.room_for_checkout())?;
                return Ok(slot);
            }
            number += 1;
        }
    }

    fn try_take(folder: PathBuf) -> Result<Option<Slot>> {
        let lock = Lock::acquire(&folder.with_extension("lock"), Duration::ZERO)?;
        Ok(lock.map(|lock| Slot {
            folder,
            workspace: None,
            _lock: lock,
        }))
    }

    pub fn room_for_checkout(&self) -> PathBuf {
        self.folder.join("in")
    }

    fn dependencies(&self) -> PathBuf {
        self.folder.join("dependencies")
    }

    /// Starts the workspace's target folder off with the dependencies, and keeps them afterwards.
    pub fn lend_dependencies(&mut self, workspace: &Workspace) -> Result<()> {
        if files::exists(workspace.target_folder()) {
            return Ok(());
        }
        if self.dependencies().is_dir() {
            files::relocate(&self.dependencies(), workspace.target_folder())?;
        }
        self.workspace = Some(workspace.clone());
        Ok(())
    }

    fn clear(&self) -> Result<()> {
        if let Some(workspace) = &self.workspace {
            let lock_file = workspace.directory().join("Cargo.lock");
            if keep_only_dependencies(workspace.target_folder(), &lock_file).unwrap_or(false) {
                files::relocate(workspace.target_folder(), &self.dependencies()).ok();
            }
        }
        if self.dependencies().exists() {
            files::remove(&self.room_for_checkout())
        } else {
            files::remove(&self.folder)
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // The next user of the slot removes whatever is left.
        self.clear().ok();
    }
}

/// The slots that hold something, and that nobody is using.
pub fn idle(repo: &Repo) -> Vec<PathBuf> {
    let mut slots = files::children(&places::scratch_folder(repo));
    slots.retain(|slot| slot.is_dir() && !Lock::is_held(&slot.with_extension("lock")));
    slots
}

/// Does nothing if the slot has been taken meanwhile.
pub fn empty(folder: &Path) -> Result<()> {
    match Slot::try_take(folder.to_owned())? {
        Some(_slot) => files::remove(folder),
        None => Ok(()),
    }
}
