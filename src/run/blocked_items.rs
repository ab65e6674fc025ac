//! `RALPH_BLOCKED` in a task with a checklist sets one item aside, and the run goes on with the rest.
//! That lasts for one invocation, since a person may have helped before the next.

use anyhow::Result;

use super::session::Session;
use crate::model::change::Files;
use crate::model::checklist;
use crate::model::event::{Outcome, Stop};
use crate::model::id::TreeId;
use crate::util::error::Exit;

/// Each item that is set aside and still open in this tree, with the agent's reason.
pub fn set_aside(session: &Session, tree: &TreeId) -> Result<Vec<(String, String)>> {
    Ok(split(session, tree)?.0)
}

/// The first open item that is not set aside.
pub fn next_item(session: &Session, tree: &TreeId) -> Result<Option<String>> {
    Ok(split(session, tree)?.1.into_iter().next())
}

/// The end of a run in which only such items are left, or that has ended with some among the rest.
pub fn amend(session: &Session, stop: Option<Stop>) -> Result<Option<Stop>> {
    let (blocked, others) = split(session, &session.checkpoint_tree()?)?;
    if blocked.is_empty() {
        return Ok(stop);
    }
    let list = blocked.iter().map(|(item, why)| format!("`{item}`: {why}"));
    let message = format!(
        "the agent says it is blocked on {}",
        Vec::from_iter(list).join("; and on ")
    );
    Ok(match stop {
        Some(stop) if !others.is_empty() || stop.outcome.exit() != Exit::NotDone => Some(
            Stop::new(stop.outcome, format!("{}; {message}", stop.message)),
        ),
        _ => others
            .is_empty()
            .then(|| Stop::new(Outcome::Blocked, message)),
    })
}

type Blocked = Vec<(String, String)>;

fn split(session: &Session, tree: &TreeId) -> Result<(Blocked, Vec<String>)> {
    let Some(path) = &session.task().conditions.checklist else {
        return Ok(Default::default());
    };
    let markdown = session.repo().files(tree)?.text(path).unwrap_or_default();
    let mut open = Vec::from_iter(
        checklist::open_items(&markdown)
            .into_iter()
            .map(|it| it.text),
    );
    let mut blocked = Vec::new();
    for iteration in session.state().history().iterations_of_invocation() {
        if let (Some(item), Some(why)) = (&iteration.set_aside, &iteration.call.blocked) {
            // An agent may add a note to an item.
            let position = open.iter().position(|text| text == item);
            if let Some(position) = position.or(open.iter().position(|text| text.starts_with(item)))
            {
                blocked.push((open.remove(position), why.clone()));
            }
        }
    }
    Ok((blocked, open))
}
