//! Questions about history, and three-way merges. All of it happens in memory.

use anyhow::Result;
use git2::{Repository, Sort};

use super::convert::{ObjectId, Treeish};
use super::objects::Objects;
use crate::model::id::{CommitId, TreeId};
use crate::model::path::RepoPath;
use crate::util::error::refuse;

#[derive(Clone, Copy)]
pub struct Graph<'a>(pub(super) &'a Repository);

pub struct Merged {
    pub tree: TreeId,
    /// These files are in the tree as the side that wins has them.
    pub conflicts: Vec<RepoPath>,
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

    /// The commits that lead from `bases` to `tip`, oldest first.
    pub fn commits_since(self, bases: &[&CommitId], tip: &CommitId) -> Result<Vec<CommitId>> {
        let mut walk = self.0.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
        walk.push(tip.oid()?)?;
        for base in bases {
            walk.hide(base.oid()?)?;
        }
        walk.map(|oid| Ok(CommitId::from_oid(oid?))).collect()
    }

    /// Makes the commit's own changes in the tree `onto`, as `reapply` does.
    pub fn pick(self, commit: &CommitId, onto: &dyn Treeish) -> Result<Merged> {
        self.reapply(&Objects(self.0).first_parent(commit)?, commit, onto)
    }

    /// Makes the changes that lead from `base` to `edited` in the tree `onto`. Where they conflict,
    /// `edited` wins.
    pub fn reapply(
        self,
        base: &dyn Treeish,
        edited: &dyn Treeish,
        onto: &dyn Treeish,
    ) -> Result<Merged> {
        let objects = Objects(self.0);
        let mut index = self.0.merge_trees(
            &objects.find_tree(base)?,
            &objects.find_tree(onto)?,
            &objects.find_tree(edited)?,
            None,
        )?;
        let mut conflicts = Vec::new();
        for conflict in index.conflicts()? {
            let conflict = conflict?;
            let sides = [conflict.ancestor, conflict.our, conflict.their];
            conflicts.extend(
                sides
                    .iter()
                    .flatten()
                    .map(|it| RepoPath::from_bytes(&it.path)),
            );
        }
        conflicts.sort();
        conflicts.dedup();
        for path in &conflicts {
            index.conflict_remove(&path.to_native())?;
        }
        let rest = TreeId::from_oid(index.write_tree_to(self.0)?);
        let winner = objects.files(edited)?;
        let edits = conflicts.iter().map(|it| (it.clone(), winner.entry(it)));
        Ok(Merged {
            tree: objects.edit_tree(&rest, edits)?,
            conflicts,
        })
    }
}
