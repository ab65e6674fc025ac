//! `RALPH_BLOCKED` in a task with a checklist sets one item aside, and the run goes on with the rest.
//! That lasts for one invocation, since a person may have helped before the next.

use anyhow::Result;

use super::session::Session;
use crate::model::checklist::{self, OpenItems};
use crate::model::event::{Outcome, Stop};
use crate::model::id::TreeId;
use crate::util::error::Exit;

pub fn open_items(session: &Session, tree: &TreeId) -> Result<OpenItems> {
    let iterations = session.state().history.iterations_of_invocation();
    let blocked = iterations
        .iter()
        .filter_map(|it| it.set_aside.as_deref().zip(it.call.blocked.as_deref()));
    Ok(checklist::set_aside(
        &session.checklist(tree)?.unwrap_or_default(),
        blocked,
    ))
}

/// The item with which the agent's reason begins, or else the next one. `None` if it has ticked
/// that very item, which only a person can sort out.
pub fn item_meant(session: &Session, tree: &TreeId, why: &str) -> Result<Option<String>> {
    let mut named = checklist::entries(&session.checklist(tree)?.unwrap_or_default());
    named.retain(|entry| why.starts_with(&format!("{}:", entry.text)));
    Ok(match named.iter().min_by_key(|entry| entry.ticked) {
        Some(entry) => (!entry.ticked).then(|| entry.text.clone()),
        None => open_items(session, tree)?.others.into_iter().next(),
    })
}

/// Ends the run once only such items are left, and names them in any other end.
pub fn end_of_invocation(items: &OpenItems, otherwise: Option<Stop>) -> Option<Stop> {
    if items.blocked.is_empty() {
        return otherwise;
    }
    let list = items
        .blocked
        .iter()
        .map(|it| format!("`{}`: {}", it.item, it.why));
    let message = format!(
        "the agent says it is blocked on {}",
        Vec::from_iter(list).join("; and on ")
    );
    // A budget that ends with nothing left to spend it on is not the reason.
    let has_graver_reason = otherwise
        .as_ref()
        .is_some_and(|stop| stop.outcome.exit() != Exit::NotDone);
    if items.others.is_empty() && !has_graver_reason {
        return Some(Stop::new(Outcome::Blocked, message));
    }
    otherwise.map(|stop| Stop::new(stop.outcome, format!("{}; {message}", stop.message)))
}
