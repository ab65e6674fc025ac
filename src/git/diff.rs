//! What differs between two trees: paths, sizes and patches.

use std::collections::BTreeMap;

use anyhow::Result;
use git2::{Delta, DiffFindOptions, DiffFormat, DiffOptions, Oid, Patch, Repository};

use super::convert::{self, FOLDER_MODE, Treeish};
use super::objects::Objects;
use super::tree_files::{LARGEST_TEXT, blob_size};
use crate::model::change::{Change, Entry, FileStat};
use crate::model::path::RepoPath;

/// A file that is too large to diff counts as one line for this many bytes.
const BYTES_PER_LINE: usize = 40;

pub struct TreeDiff<'a> {
    pub(super) git: &'a Repository,
    pub(super) before: &'a dyn Treeish,
    pub(super) after: &'a dyn Treeish,
}

/// A folder's object and mode for each name in it.
type Listing = BTreeMap<Vec<u8>, (Oid, i32)>;

impl<'a> TreeDiff<'a> {
    /// Folders that are the same on both sides are not entered, so a large tree costs nothing.
    pub fn changes(&self) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        let [before, after] = [self.before, self.after].map(|it| Objects(self.git).find_tree(it));
        let (before, after) = (before?.id(), after?.id());
        self.compare(&RepoPath::root(), Some(before), Some(after), &mut changes)?;
        Ok(changes)
    }

    fn compare(
        &self,
        folder: &RepoPath,
        before: Option<Oid>,
        after: Option<Oid>,
        changes: &mut Vec<Change>,
    ) -> Result<()> {
        if before == after {
            return Ok(());
        }
        let (before, after) = (self.list(before)?, self.list(after)?);
        let mut names: Vec<&Vec<u8>> = before.keys().chain(after.keys()).collect();
        names.sort();
        names.dedup();
        for name in names {
            let (old, new) = (before.get(name).copied(), after.get(name).copied());
            if old == new {
                continue;
            }
            // One name can be a folder on one side and a file on the other.
            let path = folder.child(name);
            self.compare(&path, as_folder(old), as_folder(new), changes)?;
            let (before, after) = (as_entry(old), as_entry(new));
            if before != after {
                changes.push(Change {
                    path,
                    before,
                    after,
                });
            }
        }
        Ok(())
    }

    fn list(&self, folder: Option<Oid>) -> Result<Listing> {
        let Some(folder) = folder else {
            return Ok(Listing::new());
        };
        let tree = self.git.find_tree(folder)?;
        let entries = tree.iter();
        Ok(entries
            .map(|entry| (entry.name_bytes().to_vec(), (entry.id(), entry.filemode())))
            .collect())
    }

    pub fn stats(&self) -> Result<Vec<FileStat>> {
        let (diff, opaque) = self.split_text_from_opaque()?;
        let mut stats = Vec::new();
        for (index, delta) in diff.deltas().enumerate() {
            let (_, added, removed) = match Patch::from_diff(&diff, index)? {
                Some(patch) => patch.line_stats()?,
                None => (0, 0, 0),
            };
            stats.push(FileStat {
                path: RepoPath::from_bytes(delta.new_file().path_bytes().unwrap_or_default()),
                added,
                removed,
                is_new: delta.status() == Delta::Added,
            });
        }
        for change in opaque {
            stats.push(FileStat {
                added: self.estimated_lines(change.after.as_ref()),
                removed: self.estimated_lines(change.before.as_ref()),
                is_new: change.is_addition(),
                path: change.path,
            });
        }
        Ok(stats)
    }

    fn estimated_lines(&self, entry: Option<&Entry>) -> usize {
        match entry.and_then(|entry| blob_size(self.git, entry.blob()?)) {
            Some(size) if size > LARGEST_TEXT => size / BYTES_PER_LINE,
            _ => 0,
        }
    }

    /// A unified diff, cut off after about `limit` bytes.
    pub fn patch(&self, limit: usize) -> Result<String> {
        let (diff, opaque) = self.split_text_from_opaque()?;
        let mut patch = Vec::new();
        let printed = diff.print(DiffFormat::Patch, |_, _, line| {
            if matches!(line.origin(), '+' | '-' | ' ') {
                patch.push(line.origin() as u8);
            }
            patch.extend(line.content().iter().take(limit));
            patch.len() <= limit
        });
        for change in opaque {
            let line = format!("Binary or large file {}: {}\n", change.verb(), change.path);
            patch.extend(line.bytes());
        }
        if patch.len() > limit {
            // We stopped the printing ourselves, which libgit2 reports as an error.
            patch.truncate(limit);
            patch.extend("\n[… the rest of the patch is left out …]\n".bytes());
        } else {
            printed?;
        }
        Ok(String::from_utf8_lossy(&patch).into_owned())
    }

    /// The diff of the text files, with renames found, and the changes to binary or large files.
    fn split_text_from_opaque(&self) -> Result<(git2::Diff<'a>, Vec<Change>)> {
        let (text, opaque): (Vec<_>, Vec<_>) = self.changes()?.into_iter().partition(|change| {
            change
                .before
                .iter()
                .chain(&change.after)
                .all(|entry| self.is_text(entry))
        });
        // libgit2 would walk every file, so it gets two trees with the changed files alone.
        let objects = Objects(self.git);
        let empty = objects.empty_tree()?;
        let old = objects.edit_tree(&empty, text.iter().map(Change::to_undo))?;
        let new = objects.edit_tree(&empty, text.iter().map(Change::to_edit))?;
        let mut diff = self.git.diff_tree_to_tree(
            Some(&objects.find_tree(&old)?),
            Some(&objects.find_tree(&new)?),
            // An attempt could hide a change by marking the file as binary in .gitattributes.
            Some(DiffOptions::new().force_text(true)),
        )?;
        diff.find_similar(Some(DiffFindOptions::new().renames(true)))?;
        Ok((diff, opaque))
    }

    /// git takes any file with a NUL byte for binary, but rustc accepts one in a comment.
    fn is_text(&self, entry: &Entry) -> bool {
        let Some(blob) = entry.blob() else {
            return true;
        };
        blob_size(self.git, blob).is_some_and(|size| size <= LARGEST_TEXT)
            && Objects(self.git)
                .read_blob(blob)
                .is_ok_and(|bytes| !bytes.contains(&0) || str::from_utf8(&bytes).is_ok())
    }
}

fn as_folder(side: Option<(Oid, i32)>) -> Option<Oid> {
    let (oid, mode) = side?;
    (mode == FOLDER_MODE).then_some(oid)
}

fn as_entry(side: Option<(Oid, i32)>) -> Option<Entry> {
    let (oid, mode) = side?;
    convert::entry(oid, mode)
}
