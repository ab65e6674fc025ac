//! What differs between two trees: paths, sizes and patches.

use std::collections::BTreeMap;

use anyhow::Result;
use git2::{Delta, Diff, DiffFormat, DiffOptions, Oid, Patch};

use super::objects::LARGEST_TEXT;
use super::{FOLDER_MODE, Repo, entry, oid};
use crate::change::{Change, Entry, FileStat, Id, Mode};
use crate::paths;

/// A file too large to diff counts as one line for so many bytes.
const BYTES_PER_LINE: usize = 40;

impl Repo {
    /// Takes time in proportion to the difference, not to the trees.
    pub fn changes(&self, before: &Id, after: &Id) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        self.compare("", [Some(oid(before)?), Some(oid(after)?)], &mut changes)?;
        Ok(changes)
    }

    fn compare(
        &self,
        prefix: &str,
        folders: [Option<Oid>; 2],
        changes: &mut Vec<Change>,
    ) -> Result<()> {
        if folders[0] == folders[1] {
            return Ok(());
        }
        let mut names: BTreeMap<Vec<u8>, [Option<(Oid, i32)>; 2]> = BTreeMap::new();
        for (side, folder) in folders.into_iter().enumerate() {
            for found in folder
                .map(|folder| self.git.find_tree(folder))
                .transpose()?
                .iter()
                .flatten()
            {
                names.entry(found.name_bytes().into()).or_default()[side] =
                    Some((found.id(), found.filemode()));
            }
        }
        for (name, sides) in names.into_iter().filter(|(_, sides)| sides[0] != sides[1]) {
            let path = format!("{prefix}{}", paths::from_bytes(&name));
            let inner = sides.map(|side| {
                side.filter(|(_, bits)| *bits == FOLDER_MODE)
                    .map(|(oid, _)| oid)
            });
            self.compare(&format!("{path}/"), inner, changes)?;
            let [before, after] = sides.map(|side| side.and_then(|(oid, bits)| entry(oid, bits)));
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

    pub fn stats(&self, before: &Id, after: &Id) -> Result<Vec<FileStat>> {
        let (diff, opaque) = self.text_diff(before, after)?;
        let mut stats = Vec::new();
        for (index, delta) in diff.deltas().enumerate() {
            let (_, added, removed) = Patch::from_diff(&diff, index)?
                .map_or(Ok((0, 0, 0)), |patch| patch.line_stats())?;
            let path = paths::from_bytes(delta.new_file().path_bytes().unwrap_or_default());
            stats.push(FileStat {
                path,
                added,
                removed,
                is_new: delta.status() == Delta::Added,
            });
        }
        let lines = |side: &Option<Entry>| {
            let size = side.as_ref().and_then(|entry| self.size(&entry.id));
            size.filter(|size| *size > LARGEST_TEXT)
                .map_or(0, |size| size / BYTES_PER_LINE)
        };
        for Change {
            path,
            before,
            after,
        } in opaque
        {
            stats.push(FileStat {
                path,
                added: lines(&after),
                removed: lines(&before),
                is_new: before.is_none(),
            });
        }
        Ok(stats)
    }

    /// A unified diff of at most about `limit` bytes.
    pub fn patch(&self, before: &Id, after: &Id, limit: usize) -> Result<String> {
        let (diff, opaque) = self.text_diff(before, after)?;
        let mut patch = Vec::new();
        let printed = diff.print(DiffFormat::Patch, |_, _, line| {
            patch.extend(matches!(line.origin(), '+' | '-' | ' ').then_some(line.origin() as u8));
            patch.extend(line.content().iter().take(limit));
            patch.len() <= limit
        });
        for change in opaque {
            patch.extend(
                format!("Binary or large file {}: {}\n", change.verb(), change.path).bytes(),
            );
        }
        if patch.len() > limit {
            patch.truncate(limit);
            patch.extend("\n[… the rest of the patch is left out …]\n".bytes());
        } else {
            printed?;
        }
        Ok(String::from_utf8_lossy(&patch).into_owned())
    }

    /// The diff of the text files, with renames found, and the changes to all other files.
    fn text_diff(&self, before: &Id, after: &Id) -> Result<(Diff<'_>, Vec<Change>)> {
        let is_text = |entry: &Entry| {
            entry.mode == Mode::Submodule
                || self
                    .size(&entry.id)
                    .is_some_and(|size| size <= LARGEST_TEXT)
                    && self.bytes(&entry.id).is_ok_and(|bytes| !bytes.contains(&0))
        };
        let (text, opaque): (Vec<_>, Vec<_>) = self
            .changes(before, after)?
            .into_iter()
            .partition(|change| change.before.iter().chain(&change.after).all(is_text));
        // Trees of the changed files alone: libgit2 would walk all the others.
        let empty = self.empty_tree()?;
        let old = self.overlay(
            &empty,
            text.iter()
                .map(|change| (change.path.clone(), change.before.clone())),
        )?;
        let new = self.overlay(
            &empty,
            text.iter()
                .map(|change| (change.path.clone(), change.after.clone())),
        )?;
        // Forced, since an attempt can mark any file as binary in .gitattributes.
        let mut options = DiffOptions::new();
        let mut diff = self.git.diff_tree_to_tree(
            Some(&self.tree(&old)?),
            Some(&self.tree(&new)?),
            Some(options.force_text(true)),
        )?;
        diff.find_similar(Some(git2::DiffFindOptions::new().renames(true)))?;
        Ok((diff, opaque))
    }
}
