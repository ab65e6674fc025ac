//! Copies files between the work tree and git's objects, converting line ends as git does.
//!
//! Only `worktree/` calls this, since it alone knows what may be overwritten.

use std::path::Path;

use anyhow::{Context, Result};
use git2::Repository;
use git2::build::CheckoutBuilder;

use super::convert::{self, ObjectId};
use super::index;
use crate::model::change::Entry;
use crate::model::id::BlobId;
use crate::model::path::RepoPath;

pub struct Checkout<'a> {
    git: &'a Repository,
    root: &'a Path,
}

impl<'a> Checkout<'a> {
    pub(super) fn new(git: &'a Repository, root: &'a Path) -> Checkout<'a> {
        // Line ends are converted according to what the index holds now.
        index::reload(git);
        Checkout { git, root }
    }

    pub fn store_file(&self, path: &RepoPath) -> Result<BlobId> {
        let stored = self.git.blob_path(&path.under(self.root));
        Ok(BlobId::from_oid(
            stored.with_context(|| format!("could not store `{path}`"))?,
        ))
    }

    /// Stores where the link points. `store_file` would follow it.
    pub fn store_link(&self, path: &RepoPath) -> Result<BlobId> {
        let target = fs_err::read_link(path.under(self.root))?;
        let stored = self.git.blob(target.as_os_str().as_encoded_bytes());
        Ok(BlobId::from_oid(
            stored.with_context(|| format!("could not store `{path}`"))?,
        ))
    }

    /// Writes these files below `folder`, as they would be in the work tree.
    pub fn write_files(&self, files: &[(RepoPath, Entry)], folder: &Path) -> Result<()> {
        // Given no path, libgit2 would take every path.
        if files.is_empty() {
            return Ok(());
        }
        fs_err::create_dir_all(folder)?;
        let mut wanted = git2::Index::new()?;
        let mut options = CheckoutBuilder::new();
        options
            .force()
            .target_dir(folder)
            .disable_pathspec_match(true)
            .refresh(false)
            .update_index(false);
        for (path, entry) in files {
            wanted.add(&convert::index_entry(path, entry)?)?;
            options.path(path.to_bytes());
        }
        self.git
            .checkout_index(Some(&mut wanted), Some(&mut options))
            .context("could not write the work tree")
    }
}
