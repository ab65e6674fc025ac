//! What a person has written. It is committed as theirs, and no rule applies to it.

use anyhow::Result;

use super::commits::Message;
use crate::cargo::Workspace;
use crate::config::Terms;
use crate::git::Repo;
use crate::journal::PersonsEdit;
use crate::model::change::{Change, Entry};
use crate::model::id::{CommitId, TreeId};
use crate::model::layout::manifest_in;
use crate::model::path::RepoPath;
use crate::model::task::Task;
use crate::syntax;
use crate::util::error::refuse;
use crate::util::{lines, text, toml};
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
        copy.respect_hidden_edits()?;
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

/// The tree from which a run's rules count: its start, with the edits that a person has made since.
pub fn start_with_edits(repo: &Repo, start: &CommitId, edits: &[PersonsEdit]) -> Result<TreeId> {
    let mut tree = repo.tree_of(start)?;
    for edit in edits {
        let changes = repo
            .diff(&repo.tree_of(&edit.before)?, &repo.tree_of(&edit.after)?)
            .changes()?;
        let at_start = repo.files(&tree)?;
        let mut persons_files = Vec::new();
        for change in changes {
            let own_part = without_agents_part(repo, at_start.entry(&change.path), &change)?;
            persons_files.push((change.path, own_part.or(change.after)));
        }
        tree = repo.objects().edit_tree(&tree, persons_files)?;
    }
    Ok(tree)
}

/// The file as a person left it, less what the agent had done to other places in it. Otherwise any
/// edit would hide the findings in that file. Returns `None` if the two cannot be told apart.
fn without_agents_part(
    repo: &Repo,
    at_start: Option<Entry>,
    edit: &Change,
) -> Result<Option<Entry>> {
    let (Some(Entry::File(start)), Some(Entry::File(before)), Some(Entry::File(after))) =
        (&at_start, &edit.before, &edit.after)
    else {
        return Ok(None);
    };
    if start == before || edit.path.file_name() == "Cargo.lock" {
        return Ok(None);
    }
    let objects = repo.objects();
    let after = objects.read_blob(after)?;
    let own = lines::without_first_change(
        &objects.read_blob(start)?,
        &objects.read_blob(before)?,
        &after,
    );

    // The person's lines may make sense only within the agent's table or block.
    let own_text = text::decode(&own);
    let is_sound = match edit.path.file_name() {
        "Cargo.toml" => {
            !toml::to_json(&own_text).is_null()
                && Terms::of(&own_text) == Terms::of(&text::decode(&after))
        }
        _ => !edit.path.has_extension("rs") || syntax::is_balanced(&own_text),
    };
    if !is_sound {
        return Ok(None);
    }
    Ok(Some(Entry::File(objects.write_blob(&own)?)))
}
