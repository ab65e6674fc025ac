//! The files of a git tree, and the differences between two trees.

use super::id::{BlobId, CommitId};
use super::path::RepoPath;

/// What a tree holds at one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    File(BlobId),
    Executable(BlobId),
    /// The blob holds the path that the link points to.
    Link(BlobId),
    Submodule(CommitId),
}

impl Entry {
    pub fn blob(&self) -> Option<&BlobId> {
        match self {
            Entry::File(blob) | Entry::Executable(blob) | Entry::Link(blob) => Some(blob),
            Entry::Submodule(_) => None,
        }
    }

    pub fn is_submodule(&self) -> bool {
        matches!(self, Entry::Submodule(_))
    }
}

/// A path and what a tree is to hold there. `None` removes the path.
pub type Edit = (RepoPath, Option<Entry>);

/// One path that differs between two trees. A side is `None` if that tree lacks the path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: RepoPath,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl Change {
    pub fn is_addition(&self) -> bool {
        self.before.is_none()
    }

    pub fn is_removal(&self) -> bool {
        self.after.is_none()
    }

    pub fn verb(&self) -> &'static str {
        if self.is_addition() {
            "added"
        } else if self.is_removal() {
            "removed"
        } else {
            "changed"
        }
    }

    /// The edit that makes this change in any tree.
    pub fn to_edit(&self) -> Edit {
        (self.path.clone(), self.after.clone())
    }

    /// The edit that takes this change back.
    pub fn to_undo(&self) -> Edit {
        (self.path.clone(), self.before.clone())
    }
}

/// The size of one file's change, with renames followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileStat {
    pub path: RepoPath,
    pub added: usize,
    pub removed: usize,
    pub is_new: bool,
}

/// Read access to the files of one tree.
pub trait Files {
    /// Identifies the content of the file at `path`, if there is one.
    fn blob(&self, path: &RepoPath) -> Option<BlobId>;

    /// Returns `None` if the file is missing or too large to parse.
    fn text(&self, path: &RepoPath) -> Option<String>;
}

/// A tree in memory. Each file's text serves as its id.
#[cfg(test)]
impl Files for std::collections::BTreeMap<RepoPath, String> {
    fn blob(&self, path: &RepoPath) -> Option<BlobId> {
        self.text(path).map(BlobId::new)
    }

    fn text(&self, path: &RepoPath) -> Option<String> {
        self.get(path).cloned()
    }
}
