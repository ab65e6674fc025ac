//! Reads and writes blobs, trees and commits.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, ensure};
use git2::{Oid, Signature, Tree};

use super::{FOLDER_MODE, Repo, entry, id, mode_bits, oid};
use crate::change::{Entry, Files, Id, Mode};
use crate::{paths, text};

/// Larger files are never parsed or shown.
pub(super) const LARGEST_TEXT: usize = 8 * 1024 * 1024;

impl Repo {
    pub fn tree_of(&self, commit: &Id) -> Result<Id> {
        Ok(id(self.git.find_commit(oid(commit)?)?.tree_id()))
    }

    pub fn parent_of(&self, commit: &Id) -> Result<Id> {
        Ok(id(self.git.find_commit(oid(commit)?)?.parent_id(0)?))
    }

    pub(super) fn tree(&self, tree: &Id) -> Result<Tree<'_>> {
        Ok(self.git.find_tree(oid(tree)?)?)
    }

    /// Writes a commit that no ref points to. Hooks and signing do not apply.
    pub fn commit(&self, tree: &Id, parents: &[&Id], message: &str) -> Result<Id> {
        let who = self
            .git
            .signature()
            .or_else(|_| Signature::now("cargo ralph", "ralph@localhost"))?;
        let parents: Vec<_> = parents
            .iter()
            .map(|parent| self.git.find_commit(oid(parent)?))
            .collect::<Result<_, _>>()?;
        let parents: Vec<_> = parents.iter().collect();
        let commit = self
            .git
            .commit(None, &who, &who, message, &self.tree(tree)?, &parents)?;
        // libgit2 reports success even if the write failed.
        ensure!(
            self.git.odb()?.exists(commit),
            "could not write a commit; is the disk full?"
        );
        Ok(id(commit))
    }

    pub fn store_file(&self, content: &[u8]) -> Result<Entry> {
        Ok(Entry {
            id: id(self.git.blob(content)?),
            mode: Mode::File,
        })
    }

    pub fn bytes(&self, blob: &Id) -> Result<Vec<u8>> {
        Ok(self.git.find_blob(oid(blob)?)?.content().to_vec())
    }

    pub fn size(&self, blob: &Id) -> Option<usize> {
        Some(self.git.odb().ok()?.read_header(oid(blob).ok()?).ok()?.0)
    }

    pub fn empty_tree(&self) -> Result<Id> {
        Ok(id(self.git.treebuilder(None)?.write()?))
    }

    /// The tree with these paths set, or with `None` removed.
    pub fn overlay(
        &self,
        tree: &Id,
        edits: impl IntoIterator<Item = (String, Option<Entry>)>,
    ) -> Result<Id> {
        let edits: BTreeMap<_, _> = edits.into_iter().collect();
        let edits: Vec<_> = edits
            .iter()
            .map(|(path, entry)| (path.as_str(), entry.as_ref()))
            .collect();
        if edits.is_empty() {
            return Ok(tree.clone());
        }
        self.rewrite(Some(self.tree(tree)?), &edits)?
            .map_or_else(|| self.empty_tree(), |tree| Ok(id(tree)))
    }

    /// `None` once the folder is empty.
    fn rewrite(
        &self,
        folder: Option<Tree>,
        edits: &[(&str, Option<&Entry>)],
    ) -> Result<Option<Oid>> {
        let mut builder = self.git.treebuilder(folder.as_ref())?;
        let mut deeper: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for &(path, new) in edits {
            match (path.split_once('/'), new) {
                (Some((name, rest)), _) => deeper.entry(name).or_default().push((rest, new)),
                (None, Some(new)) => drop(builder.insert(
                    paths::to_bytes(path),
                    oid(&new.id)?,
                    mode_bits(new.mode),
                )?),
                (None, None) => drop(builder.remove(paths::to_bytes(path))),
            }
        }
        for (name, edits) in deeper {
            let name = paths::to_bytes(name);
            let old = builder
                .get(&name[..])?
                .filter(|old| old.filemode() == FOLDER_MODE)
                .map(|old| old.id());
            match self.rewrite(old.map(|old| self.git.find_tree(old)).transpose()?, &edits)? {
                Some(new) => drop(builder.insert(&name[..], new, FOLDER_MODE)?),
                None if old.is_some() => builder.remove(&name[..])?,
                None => {}
            }
        }
        Ok(if builder.is_empty() {
            None
        } else {
            Some(builder.write()?)
        })
    }

    pub fn files(&self, tree: &Id) -> Result<TreeFiles<'_>> {
        Ok(TreeFiles {
            repo: self,
            root: self.tree(tree)?,
            folders: RefCell::default(),
        })
    }

    /// Every file of the tree.
    pub fn entries(&self, tree: &Id) -> Result<Vec<(String, Entry)>> {
        let added = self.changes(&self.empty_tree()?, tree)?;
        Ok(added
            .into_iter()
            .filter_map(|change| Some((change.path, change.after?)))
            .collect())
    }
}

pub struct TreeFiles<'a> {
    repo: &'a Repo,
    root: Tree<'a>,
    /// libgit2 does not cache large trees, and would unpack one again for each file in it.
    folders: RefCell<HashMap<String, Option<Tree<'a>>>>,
}

impl TreeFiles<'_> {
    pub fn entry(&self, path: &str) -> Option<Entry> {
        let find = |folder: &str| match folder {
            "" => Some(self.root.clone()),
            _ => self
                .repo
                .git
                .find_tree(self.root.get_path(&paths::native(folder)).ok()?.id())
                .ok(),
        };
        let mut folders = self.folders.borrow_mut();
        let folder = folders
            .entry(paths::parent(path).into())
            .or_insert_with_key(|folder| find(folder))
            .as_ref()?;
        let found = folder.get_name_bytes(&paths::to_bytes(paths::file_name(path)))?;
        entry(found.id(), found.filemode())
    }
}

impl Files for TreeFiles<'_> {
    fn id(&self, path: &str) -> Option<Id> {
        let found = self.entry(path)?;
        match found.mode {
            Mode::File | Mode::Executable => Some(found.id),
            Mode::Submodule => None,
            // One step only, so that a circle of links ends.
            Mode::Link => {
                let target = paths::from_bytes(&self.repo.bytes(&found.id).ok()?);
                self.entry(&paths::join(paths::parent(path), &target))
                    .map(|target| target.id)
            }
        }
    }

    fn text(&self, path: &str) -> Option<String> {
        let blob = self.id(path).filter(|blob| {
            self.repo
                .size(blob)
                .is_some_and(|size| size <= LARGEST_TEXT)
        })?;
        Some(text::decode(&self.repo.bytes(&blob).ok()?))
    }
}
