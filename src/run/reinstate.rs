//! Judges a rolled-back attempt again, once a person has approved it. No agent is called for it.

use anyhow::Result;

use super::judge::Judge;
use super::session::Session;
use crate::model::call::{Call, Ending, Usage};
use crate::model::event::{Event, Outcome, Stop};

/// It becomes a new iteration, with its changes on top of the present checkpoint. A run that
/// `was_finished` still is, if the attempt is rolled back again.
pub fn judge_again(
    session: &mut Session,
    judge: &mut Judge,
    number: usize,
    was_finished: bool,
) -> Result<Stop> {
    let original = session.state().iterations()[number - 1].clone();
    let repo = session.repo();
    let before = repo.tree_of(&repo.objects().first_parent(&original.commit)?)?;
    let tree = repo
        .graph()
        .reapply(&before, &original.tree, &session.checkpoint_tree()?)?;

    // The first verdict stopped at the first refusals. Any further ones are put to the person too.
    let request = original.call.request.clone();
    let call = Call {
        request: request.or(Some(format!(
            "it is part of iteration {number}, which was taken back"
        ))),
        ending: Ending::Finished,
        error: String::new(),
        blocked: None,
        denials: Vec::new(),
        usage: Usage::FREE,
        ..original.call
    };
    session.record(Event::IterationStarted {
        iteration: session.state().history().next_number(),
        agent: original.agent,
        users_tip: None,
    })?;
    session.save_attempt(&tree, call, Vec::new())?;
    judge.judge_attempt(session)?;

    let last = session.state().iterations().last();
    if last.is_some_and(|last| {
        last.done || (was_finished && (last.was_rolled_back() || judge.all_holds))
    }) {
        return Ok(Stop::new(Outcome::Complete, ""));
    }
    Ok(without_a_call(number))
}

pub fn without_a_call(number: usize) -> Stop {
    let message = format!("iteration {number} was judged again, and no agent was called");
    Stop::new(Outcome::Interrupted, message)
}
