//! `reviewer`: a second agent has no objection.

use anyhow::Result;

use super::condition::{Condition, Conversation, Tier};
use crate::model::reason::Reason;
use crate::model::task::Task;

pub struct Reviewer;

impl Condition for Reviewer {
    fn is_requested(&self, task: &Task) -> bool {
        task.conditions.reviewer.is_some()
    }

    fn describe(&self, _: &Task) -> Vec<String> {
        vec!["A reviewer who attacks your change with other inputs, edges and sibling cases finds no test that fails, and has no objection.".into()]
    }

    fn describe_for_report(&self, _: &Task) -> Vec<String> {
        vec!["A reviewing agent finds no test that fails, and has no objection.".into()]
    }

    fn tier(&self) -> Tier {
        Tier::AgentsWord(check)
    }
}

fn check(task: &Task, conversation: &mut dyn Conversation) -> Result<Option<Reason>> {
    match &task.conditions.reviewer {
        Some(reviewer) => conversation.ask_reviewer(reviewer),
        None => Ok(None),
    }
}
