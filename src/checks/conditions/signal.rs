//! `require-signal`: the agent says that it is done.

use anyhow::Result;

use super::condition::{Condition, Conversation, Tier};
use crate::model::call::Call;
use crate::model::reason::{Kind, Reason};
use crate::model::task::Task;
use crate::model::{checklist, markers};

pub struct Signal;

impl Condition for Signal {
    fn is_requested(&self, task: &Task) -> bool {
        task.conditions.require_signal
    }

    fn describe(&self, _: &Task) -> Vec<String> {
        vec![format!(
            "You say so: once everything is done, and not before, end your answer with the line \
             `EXIT_SIGNAL: true`, {}.",
            markers::UNQUOTED
        )]
    }

    fn describe_for_report(&self, _: &Task) -> Vec<String> {
        vec!["The agent says that it is done.".into()]
    }

    fn tier(&self) -> Tier {
        Tier::AgentsWord(check)
    }
}

fn check(task: &Task, conversation: &mut dyn Conversation) -> Result<Option<Reason>> {
    if conversation.call().signalled {
        return Ok(None);
    }
    if let Some(path) = &task.conditions.checklist
        && let Some(markdown) = conversation.read(path)?
        && checklist_signals(&markdown)
    {
        return Ok(None);
    }
    let message =
        "the gates pass, and the agent has not said `EXIT_SIGNAL: true` on a line of its own";
    Ok(Some(Reason::new(Kind::Signal, message)))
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
