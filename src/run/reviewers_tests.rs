//! Makes a reviewer's failing tests part of the run, as if the start commit had had them.

use anyhow::Result;

use super::commits::Message;
use super::session::Session;
use crate::git::Repo;
use crate::journal::RunRef;
use crate::model::change::{Change, Entry};
use crate::model::event::Event;
use crate::syntax::TestAdditions;
use crate::util::text;

pub const SUBJECT: &str = "the reviewer's failing tests";

/// Puts those of the last review on top of the checkpoint. Returns whether there were any.
pub fn commit(session: &mut Session) -> Result<bool> {
    let (repo, state) = (&session.repo, session.state());
    let Some(ref with_tests) = state.tests_to_commit else {
        return Ok(false);
    };
    let merged = repo.graph().pick(with_tests, &state.checkpoint)?;
    let commit = session.commit(&merged.tree, &Message::new(state.name(), SUBJECT))?;
    session.set_ref(RunRef::Edits(state.edits.len() + 1), &commit)?;
    session.announce(Event::TestsCommitted { commit })?;
    Ok(true)
}

/// The start's version of a file with just the tests that `change` adds, and the helpers beside them.
/// So the agent's other work in that file stays under the rules, and it cannot blunt those tests through
/// a helper of its own. `None` if the file is all the reviewer's.
pub fn added_to(repo: &Repo, at_start: Option<Entry>, change: &Change) -> Result<Option<Entry>> {
    if change.is_addition() {
        return Ok(None);
    }
    let read = |entry: &Option<Entry>| match entry {
        Some(Entry::File(blob) | Entry::Executable(blob)) => {
            Ok(text::decode(&repo.objects().read_blob(blob)?))
        }
        _ => anyhow::Ok(String::new()),
    };
    let (start, before) = (read(&at_start)?, read(&change.before)?);
    let helpers =
        TestAdditions::between(&start, &before, change.path.is_in_tests_folder()).helpers();
    let additions = TestAdditions::between(&before, &read(&change.after)?, true);
    let source = additions.added_to(&helpers.added_to(&start));
    repo.objects().write_file(source).map(Some)
}
