//! What git says about a working copy: its HEAD and its index.

use anyhow::Result;

use super::{WorkingCopy, Writable};
use crate::git::Head;
use crate::model::id::TreeId;

impl<A: Writable> WorkingCopy<A> {
    /// Makes git's index hold `tree`, with as little work as possible.
    pub fn set_index(&mut self, tree: &TreeId) -> Result<()> {
        let index = self.repo.index();
        match &self.git_view.last_indexed {
            Some((old, stamp)) if *stamp == index.stamp() => {
                if old != tree {
                    index.stage(&self.repo.diff(old, tree).changes()?, tree)?;
                }
            }
            _ => index.reset(tree)?,
        }
        self.git_view.last_indexed = Some((tree.clone(), index.stamp()));
        Ok(())
    }

    /// Switches, and has git show the tree as committed, since tests and checks may ask git.
    /// `restore_head` undoes the second part.
    pub fn switch_as_committed(&mut self, tree: &TreeId) -> Result<()> {
        self.switch(tree)?;
        let head = match self.git_view.true_head.clone() {
            Some(head) => head,
            None => self.repo.refs().head()?,
        };
        self.git_view.true_head = Some(head.clone());
        let mut commit = head.commit;
        if self.repo.tree_of(&commit)? != *tree {
            let objects = self.repo.objects();
            commit = objects.write_commit(tree, &[&commit], "An attempt, while it is tested\n")?;
        }
        self.repo.refs().set_head(&Head { commit, ..head })?;
        self.set_index(tree)
    }

    /// No file changes.
    pub fn restore_head(&mut self) -> Result<()> {
        let Some(head) = self.git_view.true_head.take() else {
            return Ok(());
        };
        self.repo.refs().set_head(&head)?;
        self.set_index(&self.repo.tree_of(&head.commit)?)
    }
}
