//! Budgets and breakers: go on, wait, escalate or stop. Pure.

use std::time::Duration;

use crate::change::Id;
use crate::event::{Call, Ending, Iteration, Outcome, Score};
use crate::state::State;
use crate::text;
use crate::verdict::Verdict;

const CRASHES: usize = 3;
const DENIED_CALLS: usize = 2;
const ANSWERS_REMEMBERED: usize = 5;
const SAME_ANSWER: f64 = 0.9;
/// Successive waits for a usage limit, in seconds. The last repeats.
const WAITS: [u64; 5] = [15, 60, 300, 900, 1800];
/// After this many waits in a row, the agent's word on when its limit lifts no longer shortens the wait.
const TRUSTED_RESETS: usize = 3;

#[derive(Debug, PartialEq)]
pub enum Next {
    Iterate,
    Escalate,
    Stop(Outcome, String),
}

/// What follows the last iteration. `now` is in milliseconds, as in the journal.
pub fn next(state: &State, start_tree: &Id, now: u64) -> Next {
    let task = &state.terms().task;
    let own = &state.iterations[state.invocation.agent_first..];
    if let Some(last) = own.last() {
        if last.done {
            return Next::Stop(Outcome::Complete, String::new());
        }
        if let Some((outcome, message)) = needs_person(state, last) {
            return Next::Stop(outcome, message);
        }
    }
    if let Some((outcome, message)) = spent_budget(state, now) {
        return Next::Stop(outcome, message);
    }
    let used = counted(&state.iterations[state.invocation.first..]).count();
    let out_of_iterations = used >= task.limits.max_iterations;
    let can_escalate = state.invocation.escalations < task.agents.escalate.len();
    match stuck(state, start_tree) {
        Some((outcome, message)) if !can_escalate => Next::Stop(outcome, message),
        _ if out_of_iterations => Next::Stop(
            Outcome::MaxIterations,
            format!("`max-iterations` allows {}", text::count(used, "iteration")),
        ),
        Some(_) => Next::Escalate,
        None => Next::Iterate,
    }
}

/// How long to wait before calling again after a usage limit, unless `max-wait` is used up.
pub fn wait(state: &State, until_reset: Option<Duration>) -> Option<Duration> {
    let waited = Duration::from_secs(state.invocation.waited);
    let left = state.terms().task.limits.max_wait.saturating_sub(waited);
    let backoff = Duration::from_secs(WAITS[state.invocation.waits.min(WAITS.len() - 1)]);
    let shortest = if state.invocation.waits < TRUSTED_RESETS {
        Duration::from_secs(1)
    } else {
        backoff
    };
    (left.as_secs() > 0).then(|| until_reset.unwrap_or(backoff).max(shortest).min(left))
}

pub fn time_left(state: &State, now: u64) -> Option<Duration> {
    let used = Duration::from_millis(now.saturating_sub(state.invocation.began));
    state
        .terms()
        .task
        .limits
        .max_time
        .map(|limit| limit.saturating_sub(used))
}

pub fn spent_budget(state: &State, now: u64) -> Option<(Outcome, String)> {
    let limits = &state.terms().task.limits;
    let spent = &state.invocation.spent;
    let unknown = |what: &str, key: &str| {
        format!("a call did not report its {what}, so `{key}` cannot be kept")
    };
    if time_left(state, now) == Some(Duration::ZERO) {
        return Some((Outcome::MaxTime, "`max-time` is used up".into()));
    }
    match limits.max_tokens {
        Some(limit) if spent.tokens >= limit => {
            return Some((
                Outcome::MaxTokens,
                format!("{} tokens used of {limit}", spent.tokens),
            ));
        }
        Some(_) if spent.tokens_unknown => {
            return Some((Outcome::MaxTokens, unknown("tokens", "max-tokens")));
        }
        _ => {}
    }
    match limits.max_cost {
        Some(limit) if spent.cost >= limit => Some((
            Outcome::MaxCost,
            format!("${:.2} spent of ${limit:.2}", spent.cost),
        )),
        Some(_) if spent.cost_unknown => Some((Outcome::MaxCost, unknown("cost", "max-cost"))),
        _ => None,
    }
}

pub fn login_failure(call: &Call) -> String {
    format!("the agent could not log in: {}", call.error)
}

/// A call cut short by a usage limit costs no iteration.
fn counted(iterations: &[Iteration]) -> impl DoubleEndedIterator<Item = &Iteration> {
    iterations
        .iter()
        .filter(|iteration| iteration.call.ending != Ending::UsageLimit)
}

