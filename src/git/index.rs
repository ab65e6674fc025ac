//! The user's index. Snapshots never depend on it; it is kept in step so that `git status` is right.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use git2::{Index, IndexEntry, IndexTime};

use super::refs::outwait_lock;
use super::{Repo, id, mode_bits, oid};
use crate::change::{Change, Entry, Id};
use crate::files::{self, Stamp};
use crate::paths;

pub(super) fn index_entry(path: &str, entry: &Entry) -> Result<IndexEntry> {
    let never = IndexTime::new(0, 0);
    Ok(IndexEntry {
        ctime: never,
        mtime: never,
        dev: 0,
        ino: 0,
        mode: mode_bits(entry.mode) as u32,
        uid: 0,
        gid: 0,
        file_size: 0,
        id: oid(&entry.id)?,
        flags: 0,
        flags_extended: 0,
        path: paths::to_bytes(path),
    })
}

impl Repo {
    fn index_file(&self) -> PathBuf {
        self.git.path().join("index")
    }

    /// `None` for a split or sparse index, which only the git program can read.
    ///
    /// libgit2 consults the index for attributes and line ends, so it then gets HEAD's files in its place.
    pub(super) fn load_index(&self) -> Option<Index> {
        if let Ok(mut index) = self.git.index()
            && index.path().is_some()
            && index.read(false).is_ok()
        {
            return Some(index);
        }
        if let Ok(mut index) = Index::open(&self.index_file()) {
            return self.git.set_index(&mut index).ok().map(|()| index);
        }
        let mut stand_in = Index::new().ok()?;
        self.git
            .head()
            .and_then(|head| stand_in.read_tree(&head.peel_to_tree()?))
            .ok();
        self.git.set_index(&mut stand_in).ok();
        None
    }

    pub(super) fn index_stamp(&self) -> Option<Stamp> {
        Stamp::read(&self.index_file())
    }

    /// What git last saw of each file, where a later edit would be sure to show.
    pub(super) fn index_stamps(&self) -> Vec<(String, Id, Stamp)> {
        let written = self
            .index_file()
            .metadata()
            .and_then(|metadata| metadata.modified());
        let (Some(index), Ok(written)) = (self.load_index(), written) else {
            return Vec::new();
        };
        let time = |time: IndexTime| (time.seconds().into(), time.nanoseconds());
        let stamps = index.iter().map(|entry| {
            let stamp = Stamp {
                size: entry.file_size.into(),
                modified: time(entry.mtime),
                changed: time(entry.ctime),
            };
            (paths::from_bytes(&entry.path), id(entry.id), stamp)
        });
        stamps
            .filter(|(.., stamp)| stamp.settled_by(written))
            .collect()
    }

    pub(super) fn staged_paths(&self) -> Result<Vec<String>> {
        match self.load_index() {
            Some(index) => Ok(index
                .iter()
                .map(|entry| paths::from_bytes(&entry.path))
                .collect()),
            None => Ok(self
                .launcher
                .command("git", &self.root)
                .args(["ls-files", "-z"])
                .read()?
                .stdout
                .split_terminator('\0')
                .map(String::from)
                .collect()),
        }
    }

    pub fn reset_index(&self, tree: &Id) -> Result<()> {
        outwait_lock(self.index_file());
        let Some(mut index) = self.load_index() else {
            return self.run_git(&["read-tree", "--reset", &tree.0]);
        };
        index.read_tree(&self.tree(tree)?)?;
        Ok(index.write()?)
    }

    /// Stages the changes that lead to `tree`, and leaves whatever else is staged.
    pub fn stage(&self, changes: &[Change], tree: &Id) -> Result<()> {
        outwait_lock(self.index_file());
        let Some(mut index) = self.load_index() else {
            return self.reset_index(tree);
        };
        for change in changes {
            match &change.after {
                Some(entry) => index.add(&index_entry(&change.path, entry)?)?,
                None => index.remove_path(&paths::native(&change.path))?,
            }
        }
        Ok(index.write()?)
    }

    pub fn save_index(&self, to: &Path) -> Result<()> {
        std::fs::read(self.index_file()).map_or(Ok(()), |bytes| files::write(to, bytes))
    }

    pub fn restore_index(&self, from: &Path) -> Result<()> {
        outwait_lock(self.index_file());
        files::write(&self.index_file(), std::fs::read(from)?)
    }

    /// Commits the tree on HEAD through the git program, so that hooks and signing apply.
    pub fn commit_as_user(&self, tree: &Id, message: &str) -> Result<bool> {
        let file = self.private().join("squash-index");
        files::create_parent(&file)?;
        files::remove(&file)?;
        let mut index = Index::open(&file)?;
        index.read_tree(&self.tree(tree)?)?;
        index.write()?;
        let git = self
            .launcher
            .command("git", &self.root)
            .env("GIT_INDEX_FILE", &file);
        let committed = git
            .args(["commit", "--quiet", "--message", message])
            .run_attended();
        files::remove(&file)?;
        committed
    }

    fn run_git(&self, args: &[&str]) -> Result<()> {
        let git = self.launcher.command("git", &self.root).args(args);
        let output = git.watch_to_the_end(&mut |_, _: &[u8]| {}, None)?;
        ensure!(
            output.succeeded(),
            "`git {}` failed: {}",
            args[0],
            output.stderr.trim()
        );
        Ok(())
    }
}
