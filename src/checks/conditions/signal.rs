//! `require-signal`: the agent says that it is done.

use super::condition::{Condition, Tier, Word};
use crate::model::call::Call;
use crate::model::reason::{Kind, Reason};
use crate::model::task::Task;
use crate::model::{checklist, markers};

pub const CONDITION: Condition = Condition {
    is_requested: |task| task.conditions.require_signal,
    describe,
    validate: None,
    tier: Tier::AgentsWord(check),
};

fn describe(_: &Task) -> Vec<String> {
    vec![format!(
        "You say so: once everything is done, and not before, end your answer with the line \
             `EXIT_SIGNAL: true`, {}.",
        markers::UNQUOTED
    )]
}

fn check(word: &Word) -> Option<Reason> {
    let is_given = word.call.signalled || word.checklist.as_deref().is_some_and(checklist_signals);
    let message =
        "the gates pass, and the agent has not said `EXIT_SIGNAL: true` on a line of its own";
    (!is_given).then(|| Reason::new(Kind::Signal, message))
}

/// The answer goes along, since it is all that tells the next call which part that is.
pub fn unfinished(call: &Call) -> Reason {
    let message = "the gates pass, and the agent has said that part of the goal is left";
    Reason::new(Kind::Signal, message).with_output(&markers::without_markers(&call.answer))
}

fn checklist_signals(markdown: &str) -> bool {
    let entries = checklist::entries(markdown);
    let is_ticked = entries
        .iter()
        .any(|entry| entry.ticked && entry.text == checklist::COMPLETE);
    // In a file with code blocks, a marker line may be only an example.
    is_ticked || (!markdown.contains("```") && markers::signals_exit(markdown))
}
