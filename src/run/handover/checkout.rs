//! Takes the user's checkout to their branch, with or without the run's work.

use std::path::Path;

use anyhow::Result;

use super::plan::{CheckoutMove, LastStep};
use crate::git::{Head, Repo};
use crate::model::change::Change;
use crate::model::id::{CommitId, TreeId};
use crate::worktree::{ForRun, WorkingCopy};

pub enum Moved {
    To(CommitId),
    /// A person has moved HEAD or the branch since the plan was made.
    Overtaken,
    CommitRefused,
}

/// Any of the steps may have been taken already.
pub fn make(repo: &Repo, step: &CheckoutMove) -> Result<Moved> {
    let merged_as = merged_as(repo, step);
    let at_the_end = merged_as.clone().map(|commit| Head {
        commit,
        ..step.onto.clone()
    });
    // HEAD is where it began, or on the user's branch before or after that has moved.
    let now = repo.refs().head().ok();
    let is_on_its_way = now == step.from
        || now.as_ref() == Some(&step.onto)
        || (now.is_some() && now == at_the_end);
    if !is_on_its_way {
        // The branch moves last, so if it has the work then nothing is left to do here.
        return Ok(merged_as.map_or(Moved::Overtaken, Moved::To));
    }

    let mut copy = WorkingCopy::for_run(repo, &step.files_before)?;
    copy.respect_hidden_edits()?;
    copy.switch(&step.files_after)?;
    let mut mover = Mover { repo, step, copy };
    match &step.last_step {
        LastStep::GoBack { saved_index } => mover.go_back(saved_index.as_deref()),
        LastStep::Advance(commit) => mover.advance(commit),
        LastStep::Commit { tree, message } => mover.commit(tree, message, merged_as),
    }
}

/// Where the user's branch is now, or their detached HEAD.
fn tip(repo: &Repo, onto: &Head) -> Option<CommitId> {
    match &onto.branch {
        Some(branch) => repo.refs().branch(branch),
        None => repo
            .refs()
            .get("HEAD")
            .filter(|_| repo.refs().current_branch().is_none()),
    }
}

/// The commit with the run's work, if the user's branch has that already.
fn merged_as(repo: &Repo, step: &CheckoutMove) -> Option<CommitId> {
    let mut commit = tip(repo, &step.onto)?;
    let (tree, message) = match &step.last_step {
        LastStep::GoBack { .. } => return None,
        LastStep::Advance(to) => return repo.graph().contains(&commit, to).then(|| to.clone()),
        LastStep::Commit { tree, message } => (tree, message),
    };
    if commit == step.onto.commit {
        return None;
    }
    let objects = repo.objects();
    while objects.first_parent(&commit).ok()? != step.onto.commit {
        commit = objects.first_parent(&commit).ok()?;
    }
    // A hook may have changed either the files or the message.
    let is_ours = repo.tree_of(&commit).ok()? == *tree
        || objects
            .message_of(&commit)
            .ok()?
            .starts_with(message.trim_end());
    is_ours.then_some(commit)
}

/// What is left to do once the files are in place.
struct Mover<'a> {
    repo: &'a Repo,
    step: &'a CheckoutMove,
    copy: WorkingCopy<ForRun>,
}

impl Mover<'_> {
    fn go_back(&mut self, saved_index: Option<&Path>) -> Result<Moved> {
        let onto = &self.step.onto;
        self.copy.release_backups()?;
        match saved_index {
            Some(saved) => self.repo.index().restore(saved)?,
            None => self.copy.set_index(&self.repo.tree_of(&onto.commit)?)?,
        }
        self.go_to_branch()?;
        Ok(Moved::To(onto.commit.clone()))
    }

    fn advance(&mut self, commit: &CommitId) -> Result<Moved> {
        let (onto, tree) = (&self.step.onto, self.repo.tree_of(commit)?);
        self.copy.stage(&self.tree_before()?, &tree)?;
        if let Some(branch) = &onto.branch {
            let expected = tip(self.repo, onto).map(|_| &onto.commit);
            if !self.repo.refs().move_branch(branch, expected, commit)? {
                self.undo(&tree)?;
                return Ok(Moved::Overtaken);
            }
        }
        self.repo.refs().attach_head(&Head {
            commit: commit.clone(),
            ..onto.clone()
        })?;
        Ok(Moved::To(commit.clone()))
    }

    /// `made` is the commit, if git has made it already.
    fn commit(&mut self, tree: &TreeId, message: &str, made: Option<CommitId>) -> Result<Moved> {
        let (repo, onto) = (self.repo, &self.step.onto);
        self.copy.stage(&self.tree_before()?, tree)?;
        if made.is_none() {
            let has_moved = tip(repo, onto).is_some_and(|tip| tip != onto.commit);
            if has_moved {
                self.undo(tree)?;
                return Ok(Moved::Overtaken);
            }
            self.go_to_branch()?;
            let temporary_index = repo.checkout_store().join("squash-index");
            if !repo
                .index()
                .commit_as_user(tree, message, &temporary_index)?
            {
                repo.refs()
                    .attach_head(self.step.from.as_ref().unwrap_or(onto))?;
                self.undo(tree)?;
                return Ok(Moved::CommitRefused);
            }
        }
        // A hook may have changed the tree.
        self.copy.stage(tree, &repo.head_tree()?)?;
        Ok(Moved::To(repo.refs().head()?.commit))
    }

    /// Makes the user's branch anew if it has been deleted.
    fn go_to_branch(&self) -> Result<()> {
        let onto = &self.step.onto;
        if let Some(branch) = &onto.branch
            && tip(self.repo, onto).is_none()
        {
            self.repo.refs().move_branch(branch, None, &onto.commit)?;
        }
        self.repo.refs().attach_head(onto)
    }

    fn tree_before(&self) -> Result<TreeId> {
        let from = self.step.from.as_ref().unwrap_or(&self.step.onto);
        self.repo.tree_of(&from.commit)
    }

    /// Takes the files and the index back from `merged`, except where a person has just committed.
    fn undo(&mut self, merged: &TreeId) -> Result<()> {
        let (repo, step) = (self.repo, self.step);
        let head = repo.files(&repo.head_tree()?)?;
        let mut written = repo.diff(&step.files_before, &step.files_after).changes()?;
        written.retain(|change| head.entry(&change.path) != change.after);
        let files = repo
            .objects()
            .edit_tree(&step.files_after, written.iter().map(Change::to_undo))?;
        self.copy.switch(&files)?;

        let staged = repo.diff(&self.tree_before()?, merged).changes()?;
        let as_in_head = staged
            .into_iter()
            .map(|it| (it.path.clone(), head.entry(&it.path)));
        self.copy
            .stage(merged, &repo.objects().edit_tree(merged, as_in_head)?)
    }
}
