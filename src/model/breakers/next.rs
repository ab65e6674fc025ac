//! The order in which done, the breakers and the budgets are asked.

use super::{budgets, patterns};

use crate::model::event::{Outcome, Stop};
use crate::model::history::History;
use crate::model::id::TreeId;
use crate::model::task::Task;
use crate::util::clock::Millis;
use crate::util::text;

#[derive(Debug, PartialEq)]
pub enum Next {
    Iterate,
    Escalate,
    Stop(Stop),
}

pub fn next(task: &Task, history: &History, start_tree: &TreeId, now: Millis) -> Next {
    if history
        .iterations_of_agent()
        .last()
        .is_some_and(|last| last.done)
    {
        return Next::Stop(Stop::new(Outcome::Complete, ""));
    }
    if let Some(stop) = patterns::needs_person(task, history) {
        return Next::Stop(stop);
    }
    if let Some(stop) = budgets::exhausted(&task.limits, history.invocation(), now) {
        return Next::Stop(stop);
    }

    let stuck = patterns::stuck(task, history, start_tree);
    let can_escalate = history.invocation().escalations < task.agents.escalate.len();
    let used = history.invocation().iterations;
    match stuck {
        Some(stop) if !can_escalate => Next::Stop(stop),
        _ if used >= task.limits.max_iterations => {
            let message = format!("`max-iterations` allows {}", text::count(used, "iteration"));
            Next::Stop(Stop::new(Outcome::MaxIterations, message))
        }
        Some(_) => Next::Escalate,
        None => Next::Iterate,
    }
}
