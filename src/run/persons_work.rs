//! What a person has written. It is committed as theirs, and no rule applies to it.

use anyhow::Result;

use super::commits::Message;
use crate::cargo::Workspace;
use crate::git::Repo;
use crate::journal::PersonsEdit;
use crate::model::change::Change;
use crate::model::id::{CommitId, TreeId};
use crate::model::layout::manifest_in;
use crate::model::path::RepoPath;
use crate::model::task::Task;
use crate::util::error::refuse;
use crate::worktree::{Access, WorkingCopy};

#[derive(Clone)]
pub struct PersonsWork {
    /// A new commit on top of HEAD, or HEAD itself if nothing was uncommitted.
    pub commit: CommitId,
    /// The files that differ from HEAD.
    pub included: Vec<RepoPath>,
    /// The untracked files that stay out of it.
    pub left_out: Vec<RepoPath>,
}

impl PersonsWork {
    /// No ref moves. The commit is named after the first of the tasks.
    pub fn commit(
        copy: &mut WorkingCopy<impl Access>,
        workspace: &Workspace,
        tasks: &[&Task],
        subject: &str,
    ) -> Result<PersonsWork> {
        let tree = copy.snapshot_persons_work(workspace.folder(), workspace.layout(), tasks)?;
        let repo = copy.repo();
        let manifest = manifest_in(workspace.folder());
        if repo.files(&tree)?.entry(&manifest).is_none() {
            return Err(refuse(
                format!("git ignores `{manifest}`, so no work on this project could be committed"),
                "run `git init` in the project, or stop ignoring it",
            ));
        }

        let mut commit = repo.refs().head()?.commit;
        let changes = repo.diff(&repo.tree_of(&commit)?, &tree).changes()?;
        if !changes.is_empty() {
            let message = Message::new(&tasks[0].name, subject).to_string();
            commit = repo.objects().write_commit(&tree, &[&commit], &message)?;
        }
        Ok(PersonsWork {
            commit,
            included: changes.into_iter().map(|change| change.path).collect(),
            left_out: copy.visibly_untracked(),
        })
    }
}

/// The tree from which a run's rules count: its start, with each file that a person has edited
/// since.
pub fn start_with_edits(repo: &Repo, start: &CommitId, edits: &[PersonsEdit]) -> Result<TreeId> {
    let mut tree = repo.tree_of(start)?;
    for edit in edits {
        let changes = repo
            .diff(&repo.tree_of(&edit.before)?, &repo.tree_of(&edit.after)?)
            .changes()?;
        tree = repo
            .objects()
            .edit_tree(&tree, changes.iter().map(Change::to_edit))?;
    }
    Ok(tree)
}
