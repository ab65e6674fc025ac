//! Questions about history, and three-way merges. All of it happens in memory.

use anyhow::Result;
use git2::Repository;

use super::convert::{self, ObjectId};
use super::diff::TreeDiff;
use super::objects::Objects;
use crate::model::id::{CommitId, TreeId};
use crate::model::path::RepoPath;
use crate::util::error::refuse;

#[derive(Clone, Copy)]
pub struct Graph<'a>(pub(super) &'a Repository);

pub enum Merged {
    Cleanly(TreeId),
    WithConflicts(Vec<RepoPath>),
}

impl Graph<'_> {
    /// Whether `commit` is `ancestor` or descends from it.
    pub fn contains(self, commit: &CommitId, ancestor: &CommitId) -> bool {
        let (Ok(commit), Ok(ancestor)) = (commit.oid(), ancestor.oid()) else {
            return false;
        };
        commit == ancestor
            || self
                .0
                .graph_descendant_of(commit, ancestor)
                .unwrap_or(false)
    }

    /// `revision` is what the user typed, such as `origin/main`.
    pub fn merge_base(self, head: &CommitId, revision: &str) -> Result<CommitId> {
        let Ok(other) = self
            .0
            .revparse_single(revision)
            .and_then(|found| found.peel_to_commit())
        else {
            return Err(refuse(
                format!("`{revision}` names no commit"),
                "fetch it first; a remote branch is spelled like `origin/main`",
            ));
        };
        let Ok(base) = self.0.merge_base(head.oid()?, other.id()) else {
            return Err(refuse(
                format!("HEAD and `{revision}` have no commit in common"),
                "in a shallow clone, run `git fetch --unshallow`",
            ));
        };
        Ok(CommitId::from_oid(base))
    }

    pub fn common_ancestor(self, one: &CommitId, other: &CommitId) -> Option<CommitId> {
        let found = self.0.merge_base(one.oid().ok()?, other.oid().ok()?);
        found.ok().map(CommitId::from_oid)
    }

    pub fn merge(self, ours: &CommitId, theirs: &CommitId) -> Result<Merged> {
        let ours = self.0.find_commit(ours.oid()?)?;
        let theirs = self.0.find_commit(theirs.oid()?)?;
        let mut index = self.0.merge_commits(&ours, &theirs, None)?;
        let mut conflicts = Vec::new();
        for conflict in index.conflicts()? {
            let conflict = conflict?;
            if let Some(side) = conflict.our.or(conflict.their).or(conflict.ancestor) {
                conflicts.push(RepoPath::from_bytes(&side.path));
            }
        }
        if !conflicts.is_empty() {
            return Ok(Merged::WithConflicts(conflicts));
        }
        Ok(Merged::Cleanly(TreeId::from_oid(
            index.write_tree_to(self.0)?,
        )))
    }

    /// Makes the changes that lead from `base` to `edited` in the tree `onto`. Where they
    /// conflict, the edited file is taken whole.
    pub fn reapply(self, base: &TreeId, edited: &TreeId, onto: &TreeId) -> Result<TreeId> {
        let objects = Objects(self.0);
        let merged = self.0.merge_trees(
            &objects.find_tree(base)?,
            &objects.find_tree(onto)?,
            &objects.find_tree(edited)?,
            None,
        )?;
        let diff = TreeDiff {
            git: self.0,
            before: base,
            after: edited,
        };
        let mut edits = Vec::new();
        for change in diff.changes()? {
            let without_conflict = merged
                .get_path(&change.path.to_native(), 0)
                .and_then(|found| convert::entry(found.id, found.mode as i32));
            edits.push((change.path, without_conflict.or(change.after)));
        }
        objects.edit_tree(onto, edits)
    }
}
