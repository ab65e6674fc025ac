//! `until = "fixed-point"`: one whole pass of the agent changes nothing.

use super::condition::{Condition, Tier, Word};
use crate::model::call::Ending;
use crate::model::iteration::Verdict;
use crate::model::reason::{Kind, Reason};
use crate::model::task::Task;

pub const CONDITION: Condition = Condition {
    is_requested: |task| task.conditions.fixed_point,
    describe,
    validate: None,
    tier: Tier::AgentsWord(check),
};

fn describe(_: &Task) -> Vec<String> {
    vec!["A whole pass finds nothing worth changing. If this one does not, change no file.".into()]
}

fn check(Word { call, verdict, .. }: &Word) -> Option<Reason> {
    // An agent that crashed or was hindered also changes nothing, which shows nothing.
    let was_whole_pass =
        call.ending == Ending::Finished && call.denials.is_empty() && call.blocked.is_none();
    let message = "the gates pass, and no whole pass has yet left everything as it was";
    (!was_whole_pass || *verdict != Verdict::Unchanged)
        .then(|| Reason::new(Kind::FixedPoint, message))
}
