//! `reviewer`: a second agent has no objection.

use super::condition::{Condition, Tier};
use crate::model::task::Task;

pub const CONDITION: Condition = Condition {
    is_requested: |task| task.conditions.reviewer.is_some(),
    describe,
    validate: None,
    tier: Tier::Review,
};

fn describe(_: &Task) -> Vec<String> {
    vec!["A reviewer who attacks your change with other inputs, edges and sibling cases finds no test that fails, and has no objection.".into()]
}
