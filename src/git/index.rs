//! Git's index. Snapshots never depend on it. We keep it in step so that `git status` is right.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use git2::{IndexTime, Repository};

use super::convert::{self, ObjectId};
use super::lock_file::wait_for_lock;
use super::objects::Objects;
use crate::model::change::Change;
use crate::model::id::{BlobId, TreeId};
use crate::model::path::RepoPath;
use crate::process::{Command, Launcher, Role};
use crate::util::files;
use crate::util::stamp::{FileTime, Stamp};

pub struct Index<'a> {
    pub(super) git: &'a Repository,
    pub(super) root: &'a Path,
    pub(super) launcher: &'a Launcher,
}

/// A file as git last saw it.
pub struct CachedFile {
    pub path: RepoPath,
    pub blob: BlobId,
    pub stamp: Stamp,
}

/// Reads the index again. Returns `None` for a split or sparse one, which only the git program
/// can read.
pub fn reload(git: &Repository) -> Option<git2::Index> {
    if let Ok(mut index) = git.index()
        && index.path().is_some()
        && index.read(false).is_ok()
    {
        return Some(index);
    }
    if let Ok(mut index) = git2::Index::open(&git.path().join("index")) {
        git.set_index(&mut index).ok()?;
        return Some(index);
    }
    // libgit2 consults the index for attributes and line ends, so it gets HEAD's files instead.
    let mut stand_in = git2::Index::new().ok()?;
    if let Ok(tree) = git.head().and_then(|head| head.peel_to_tree()) {
        stand_in.read_tree(&tree).ok();
    }
    git.set_index(&mut stand_in).ok();
    None
}

impl Index<'_> {
    fn file(&self) -> PathBuf {
        self.git.path().join("index")
    }

    fn git_program(&self) -> Command {
        self.launcher.command(Role::Tool, "git", self.root)
    }

    /// Changes whenever anyone writes the index.
    pub fn stamp(&self) -> Option<Stamp> {
        Stamp::read(&self.file())
    }

    pub fn has_conflicts(&self) -> bool {
        reload(self.git).is_some_and(|index| index.has_conflicts())
    }

    /// The files whose stamp in the index is sure to differ after any later edit.
    pub fn cached_files(&self) -> Vec<CachedFile> {
        let written = self
            .file()
            .metadata()
            .and_then(|metadata| metadata.modified());
        let (Some(index), Ok(written)) = (reload(self.git), written) else {
            return Vec::new();
        };
        let mut cached = Vec::new();
        for entry in index.iter() {
            let stamp = Stamp {
                size: entry.file_size.into(),
                modified: file_time(entry.mtime),
                changed: file_time(entry.ctime),
            };
            if stamp.is_reliable_at(written) {
                cached.push(CachedFile {
                    path: RepoPath::from_bytes(&entry.path),
                    blob: BlobId::from_oid(entry.id),
                    stamp,
                });
            }
        }
        cached
    }

    pub fn paths(&self) -> Result<Vec<RepoPath>> {
        if let Some(index) = reload(self.git) {
            return Ok(index
                .iter()
                .map(|entry| RepoPath::from_bytes(&entry.path))
                .collect());
        }
        let output = self
            .git_program()
            .args(["ls-files", "-z"])
            .run_with_full_stdout()?;
        Ok(output
            .stdout
            .split_terminator('\0')
            .map(RepoPath::new)
            .collect())
    }

    /// Makes the index hold exactly this tree.
    pub fn reset(&self, tree: &TreeId) -> Result<()> {
        wait_for_lock(&self.file());
        if let Some(mut index) = reload(self.git) {
            index.read_tree(&Objects(self.git).find_tree(tree)?)?;
            return Ok(index.write()?);
        }
        let read_tree = self
            .git_program()
            .args(["read-tree", "--reset", tree.as_str()]);
        let output = read_tree.run_to_the_end()?;
        ensure!(
            output.succeeded(),
            "`git read-tree` failed: {}",
            output.stderr.trim()
        );
        Ok(())
    }

    /// Has git note the files' times, without which its plumbing takes them all for changed. Where
    /// git is not installed, nobody will ask.
    pub fn refresh(&self) -> Result<()> {
        self.git_program()
            .args(["update-index", "-q", "--refresh"])
            .run()?;
        Ok(())
    }

    /// Stages the changes that lead to `tree`, and keeps whatever else is staged.
    pub fn stage(&self, changes: &[Change], tree: &TreeId) -> Result<()> {
        wait_for_lock(&self.file());
        let Some(mut index) = reload(self.git) else {
            return self.reset(tree);
        };
        for change in changes {
            match &change.after {
                Some(entry) => index.add(&convert::index_entry(&change.path, entry)?)?,
                None => index.remove_path(&change.path.to_native())?,
            }
        }
        Ok(index.write()?)
    }

    /// A repository that has no index file yet saves nothing.
    pub fn save(&self, to: &Path) -> Result<()> {
        match fs_err::read(self.file()) {
            Ok(bytes) => files::write(to, bytes),
            Err(_) => Ok(()),
        }
    }

    pub fn restore(&self, from: &Path) -> Result<()> {
        wait_for_lock(&self.file());
        files::write(&self.file(), fs_err::read(from)?)
    }

    /// Commits the tree on HEAD through the git program, so that the user's hooks and signing
    /// apply. A temporary index at `temporary` stands in for the real one.
    ///
    /// Returns whether git made the commit.
    pub fn commit_as_user(&self, tree: &TreeId, message: &str, temporary: &Path) -> Result<bool> {
        files::create_parent(temporary)?;
        files::remove(temporary)?;
        let mut index = git2::Index::open(temporary)?;
        index.read_tree(&Objects(self.git).find_tree(tree)?)?;
        index.write()?;
        let committed = self
            .git_program()
            .env("GIT_INDEX_FILE", temporary)
            .args(["commit", "--quiet", "--message", message])
            .run_attended();
        files::remove(temporary)?;
        committed
    }
}

fn file_time(time: IndexTime) -> FileTime {
    (time.seconds().into(), time.nanoseconds())
}
