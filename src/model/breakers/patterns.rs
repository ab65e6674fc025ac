//! The patterns in the latest iterations which show that going on is pointless.

use crate::model::agent::Agent;
use crate::model::call::{Call, Ending};
use crate::model::event::{Outcome, Stop};
use crate::model::history::History;
use crate::model::id::TreeId;
use crate::model::iteration::{Iteration, Verdict};
use crate::model::task::Task;
use crate::util::text;

const MOST_CRASHES: usize = 3;
const MOST_DENIED_CALLS: usize = 2;
const ANSWERS_REMEMBERED: usize = 5;
/// Two answers that are at least this similar count as the same.
const SAME_ANSWER: f64 = 0.9;
/// A kept attempt of this many lines is headway, though no test shows it and the answer is like the last.
const REAL_WORK: usize = 8;

/// Faults that no other agent could mend.
pub fn needs_person(task: &Task, history: &History) -> Option<Stop> {
    let last = history.iterations_of_agent().last()?;
    if let Some(stop) = says_blocked(last) {
        return Some(stop);
    }
    if last.call.ending == Ending::LoginFailed {
        return Some(login_failure(&last.call));
    }

    let crashes = streak(history, |iteration| {
        iteration.verdict == Verdict::Unchanged && iteration.call.ending == Ending::Failed
    });
    if crashes >= MOST_CRASHES.min(task.limits.max_stalls) {
        let times = text::count(crashes, "time");
        let message = format!(
            "the agent failed {times} and changed nothing: {}",
            last.call.error
        );
        return Some(Stop::new(Outcome::AgentFailed, message));
    }

    // Agents often work around a denial, so one that still edited something is not blocked.
    let denied_calls = streak(history, |iteration| {
        iteration.verdict == Verdict::Unchanged && !iteration.call.denials.is_empty()
    });
    if denied_calls >= MOST_DENIED_CALLS {
        let message = format!(
            "the agent gets nowhere without {}",
            missing_permission(last)
        );
        return Some(Stop::new(Outcome::Blocked, message));
    }
    None
}

/// A block on one item of a checklist does not end the run yet.
pub fn says_blocked(iteration: &Iteration) -> Option<Stop> {
    let why = iteration.call.blocked.as_ref()?;
    let message = format!("the agent says it is blocked: {why}");
    (iteration.set_aside.is_none()).then(|| Stop::new(Outcome::Blocked, message))
}

pub fn login_failure(call: &Call) -> Stop {
    Stop::new(
        Outcome::AgentFailed,
        format!(
            "the agent could not log in, or has no credit: {}",
            call.error
        ),
    )
}

/// Why the current agent should make way for another.
pub fn stuck(task: &Task, history: &History, start_tree: &TreeId) -> Option<Stop> {
    let mut stop = fix_is_spent(task, history)
        .or_else(|| stalled(task, history))
        .or_else(|| back_at_a_checkpoint(history, start_tree))
        .or_else(|| same_answer(history))?;
    if let Some(last) = history.iterations().last()
        && !last.call.denials.is_empty()
    {
        stop.message += &format!("; it lacked {}", missing_permission(last));
    }
    Some(stop)
}

/// The built-in agent does the same each time, except that it spares the tests after a rollback.
fn fix_is_spent(task: &Task, history: &History) -> Option<Stop> {
    let (last, earlier) = history.iterations_of_agent().split_last()?;
    let would_differ = match last.verdict {
        Verdict::RolledBack => !earlier.iter().any(Iteration::was_rolled_back),
        // Only a further pass can show the fixed point.
        Verdict::Kept => task.conditions.fixed_point,
        Verdict::Unchanged => false,
    };
    let is_spent = Agent::named(&last.agent) == Some(Agent::Fix)
        && last.call.ending == Ending::Finished
        && !would_differ;
    is_spent.then(|| {
        Stop::new(
            Outcome::Stalled,
            "`fix` has done all that it can, and the rest needs a model",
        )
    })
}

fn stalled(task: &Task, history: &History) -> Option<Stop> {
    let stalls = streak(history, |iteration| {
        !iteration.was_kept() || was_kept_in_vain(task, history, iteration)
    });
    if stalls < task.limits.max_stalls.max(1) {
        return None;
    }
    let missed = match task.conditions.metric {
        Some(_) => "gained",
        None => "kept",
    };
    let message = format!(
        "nothing was {missed} in {} in a row",
        text::count(stalls, "iteration")
    );
    Some(Stop::new(Outcome::Stalled, message))
}

/// While a metric wants more, an attempt has to gain, or else to leave less of the rest to do.
fn was_kept_in_vain(task: &Task, history: &History, iteration: &Iteration) -> bool {
    let (Some(metric), Some(standing)) = (&task.conditions.metric, iteration.score.metric) else {
        return false;
    };
    metric.wants_more(standing)
        && !iteration.has_gained
        && iteration.score.open >= history.score_before(iteration).open
}

fn back_at_a_checkpoint(history: &History, start_tree: &TreeId) -> Option<Stop> {
    let last = history
        .iterations_of_agent()
        .last()
        .filter(|last| last.was_kept())?;
    let mut earlier = history.iterations().iter().rev().skip(1);
    let was_here_before = last.tree == *start_tree
        || earlier.any(|iteration| iteration.was_kept() && iteration.tree == last.tree);
    was_here_before.then(|| {
        Stop::new(
            Outcome::Repeating,
            "the tree is back at an earlier checkpoint",
        )
    })
}

fn same_answer(history: &History) -> Option<Stop> {
    let (last, earlier) = history.iterations_of_agent().split_last()?;
    let answer = last.call.answer.trim();
    if last.call.ending != Ending::Finished
        || answer.is_empty()
        || last.has_gained
        || (last.was_kept() && last.lines_added + last.lines_removed >= REAL_WORK)
        || last.set_aside.is_some()
        || last.score.improves_on(history.score_before(last))
    {
        return None;
    }
    let twin = earlier
        .iter()
        .rev()
        .filter(|other| other.call.ending != Ending::UsageLimit)
        .take_while(|other| !other.has_gained && !last.score.improves_on(other.score))
        .take(ANSWERS_REMEMBERED)
        .find(|other| text::similarity(answer, other.call.answer.trim()) >= SAME_ANSWER)?;
    let message = format!(
        "the agent answered as in iteration {}, and nothing improved",
        twin.number
    );
    Some(Stop::new(Outcome::Repeating, message))
}

/// How many of the current agent's latest iterations in a row fit the pattern.
fn streak(history: &History, fits: impl Fn(&Iteration) -> bool) -> usize {
    history
        .iterations_of_agent()
        .iter()
        .rev()
        // A usage limit is not the agent's fault, so it neither adds to a streak nor ends one.
        .filter(|iteration| iteration.call.ending != Ending::UsageLimit || iteration.was_kept())
        // Nor does finding that an item of the checklist is a person's job.
        .filter(|iteration| iteration.set_aside.is_none() || iteration.was_kept())
        .take_while(|iteration| fits(iteration))
        .count()
}

/// What the iteration's call was denied, and where to grant it.
fn missing_permission(iteration: &Iteration) -> String {
    let denied = format!("permission for {}", text::listing(&iteration.call.denials));
    match Agent::named(&iteration.agent).and_then(|agent| agent.preset()) {
        Some(preset) => format!("{denied}; grant it {}", preset.where_to_grant()),
        None => denied,
    }
}
