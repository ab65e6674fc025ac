//! History questions and three-way merges, all in memory.

use anyhow::Result;
use git2::Index;

use super::{Repo, entry, id, oid};
use crate::change::Id;
use crate::error::refuse;
use crate::paths;

pub enum Merged {
    Tree(Id),
    Conflicts(Vec<String>),
}

impl Repo {
    /// Whether `commit` is `ancestor` or comes after it.
    pub fn contains(&self, commit: &Id, ancestor: &Id) -> bool {
        let descends = || self.git.graph_descendant_of(oid(commit)?, oid(ancestor)?);
        commit == ancestor || descends().unwrap_or(false)
    }

    pub fn merge_base(&self, head: &Id, revision: &str) -> Result<Id> {
        let other = self
            .git
            .revparse_single(revision)
            .and_then(|object| object.peel_to_commit())
            .map_err(|_| {
                refuse(
                    format!("`{revision}` names no commit"),
                    "fetch it first; a remote branch is spelled like `origin/main`",
                )
            })?;
        let base = self.git.merge_base(oid(head)?, other.id()).map_err(|_| {
            refuse(
                format!("HEAD and `{revision}` have no commit in common"),
                "in a shallow clone, run `git fetch --unshallow`",
            )
        })?;
        Ok(id(base))
    }

    pub fn merge(&self, ours: &Id, theirs: &Id) -> Result<Merged> {
        let [ours, theirs] = [ours, theirs].map(|commit| self.git.find_commit(oid(commit)?));
        let mut index = self.git.merge_commits(&ours?, &theirs?, None)?;
        Ok(match conflicts(&index)? {
            paths if paths.is_empty() => Merged::Tree(id(index.write_tree_to(&self.git)?)),
            paths => Merged::Conflicts(paths),
        })
    }

    /// Applies the edits that lead from `base` to `edited` onto another tree. In a conflict the edited file wins whole.
    pub fn reapply(&self, base: &Id, edited: &Id, onto: &Id) -> Result<Id> {
        let index = self.git.merge_trees(
            &self.tree(base)?,
            &self.tree(onto)?,
            &self.tree(edited)?,
            None,
        )?;
        let edits = self.changes(base, edited)?.into_iter().map(|change| {
            let merged = index
                .get_path(&paths::native(&change.path), 0)
                .and_then(|merged| entry(merged.id, merged.mode as i32));
            (change.path, merged.or(change.after))
        });
        self.overlay(onto, edits)
    }
}

fn conflicts(index: &Index) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for conflict in index.conflicts()? {
        let conflict = conflict?;
        found.extend(
            conflict
                .our
                .or(conflict.their)
                .or(conflict.ancestor)
                .map(|side| paths::from_bytes(&side.path)),
        );
    }
    Ok(found)
}
