//! Git's index. Snapshots never depend on it. We keep it in step so that `git status` is right.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use git2::{IndexEntry, IndexEntryExtendedFlag, IndexEntryFlag, IndexTime, Repository};
use serde::{Deserialize, Serialize};

use super::convert::{self, ObjectId};
use super::locks::{wait_for_lock, when_free};
use super::objects::Objects;
use super::program::{Program, feed, output_of, with_nul_bytes};
use crate::model::change::Change;
use crate::model::id::{BlobId, TreeId};
use crate::model::path::RepoPath;
use crate::util::files;
use crate::util::stamp::{FileTime, Stamp};

pub struct Index<'a> {
    pub(super) git: &'a Repository,
    pub(super) program: Program<'a>,
}

/// A file as git last saw it.
pub struct CachedFile {
    pub path: RepoPath,
    pub blob: BlobId,
    pub stamp: Stamp,
}

/// The two ways to tell git not to look at a tracked file.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Flag {
    AssumeUnchanged,
    SkipWorktree,
}

pub type Flags = BTreeMap<RepoPath, Flag>;

const ASSUME_UNCHANGED: u16 = IndexEntryFlag::VALID.bits();
const SKIP_WORKTREE: u16 = IndexEntryExtendedFlag::SKIP_WORKTREE.bits();

fn flag_of(entry: &IndexEntry) -> Option<Flag> {
    if entry.flags_extended & SKIP_WORKTREE != 0 {
        return Some(Flag::SkipWorktree);
    }
    (entry.flags & ASSUME_UNCHANGED != 0).then_some(Flag::AssumeUnchanged)
}

