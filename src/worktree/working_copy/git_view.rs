//! What git says about a working copy: its HEAD and its index.

use anyhow::Result;

use super::{WorkingCopy, Writable};
use crate::git::{Flag, Flags, Head};
use crate::model::id::{CommitId, TreeId};
use crate::model::progress::Progress;
use crate::worktree::{displaced, notices};

impl<A: Writable> WorkingCopy<A> {
    /// Makes git's index hold `tree`, with as little work as possible.
    pub fn set_index(&mut self, tree: &TreeId) -> Result<()> {
        let (index, flags) = (self.repo.index(), &self.flags());
        match &self.git_view.last_indexed {
            Some((old, stamp)) if *stamp == index.stamp() => {
                if old != tree {
                    index.stage(&self.repo.diff(old, tree).changes()?, flags)?;
                }
            }
            _ => index.reset(tree, flags)?,
        }
        self.git_view.last_indexed = Some((tree.clone(), index.stamp()));
        Ok(())
    }

    /// Without its flag, git would take an absent file for deleted.
    fn flags(&self) -> Flags {
        let absent = self.tracked.absent().iter();
        let mut flags = Flags::from_iter(absent.map(|path| (path.clone(), Flag::SkipWorktree)));
        flags.extend(self.hidden.flags.clone());
        flags
    }

    /// Stages how `after` differs from `before`, and keeps whatever else is staged.
    pub fn stage(&self, before: &TreeId, after: &TreeId) -> Result<()> {
        if before == after {
            return Ok(());
        }
        let changes = self.repo.diff(before, after).changes()?;
        self.repo.index().stage(&changes, &self.flags())
    }

    /// Lets a git command that a person has begun here come to its end.
    pub fn wait_for_git(&self, progress: &dyn Progress) {
        let branch = self
            .git_view
            .true_head
            .as_ref()
            .and_then(|it| it.branch.as_deref());
        let since = self.git_view.since;
        self.repo
            .locks()
            .wait_in_run(branch.unwrap_or_default(), since, progress);
    }

    /// Puts HEAD and its branch at the commit. No file changes.
    pub fn point_head_at(&mut self, head: &Head) -> Result<()> {
        self.move_head(head)?;
        self.git_view.true_head = Some(head.clone());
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
        self.move_head(&Head { commit, ..head })?;
        self.set_index(tree)
    }

    /// No file changes, and nor does the index, which most often is right for what comes next.
    pub fn restore_head(&mut self) -> Result<()> {
        match self.git_view.true_head.clone() {
            Some(head) => self.move_head(&head),
            None => Ok(()),
        }
    }

    /// An agent or a person may have moved HEAD or the branch, and we cannot tell which of them.
    fn move_head(&mut self, head: &Head) -> Result<()> {
        let refs = self.repo.refs();
        if let Some(branch) = &head.branch {
            loop {
                let tip = refs.branch(branch);
                if let Some(tip) = &tip
                    && self.would_be_lost(tip, head)
                    && !refs.was_last_moved_by_us(branch)
                {
                    self.displace_commit(tip, &format!("`{branch}`"))?;
                }
                if refs.move_branch(branch, tip.as_ref(), &head.commit)? {
                    break;
                }
            }
            match (refs.current_branch(), refs.get("HEAD")) {
                (None, Some(found)) if self.would_be_lost(&found, head) => {
                    self.displace_commit(&found, "HEAD")?;
                }
                (Some(other), _) if other != *branch && self.git_view.last_commit.is_some() => {
                    let message = format!(
                        "someone switched this checkout to `{other}`, and it is back on `{branch}`"
                    );
                    notices::add(&self.repo, message)?;
                }
                _ => {}
            }
        }
        refs.attach_head(head)?;
        self.git_view.last_commit = Some(head.commit.clone());
        Ok(())
    }

    fn would_be_lost(&self, commit: &CommitId, new_head: &Head) -> bool {
        self.git_view.last_commit.as_ref() != Some(commit)
            && !self.repo.graph().contains(&new_head.commit, commit)
    }

    fn displace_commit(&self, commit: &CommitId, found_at: &str) -> Result<()> {
        let name = displaced::keep_commit(&self.repo, commit)?;
        let message = format!(
            "someone moved {found_at} to {}, and the run has taken it back; that commit is kept as \
             {name}",
            commit.short()
        );
        notices::add(&self.repo, message)
    }
}
