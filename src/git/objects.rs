//! Reads and writes blobs, trees and commits. Nothing here touches a ref or the work tree.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use git2::{Oid, Repository, Signature, Tree};

use super::convert::{self, FOLDER_MODE, ObjectId, Treeish};
use super::tree_files::{self, TreeFiles};
use crate::model::change::{Edit, Entry};
use crate::model::id::{BlobId, CommitId, TreeId};
use crate::model::path::RepoPath;

#[derive(Clone, Copy)]
pub struct Objects<'a>(pub(super) &'a Repository);

impl<'a> Objects<'a> {
    pub fn tree_of(self, commit: &CommitId) -> Result<TreeId> {
        Ok(TreeId::from_oid(self.find_tree(commit)?.id()))
    }

    pub fn first_parent(self, commit: &CommitId) -> Result<CommitId> {
        Ok(CommitId::from_oid(
            self.0.find_commit(commit.oid()?)?.parent_id(0)?,
        ))
    }

    pub fn files(self, tree: &dyn Treeish) -> Result<TreeFiles<'a>> {
        Ok(TreeFiles::new(self.0, self.find_tree(tree)?))
    }

    pub fn read_blob(self, blob: &BlobId) -> Result<Vec<u8>> {
        Ok(self.0.find_blob(blob.oid()?)?.content().to_vec())
    }

    pub fn blob_size(self, blob: &BlobId) -> Option<usize> {
        tree_files::blob_size(self.0, blob)
    }

    pub fn write_blob(self, content: &[u8]) -> Result<BlobId> {
        Ok(BlobId::from_oid(self.0.blob(content)?))
    }

    /// Stores the content of a plain file.
    pub fn write_file(self, content: impl AsRef<[u8]>) -> Result<Entry> {
        Ok(Entry::File(self.write_blob(content.as_ref())?))
    }

    /// The tree with this content at one path.
    pub fn with_file(
        self,
        tree: &TreeId,
        path: &RepoPath,
        content: impl AsRef<[u8]>,
    ) -> Result<TreeId> {
        self.edit_tree(tree, [(path.clone(), Some(self.write_file(content)?))])
    }

    pub(super) fn write_commit(
        self,
        author: &Signature,
        tree: &TreeId,
        parents: &[&CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let mut found = Vec::new();
        for parent in parents {
            found.push(self.0.find_commit(parent.oid()?)?);
        }
        let parents: Vec<_> = found.iter().collect();
        let tree = self.find_tree(tree)?;
        let commit = self
            .0
            .commit(None, author, author, message, &tree, &parents)?;
        // libgit2 reports success even if the write failed.
        ensure!(
            self.0.odb()?.exists(commit),
            "could not write a commit; is the disk full?"
        );
        Ok(CommitId::from_oid(commit))
    }

    /// The ids of the commit, and of the trees and blobs in which it differs from its first parent.
    pub(super) fn added_by(self, commit: &CommitId) -> Result<Vec<String>> {
        let commit = self.0.find_commit(commit.oid()?)?;
        let mut added = vec![commit.id(), commit.tree_id()];
        let mut folders = vec![(
            commit.tree()?,
            commit.parent(0).and_then(|it| it.tree()).ok(),
        )];
        while let Some((new, old)) = folders.pop() {
            for entry in &new {
                let before = old
                    .as_ref()
                    .and_then(|it| Some(it.get_name_bytes(entry.name_bytes())?.id()));
                if before == Some(entry.id()) {
                    continue;
                }
                added.push(entry.id());
                if entry.filemode() == FOLDER_MODE {
                    let old = before.and_then(|it| self.0.find_tree(it).ok());
                    folders.push((self.0.find_tree(entry.id())?, old));
                }
            }
        }
        Ok(added.iter().map(Oid::to_string).collect())
    }

    pub fn empty_tree(self) -> Result<TreeId> {
        Ok(TreeId::from_oid(self.0.treebuilder(None)?.write()?))
    }

    /// Writes the tree that results from these edits. Of two edits to one path, the later wins.
    pub fn edit_tree(
        self,
        tree: &dyn Treeish,
        edits: impl IntoIterator<Item = Edit>,
    ) -> Result<TreeId> {
        let edits: BTreeMap<RepoPath, Option<Entry>> = edits.into_iter().collect();

        let edits: Vec<_> = edits
            .iter()
            .map(|(path, entry)| (path.as_str(), entry.as_ref()))
            .collect();
        match self.edit_folder(Some(self.find_tree(tree)?), &edits)? {
            Some(edited) => Ok(TreeId::from_oid(edited)),
            None => self.empty_tree(),
        }
    }

    /// The paths of the edits are relative to `folder`. Returns `None` if it ends up empty.
    fn edit_folder(
        self,
        folder: Option<Tree>,
        edits: &[(&str, Option<&Entry>)],
    ) -> Result<Option<Oid>> {
        let mut builder = self.0.treebuilder(folder.as_ref())?;
        let mut by_subfolder: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for &(path, entry) in edits {
            if let Some((subfolder, rest)) = path.split_once('/') {
                by_subfolder
                    .entry(subfolder)
                    .or_default()
                    .push((rest, entry));
            } else if let Some(entry) = entry {
                let (oid, mode) = convert::oid_and_mode(entry)?;
                builder.insert(RepoPath::new(path).to_bytes(), oid, mode)?;
            } else {
                // This fails only if the path is absent, which is what the edit asks for.
                builder.remove(RepoPath::new(path).to_bytes()).ok();
            }
        }
        for (name, edits) in by_subfolder {
            let name = RepoPath::new(name).to_bytes();
            let old = match builder.get(name.as_slice())? {
                Some(old) if old.filemode() == FOLDER_MODE => Some(self.0.find_tree(old.id())?),
                _ => None,
            };
            let existed = old.is_some();
            if let Some(new) = self.edit_folder(old, &edits)? {
                builder.insert(name, new, FOLDER_MODE)?;
            } else if existed {
                builder.remove(name)?;
            }
        }
        if builder.is_empty() {
            return Ok(None);
        }
        Ok(Some(builder.write()?))
    }

    pub(super) fn find_tree(self, tree: &dyn Treeish) -> Result<Tree<'a>> {
        Ok(self.0.find_object(tree.oid()?, None)?.peel_to_tree()?)
    }
}