/// How many of the current agent's latest iterations in a row satisfy `test`.
fn streak(state: &State, test: impl Fn(&Iteration) -> bool) -> usize {
    let own = state.iterations[state.invocation.agent_first..]
        .iter()
        .rev();
    own.filter(|it| it.call.ending != Ending::UsageLimit || it.verdict == Verdict::Kept)
        .take_while(|it| test(it))
        .count()
}

fn needs_person(state: &State, last: &Iteration) -> Option<(Outcome, String)> {
    if let Some(why) = &last.call.blocked {
        return Some((
            Outcome::Blocked,
            format!("the agent says it is blocked: {why}"),
        ));
    }
    if last.call.ending == Ending::LoginFailed {
        return Some((Outcome::AgentFailed, login_failure(&last.call)));
    }
    let crashes = streak(state, |it| {
        it.call.ending == Ending::Failed && it.verdict == Verdict::Unchanged
    });
    if crashes >= CRASHES.min(state.terms().task.limits.max_stalls) {
        let message = format!(
            "the agent failed {} and changed nothing: {}",
            text::count(crashes, "time"),
            last.call.error
        );
        return Some((Outcome::AgentFailed, message));
    }
    // Agents often meet a denial and work around it, so one that still edited is not blocked.
    let denied = streak(state, |it| {
        !it.call.denials.is_empty() && it.verdict == Verdict::Unchanged
    });
    (denied >= DENIED_CALLS).then(|| {
        (
            Outcome::Blocked,
            format!("the agent gets nowhere without {}", permission(last)),
        )
    })
}

/// What the iteration's call was denied, and where to grant it.
fn permission(iteration: &Iteration) -> String {
    let place = match iteration.agent.split(':').next() {
        Some("claude") => "with `--allowedTools` in `agent-args`",
        Some("codex") => "with `--add-dir` in `agent-args`",
        Some("gemini") => "with `--policy` in `agent-args`",
        _ => "in OPENCODE_PERMISSION",
    };
    format!(
        "permission for {}; grant it {place}",
        text::listing(&iteration.call.denials)
    )
}

/// Why the current agent should make way, with any denial that may be the cause.
fn stuck(state: &State, start_tree: &Id) -> Option<(Outcome, String)> {
    let (outcome, message) = stalled(state).or_else(|| repeating(state, start_tree))?;
    let denied = state
        .iterations
        .last()
        .filter(|last| !last.call.denials.is_empty());
    Some((
        outcome,
        message
            + &denied
                .map(|last| format!("; it lacked {}", permission(last)))
                .unwrap_or_default(),
    ))
}

fn stalled(state: &State) -> Option<(Outcome, String)> {
    let stalls = streak(state, |iteration| iteration.verdict != Verdict::Kept);
    (stalls >= state.terms().task.limits.max_stalls.max(1)).then(|| {
        (
            Outcome::Stalled,
            format!(
                "nothing was kept in {} in a row",
                text::count(stalls, "iteration")
            ),
        )
    })
}

fn repeating(state: &State, start_tree: &Id) -> Option<(Outcome, String)> {
    let own = &state.iterations[state.invocation.agent_first..];
    let (last, earlier) = own.split_last()?;
    let before = &state.iterations[..state.iterations.len() - 1];
    let mut checkpoints = before
        .iter()
        .filter(|it| it.verdict == Verdict::Kept)
        .map(|it| &it.tree)
        .chain([start_tree]);
    if last.verdict == Verdict::Kept && checkpoints.any(|tree| *tree == last.tree) {
        return Some((
            Outcome::Repeating,
            "the tree is back at an earlier checkpoint".into(),
        ));
    }
    let previous = before[state.invocation.first..]
        .last()
        .map_or(state.started.score, |it| it.score);
    let answer = last.call.answer.trim();
    let comparable = last.call.ending == Ending::Finished
        && !answer.is_empty()
        && !improved(previous, last.score);
    let alike = |other: &&Iteration| {
        comparable && text::similarity(answer, other.call.answer.trim()) >= SAME_ANSWER
    };
    let since_progress = counted(earlier)
        .rev()
        .take_while(|other| !improved(other.score, last.score));
    let twin = since_progress.take(ANSWERS_REMEMBERED).find(alike)?;
    Some((
        Outcome::Repeating,
        format!(
            "the agent answered as in iteration {}, and nothing improved",
            twin.iteration
        ),
    ))
}

fn improved(before: Score, after: Score) -> bool {
    after.passing > before.passing || after.open < before.open
}

#[cfg(test)]
pub mod tests;
