//! `until = "fixed-point"`: one whole pass of the agent changes nothing.

use anyhow::Result;

use super::condition::{Condition, Conversation, Tier};
use crate::model::call::Ending;
use crate::model::iteration::Verdict;
use crate::model::reason::{Kind, Reason};
use crate::model::task::Task;

pub struct FixedPoint;

impl Condition for FixedPoint {
    fn is_requested(&self, task: &Task) -> bool {
        task.conditions.fixed_point
    }

    fn describe(&self, _: &Task) -> Vec<String> {
        vec![
            "A whole pass finds nothing worth changing. If this one does not, change no file."
                .into(),
        ]
    }

    fn describe_for_report(&self, _: &Task) -> Vec<String> {
        vec!["A whole pass changes nothing.".into()]
    }

    fn tier(&self) -> Tier {
        Tier::AgentsWord(check)
    }
}

fn check(_: &Task, conversation: &mut dyn Conversation) -> Result<Option<Reason>> {
    // An agent that crashed or was hindered also changes nothing, which shows nothing.
    let call = conversation.call();
    let was_whole_pass =
        call.ending == Ending::Finished && call.denials.is_empty() && call.blocked.is_none();
    if was_whole_pass && conversation.verdict() == Verdict::Unchanged {
        return Ok(None);
    }
    let message = "the gates pass, and no whole pass has yet left everything as it was";
    Ok(Some(Reason::new(Kind::FixedPoint, message)))
}
