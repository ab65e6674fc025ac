//! What a person commits on a run's branch. It is never rolled back, and no rule applies to it.

use anyhow::Result;

use super::commits::{Message, PERSONS_EDITS};
use super::reviewers_tests;
use super::session::Session;
use crate::config::Terms;
use crate::git::Repo;
use crate::journal::{Edit, RunFolder, RunRef, State};
use crate::model::change::{Change, Entry};
use crate::model::event::Event;
use crate::model::id::{CommitId, TreeId};
use crate::syntax;
use crate::util::{lines, text, toml};

/// Makes a person's commits on the run's branch part of the checkpoint. Returns whether there were any.
pub fn take_up_commits(session: &mut Session) -> Result<bool> {
    let tip = session.repo.refs().branch(session.state().branch());
    let commit = with_commits(
        &session.repo,
        session.folder(),
        session.state(),
        tip.as_ref(),
    )?;
    let (Some(tip), true) = (tip, commit != session.state().checkpoint) else {
        return Ok(false);
    };
    session.set_ref(RunRef::Edits(session.state().edits.len() + 1), &commit)?;
    session.announce(Event::EditsCommitted { commit })?;
    session.set_ref(RunRef::Followed, &tip)?;
    session.move_branch()?;
    Ok(true)
}

/// The checkpoint, with whatever a person has done to bring the run's branch to `tip`. If the run has
/// gone on meanwhile, the two are merged, and where they conflict the person's file wins.
pub fn with_commits(
    repo: &Repo,
    folder: &RunFolder,
    state: &State,
    tip: Option<&CommitId>,
) -> Result<CommitId> {
    let checkpoint = &state.checkpoint;
    let followed = repo.refs().get(&folder.ref_name(RunRef::Followed));
    let followed = followed.as_ref().unwrap_or(checkpoint);
    let Some(tip) = tip.filter(|tip| *tip != followed && *tip != checkpoint) else {
        return Ok(checkpoint.clone());
    };
    if followed == checkpoint {
        return Ok(tip.clone());
    }
    let merged = repo.graph().reapply(followed, tip, checkpoint)?;
    let message = Message::new(state.name(), PERSONS_EDITS).to_string();
    repo.write_commit(&merged.tree, &[checkpoint, tip], &message)
}

/// The tree from which a run's rules count: its start, with a person's edits and a reviewer's tests.
pub fn start_with_edits(repo: &Repo, start: &CommitId, edits: &[Edit]) -> Result<TreeId> {
    let mut tree = repo.tree_of(start)?;
    for edit in edits {
        let changes = repo.changes(&edit.before, &edit.after)?;
        let at_start = repo.files(&tree)?;
        let mut persons_files = Vec::new();
        for change in changes {
            let at_start = at_start.entry(&change.path);
            let own_part = match edit.is_reviewers {
                true => reviewers_tests::added_to(repo, at_start, &change)?,
                false => without_agents_part(repo, at_start, &change)?,
            };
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
    objects.write_file(own).map(Some)
}
