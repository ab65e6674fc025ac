//! Looks up single files in one tree.

use std::cell::RefCell;
use std::collections::HashMap;

use git2::{Repository, Tree};

use super::convert::{self, ObjectId};
use crate::model::change::{Entry, Files};
use crate::model::id::BlobId;
use crate::model::path::RepoPath;
use crate::util::text;

/// Larger files are never parsed or shown.
pub const LARGEST_TEXT: usize = 8 * 1024 * 1024;

/// Reads only the object's header, so it is cheap for a large file.
pub fn blob_size(git: &Repository, blob: &BlobId) -> Option<usize> {
    let (size, _) = git.odb().ok()?.read_header(blob.oid().ok()?).ok()?;
    Some(size)
}

pub struct TreeFiles<'a> {
    git: &'a Repository,
    root: Tree<'a>,
    /// libgit2 does not cache large folders, and would unpack one again for each file in it.
    folders: RefCell<HashMap<RepoPath, Option<Tree<'a>>>>,
}

impl<'a> TreeFiles<'a> {
    pub(super) fn new(git: &'a Repository, root: Tree<'a>) -> TreeFiles<'a> {
        TreeFiles {
            git,
            root,
            folders: RefCell::default(),
        }
    }

    pub fn entry(&self, path: &RepoPath) -> Option<Entry> {
        let mut folders = self.folders.borrow_mut();
        let folder = folders
            .entry(path.parent())
            .or_insert_with_key(|folder| self.folder(folder));
        let name = RepoPath::new(path.file_name()).to_bytes();
        let found = folder.as_ref()?.get_name_bytes(&name)?;
        convert::entry(found.id(), found.filemode())
    }

    pub fn has_folder(&self, path: &RepoPath) -> bool {
        self.folder(path).is_some()
    }

    fn folder(&self, path: &RepoPath) -> Option<Tree<'a>> {
        if path.is_root() {
            return Some(self.root.clone());
        }
        let found = self.root.get_path(&path.to_native()).ok()?;
        self.git.find_tree(found.id()).ok()
    }

    fn content(&self, blob: &BlobId) -> Option<git2::Blob<'a>> {
        self.git.find_blob(blob.oid().ok()?).ok()
    }
}

impl Files for TreeFiles<'_> {
    fn blob(&self, path: &RepoPath) -> Option<BlobId> {
        let mut entry = self.entry(path)?;
        // Only one link is followed, so that a circle of links ends.
        if let Entry::Link(link) = &entry {
            let target = RepoPath::from_bytes(self.content(link)?.content());
            entry = self.entry(&path.parent().join(target))?;
        }
        entry.blob().cloned()
    }

    fn text(&self, path: &RepoPath) -> Option<String> {
        let blob = self.blob(path)?;
        if blob_size(self.git, &blob)? > LARGEST_TEXT {
            return None;
        }
        Some(text::decode(self.content(&blob)?.content()))
    }
}
