//! Copies files between the work tree and git's objects, converting them as git does. Those
//! that have a filter are handed to the git program.
//!
//! Only `worktree/` calls this, since it alone knows what may be overwritten.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use git2::Repository;
use git2::build::CheckoutBuilder;

use super::convert::{self, ObjectId};
use super::index;
use super::program::{Program, output_of};
use super::settings::Settings;
use crate::model::change::Entry;
use crate::model::id::BlobId;
use crate::model::path::RepoPath;

/// This keeps a command line within every system's limit.
const PATHS_AT_ONCE: usize = 100;

pub struct Checkout<'a> {
    git: &'a Repository,
    root: &'a Path,
    program: Program<'a>,
}

impl<'a> Checkout<'a> {
    pub(super) fn new(git: &'a Repository, program: Program<'a>) -> Checkout<'a> {
        // Line ends are converted according to what the index holds now.
        index::reload(git);
        Checkout {
            git,
            root: program.root,
            program,
        }
    }

    pub fn has_filter(&self, path: &RepoPath) -> bool {
        let (git, root) = (self.git, self.root);
        Settings { git, root }.has_filter(path)
    }

    pub fn store_file(&self, path: &RepoPath) -> Result<BlobId> {
        if self.has_filter(path) {
            let stored = self.store_with_filters(&[path])?;
            return stored.into_iter().next().context("git printed no id");
        }
        let stored = self.git.blob_path(&path.under(self.root));
        Ok(BlobId::from_oid(
            stored.with_context(|| format!("could not store `{path}`"))?,
        ))
    }

    /// Much quicker than one `store_file` for each.
    pub fn store_with_filters(&self, paths: &[&RepoPath]) -> Result<Vec<BlobId>> {
        let mut blobs = Vec::new();
        for some in paths.chunks(PATHS_AT_ONCE) {
            let hash =
                self.program
                    .command(["-c", "core.safecrlf=false", "hash-object", "-w", "--"]);
            let ids = output_of(hash.args(some.iter().map(|path| path.to_native())))?;
            blobs.extend(ids.lines().map(BlobId::new));
        }
        ensure!(blobs.len() == paths.len(), "git did not store every file");
        Ok(blobs)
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
        fs_err::create_dir_all(folder)?;
        let plain = Vec::from_iter(files.iter().filter(|(path, _)| !self.has_filter(path)));
        // Given no path, libgit2 would take every path.
        if !plain.is_empty() {
            self.write_with_libgit2(&plain, folder)?;
        }
        // libgit2 also skips a path that is of another kind in HEAD, such as a folder or a link.
        let is_missing = |path: &RepoPath| path.under(folder).symlink_metadata().is_err();
        let rest = Vec::from_iter(files.iter().filter(|(path, _)| is_missing(path)));
        if !rest.is_empty() {
            self.write_with_git(&rest, folder)?;
        }
        Ok(())
    }

    fn write_with_git(&self, files: &[&(RepoPath, Entry)], folder: &Path) -> Result<()> {
        let temporary = tempfile::tempdir()?;
        let index_file = temporary.path().join("index");
        let mut wanted = git2::Index::open(&index_file)?;
        for (path, entry) in files {
            wanted.add(&convert::index_entry(path, entry)?)?;
        }
        wanted.write()?;
        let write = self
            .program
            .command(["checkout-index", "--all", "--force", "--prefix"]);
        output_of(write.arg(folder.join("")).env("GIT_INDEX_FILE", index_file)).map(drop)
    }

    fn write_with_libgit2(&self, files: &[&(RepoPath, Entry)], folder: &Path) -> Result<()> {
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