fn with_flag(mut entry: IndexEntry, flag: Option<&Flag>) -> IndexEntry {
    entry.flags &= !ASSUME_UNCHANGED;
    entry.flags_extended &= !SKIP_WORKTREE;
    match flag {
        Some(Flag::AssumeUnchanged) => entry.flags |= ASSUME_UNCHANGED,
        Some(Flag::SkipWorktree) => entry.flags_extended |= SKIP_WORKTREE,
        None => {}
    }
    entry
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

    /// Changes whenever anyone writes the index.
    pub fn stamp(&self) -> Option<Stamp> {
        Stamp::read(&self.file())
    }

    pub fn has_conflicts(&self) -> Result<bool> {
        match reload(self.git) {
            Some(index) => Ok(index.has_conflicts()),
            None => Ok(!output_of(self.program.command(["ls-files", "--unmerged"]))?.is_empty()),
        }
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

    /// Every path in the index, with its flag.
    pub fn paths(&self) -> Result<Vec<(RepoPath, Option<Flag>)>> {
        if let Some(index) = reload(self.git) {
            let with_flag =
                |entry: IndexEntry| (RepoPath::from_bytes(&entry.path), flag_of(&entry));
            return Ok(index.iter().map(with_flag).collect());
        }
        let list = self.program.command(["ls-files", "-v", "-z"]);
        let mut paths = Vec::new();
        for line in output_of(list)?.split_terminator('\0') {
            let (flag, path) = match line.split_once(' ').unwrap_or_default() {
                ("S" | "s", path) => (Some(Flag::SkipWorktree), path),
                ("h", path) => (Some(Flag::AssumeUnchanged), path),
                (_, path) => (None, path),
            };
            paths.push((RepoPath::new(path), flag));
        }
        Ok(paths)
    }

    /// Makes the index hold exactly this tree, with these flags.
    pub fn reset(&self, tree: &TreeId, flags: &Flags) -> Result<()> {
        wait_for_lock(&self.file())?;
        if let Some(mut index) = reload(self.git) {
            index.read_tree(&Objects(self.git).find_tree(tree)?)?;
            let mut reflagged = Vec::new();
            for entry in index.iter() {
                let wanted = flags.get(&RepoPath::from_bytes(&entry.path));
                if flag_of(&entry).as_ref() != wanted {
                    reflagged.push(with_flag(entry, wanted));
                }
            }
            for entry in reflagged {
                index.add(&entry)?;
            }
            return Ok(when_free(&self.file(), || index.write())??);
        }
        output_of(
            self.program
                .command(["read-tree", "--reset", tree.as_str()]),
        )?;
        let files = Objects(self.git).files(tree)?;
        self.flag_with_git(
            flags,
            flags.keys().filter(|path| files.entry(path).is_some()),
        )
    }

    /// Has git note the files' times, without which its plumbing takes them all for changed. Where
    /// git is not installed, nobody will ask.
    pub fn refresh(&self) -> Result<()> {
        self.program
            .command(["update-index", "-q", "--refresh"])
            .run()?;
        Ok(())
    }

    /// Stages the changes, and keeps whatever else is staged.
    pub fn stage(&self, changes: &[Change], flags: &Flags) -> Result<()> {
        wait_for_lock(&self.file())?;
        let Some(mut index) = reload(self.git) else {
            return self.stage_with_git(changes, flags);
        };
        for change in changes {
            match &change.after {
                Some(entry) => {
                    let entry = convert::index_entry(&change.path, entry)?;
                    index.add(&with_flag(entry, flags.get(&change.path)))?;
                }
                None => index.remove_path(&change.path.to_native())?,
            }
        }
        Ok(when_free(&self.file(), || index.write())??)
    }

    fn stage_with_git(&self, changes: &[Change], flags: &Flags) -> Result<()> {
        let mut entries = Vec::new();
        for Change { path, after, .. } in changes {
            let (id, mode) = match after {
                Some(entry) => convert::oid_and_mode(entry)?,
                None => (git2::Oid::ZERO_SHA1, 0),
            };
            entries.extend(
                [
                    format!("{mode:o} {id}\t").as_bytes(),
                    &path.to_bytes(),
                    b"\0",
                ]
                .concat(),
            );
        }
        feed(
            self.program.command(["update-index", "-z", "--index-info"]),
            &entries,
        )?;
        let staged = changes.iter().filter(|change| !change.is_removal());
        self.flag_with_git(flags, staged.map(|change| &change.path))
    }

    fn flag_with_git<'p>(
        &self,
        flags: &Flags,
        paths: impl Iterator<Item = &'p RepoPath> + Clone,
    ) -> Result<()> {
        for (flag, option) in [
            (Flag::AssumeUnchanged, "--assume-unchanged"),
            (Flag::SkipWorktree, "--skip-worktree"),
        ] {
            let flagged = paths.clone().filter(|path| flags.get(*path) == Some(&flag));
            let update = self
                .program
                .command(["update-index", "-z", option, "--stdin"]);
            feed(update, &with_nul_bytes(flagged))?;
        }
        Ok(())
    }

    /// A repository that has no index file yet saves nothing.
    pub fn save(&self, to: &Path) -> Result<()> {
        match fs_err::read(self.file()) {
            Ok(bytes) => files::write(to, bytes),
            Err(_) => Ok(()),
        }
    }

    pub fn restore(&self, from: &Path) -> Result<()> {
        wait_for_lock(&self.file())?;
        let lock = self.file().with_added_extension("lock");
        let mut file = fs_err::File::create_new(&lock)?;
        let restored = fs_err::read(from)
            .and_then(|saved| file.write_all(&saved))
            .and_then(|()| fs_err::rename(&lock, self.file()));
        if restored.is_err() {
            files::remove(&lock)?;
        }
        Ok(restored?)
    }

    /// Commits the tree on HEAD through the git program, so that the user's hooks and signing
    /// apply. A temporary index at `temporary` stands in for the real one.
    ///
    /// Returns whether git made the commit.
    pub fn commit_as_user(&self, tree: &TreeId, message: &str, temporary: &Path) -> Result<bool> {
        files::create_parent(temporary)?;
        files::remove(temporary)?;
        files::remove(&temporary.with_added_extension("lock"))?;
        let mut index = git2::Index::open(temporary)?;
        index.read_tree(&Objects(self.git).find_tree(tree)?)?;
        index.write()?;
        let committed = self
            .program
            .command(["commit", "--quiet", "--message", message])
            .env("GIT_INDEX_FILE", temporary)
            .run_attended();
        files::remove(temporary)?;
        committed
    }
}

fn file_time(time: IndexTime) -> FileTime {
    (time.seconds().into(), time.nanoseconds())
}
