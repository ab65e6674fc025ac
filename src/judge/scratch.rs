//! Checkouts outside the repository, each with its own target folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

use super::Rig;
use crate::cargo::{Isolation, Workspace};
use crate::change::Id;
use crate::git::{Checkout, Repo};
use crate::untracked::{self, Untracked};
use crate::{files, paths};

pub const MOST_COPIED_FROM_A_FOLDER: usize = 1_000;

/// Removes its checkout when it is dropped.
pub struct Scratch {
    _folder: tempfile::TempDir,
    _lock: Option<File>,
}

/// Our folder for the checkouts that serve this repository.
pub fn home(repo: &Repo) -> PathBuf {
    let usable =
        |cache: &PathBuf| !cache.starts_with(repo.root()) && fs::create_dir_all(cache).is_ok();
    let cache = dirs::cache_dir()
        .map(|cache| cache.join("cargo-ralph"))
        .filter(usable);
    cache
        .unwrap_or_else(|| std::env::temp_dir().join("cargo-ralph"))
        .join(paths::tag(repo.root()))
}

/// A place under `folder` for a checkout, from which `../sibling` path dependencies still resolve.
pub fn place(folder: &Path, root: &Path, outward_reach: usize) -> Result<PathBuf> {
    let mut levels: Vec<_> = root.ancestors().take(outward_reach).collect();
    let mut place = if levels.is_empty() {
        folder.join("checkout")
    } else {
        folder.to_owned()
    };
    while let Some(level) = levels.pop() {
        fs::create_dir_all(&place)?;
        for sibling in fs::read_dir(level.parent().unwrap_or(level))?
            .flatten()
            .filter(|sibling| sibling.path() != level && sibling.path().is_dir())
        {
            files::link(&sibling.path(), &place.join(sibling.file_name())).ok();
        }
        place.push(level.file_name().unwrap_or_default());
    }
    Ok(place)
}

/// The user's untracked files, Cargo.lock among them if git does not track it.
pub fn untracked_files(rig: &Rig) -> Vec<String> {
    let all = rig
        .checkout
        .loose
        .iter()
        .filter_map(|loose| untracked::list(&rig.checkout.repo, loose, MOST_COPIED_FROM_A_FOLDER))
        .flatten();
    let users = all.filter(|path| {
        rig.untracked
            .as_ref()
            .is_none_or(|untracked| untracked.is_users(path))
    });
    users
        .chain([paths::join(&rig.workspace.folder, "Cargo.lock")])
        .collect()
}

pub fn copy_missing<'a>(
    from: &Repo,
    to: &Repo,
    paths: impl Iterator<Item = &'a String>,
) -> Result<()> {
    let mut missing =
        paths.filter(|path| files::exists(&from.path(path)) && !files::exists(&to.path(path)));
    missing.try_for_each(|path| files::copy(&from.path(path), &to.path(path)))
}

impl Scratch {
    /// A checkout of `tree` with the user's untracked files, as a fresh clone would be.
    pub fn of(source: &Rig, tree: &Id) -> Result<(Scratch, Rig)> {
        let lender = source.repo();
        let parent = home(&lender).join("scratch");
        fs::create_dir_all(&parent)?;
        // What a killed process left.
        for old in fs::read_dir(&parent)?
            .flatten()
            .map(|old| old.path())
            .filter(|old| old.join("lock").exists() && !files::is_locked(&old.join("lock")))
        {
            files::remove(&old).ok();
        }
        let folder = tempfile::Builder::new().prefix("s").tempdir_in(&parent)?;
        let lock = files::lock(&folder.path().join("locking"), Duration::ZERO)?;
        fs::rename(folder.path().join("locking"), folder.path().join("lock"))?;

        let repo = Rc::new(lender.throwaway(
            &place(
                &folder.path().join("in"),
                lender.root(),
                source.workspace.outward_reach(),
            )?,
            &lender.head()?.commit,
        )?);
        let mut checkout = Checkout::open(repo.clone(), &repo.empty_tree()?)?;
        checkout.lender = Some(lender.root().into());
        checkout.switch(tree)?;
        checkout.sync_index(tree)?;
        copy_missing(
            &lender,
            &repo,
            untracked_files(source)
                .iter()
                .filter(|path| !path.starts_with("target/")),
        )?;
        let manifest = repo.path(&source.workspace.folder).join("Cargo.toml");
        let workspace =
            Workspace::load(repo.root(), repo.launcher(), &manifest, Isolation::Inside)?;
        let mut rig = Rig::new(checkout, Rc::new(workspace), Isolation::Inside);
        rig.checkout.snapshot(&|_| false)?;
        rig.untracked = Some(Untracked::survey(
            &rig.checkout,
            &paths::Globs::new([]),
            Untracked::default(),
        )?);
        Ok((
            Scratch {
                _folder: folder,
                _lock: lock,
            },
            rig,
        ))
    }
}
