//! Replaces files of the work tree, one rename each. Nothing that we do not know is overwritten.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::displaced::displace;
use super::notices;
use crate::git::Repo;
use crate::model::change::{Change, Entry};
use crate::model::path::RepoPath;
use crate::util::files;
use crate::util::permissions::{self, Opened, insist};
use crate::util::stamp::Stamp;

pub struct Switch<'a> {
    repo: &'a Repo,
    /// The folder in which the new versions wait.
    staging: PathBuf,
}

impl<'a> Switch<'a> {
    /// Writes all new versions first, so that a full disk stops us before any file has changed.
    pub fn prepare(repo: &'a Repo, changes: &[Change]) -> Result<Switch<'a>> {
        let staging = repo.checkout_store().join("staging");
        files::remove(&staging)?;
        let mut new_versions = Vec::new();
        for Change { path, after, .. } in changes {
            let file = after.clone().filter(|entry| !entry.is_submodule());
            new_versions.extend(file.map(|entry| (path.clone(), entry)));
        }
        repo.checkout().write_files(&new_versions, &staging)?;
        Ok(Switch { repo, staging })
    }

    /// Removes the old version. `known` is how it looked when it was last hashed.
    pub fn remove(&self, change: &Change, known: Option<Stamp>) -> Result<()> {
        let full = self.repo.path(&change.path);
        if files::exists(&full)
            && !is_real_folder(&full)
            && obstacle_above(self.repo, &change.path).is_none()
        {
            if self.holds_old_version(change, known) {
                files::remove(&full)?;
            } else {
                let place = displace(self.repo, &change.path)?;
                say_where(self.repo, &change.path, place)?;
            }
        }
        // The user's shell stands in our working directory, so that folder stays.
        let working_directory = std::env::current_dir().unwrap_or_default();
        for folder in change.path.ancestors().map(|it| self.repo.path(&it)) {
            if folder != working_directory {
                // This fails on a folder that still holds something.
                insist(&[&folder], || fs::remove_dir(&folder)).ok();
            }
        }
        Ok(())
    }

    /// Puts the new version in place, with the old one's `mode` if that was unusual.
    pub fn install(&self, change: &Change, known: Option<Stamp>, mode: Option<u32>) -> Result<()> {
        let (new, full) = (
            change.path.under(&self.staging),
            self.repo.path(&change.path),
        );
        if let Some(mode) = mode {
            permissions::inherit_mode(&new, mode)?;
        }
        // A switch that was cut short may have come this far already.
        let is_expendable =
            || files::are_identical(&new, &full) || self.holds_old_version(change, known);
        put_in_place(self.repo, &new, &change.path, is_expendable)
    }

    /// A person may have saved the file since the last snapshot.
    fn holds_old_version(&self, change: &Change, known: Option<Stamp>) -> bool {
        let full = self.repo.path(&change.path);
        let Some(old) = change.before.as_ref().and_then(Entry::blob) else {
            return false;
        };
        let _opened = Opened::new(&full);
        let stamp = Stamp::read(&full);
        if stamp == known {
            return true;
        }
        let checkout = self.repo.checkout();
        let found = if full.is_symlink() {
            checkout.store_link(&change.path)
        } else {
            checkout.store_file(&change.path)
        };
        found.is_ok_and(|blob| blob == *old) && Stamp::read(&full) == stamp
    }
}

impl Drop for Switch<'_> {
    fn drop(&mut self) {
        // The next switch removes whatever is left.
        files::remove(&self.staging).ok();
    }
}

/// Moves `new` to `path`, and displaces what is in the way. The file at `path` is overwritten instead
/// if it `is_expendable`.
pub fn put_in_place(
    repo: &Repo,
    new: &Path,
    path: &RepoPath,
    is_expendable: impl Fn() -> bool,
) -> Result<()> {
    let full = repo.path(path);
    let in_the_way = match obstacle_above(repo, path) {
        Some(obstacle) => obstacle,
        None if files::exists(&full) && !is_expendable() => path.clone(),
        None => return files::relocate(new, &full),
    };
    // A save between these two moves would be lost, so the notice waits until both are done.
    let place = displace(repo, &in_the_way)?;
    let moved = files::relocate(new, &full);
    say_where(repo, &in_the_way, place)?;
    moved
}

fn say_where(repo: &Repo, displaced: &RepoPath, place: Option<PathBuf>) -> Result<()> {
    let Some(place) = place else {
        return Ok(());
    };
    let message = format!(
        "`{displaced}` had to make room, and was not saved in any commit; it is now at {}",
        place.display()
    );
    notices::add(repo, message)
}

/// A file or link where one of the path's folders has to be.
fn obstacle_above(repo: &Repo, path: &RepoPath) -> Option<RepoPath> {
    let is_obstacle = |folder: &RepoPath| {
        let found = repo.path(folder).symlink_metadata();
        found.is_ok_and(|metadata| !metadata.is_dir())
    };
    path.parent().ancestors().filter(is_obstacle).last()
}

/// A link to a folder does not count.
fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata()
        .is_ok_and(|metadata| metadata.is_dir())
}
