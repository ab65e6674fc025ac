//! The limits on time, tokens, cost and waiting.

use std::time::Duration;

use crate::model::call::Usage;
use crate::model::event::{Outcome, Stop};
use crate::model::history::Invocation;
use crate::model::task::Limits;
use crate::util::clock::{self, Millis};

/// Successive waits for a usage limit, in seconds. The last one repeats.
const BACKOFF: [u64; 5] = [15, 60, 300, 900, 1800];
/// After this many waits in a row, we stop believing an agent that says its limit lifts sooner.
const TRUSTED_RESETS: usize = 3;

/// Why the run has to stop, if any budget is used up.
pub fn exhausted(limits: &Limits, invocation: &Invocation, now: Millis) -> Option<Stop> {
    if time_left(limits, invocation, now) == Some(Duration::ZERO) {
        return Some(Stop::new(Outcome::MaxTime, "`max-time` is used up"));
    }
    overspent(limits, invocation)
}

/// Like `exhausted`, for tokens and cost alone. A budget that cannot be measured counts as used.
pub fn overspent(limits: &Limits, invocation: &Invocation) -> Option<Stop> {
    let spent = &invocation.spent;
    if let Some(limit) = limits.max_tokens {
        if spent.tokens >= limit {
            let message = format!("{} tokens used of {limit}", spent.tokens);
            return Some(Stop::new(Outcome::MaxTokens, message));
        }
        if spent.tokens_incomplete {
            let message = "a call did not report its tokens, so `max-tokens` cannot be kept";
            return Some(Stop::new(Outcome::MaxTokens, message));
        }
    }
    if let Some(limit) = limits.max_cost {
        if spent.cost >= limit {
            let message = format!("${:.2} spent of ${limit:.2}", spent.cost);
            return Some(Stop::new(Outcome::MaxCost, message));
        }
        if spent.cost_incomplete {
            let message = "a call did not report its cost, so `max-cost` cannot be kept";
            return Some(Stop::new(Outcome::MaxCost, message));
        }
    }
    None
}

/// What the next call may use. A figure without a limit is `None`.
pub fn allowance(limits: &Limits, invocation: &Invocation) -> Usage {
    Usage {
        tokens: limits
            .max_tokens
            .map(|limit| limit.saturating_sub(invocation.spent.tokens)),
        cost: limits.max_cost.map(|limit| limit - invocation.spent.cost),
    }
}

/// `None` if there is no `max-time`.
pub fn time_left(limits: &Limits, invocation: &Invocation, now: Millis) -> Option<Duration> {
    Some(
        limits
            .max_time?
            .saturating_sub(clock::between(invocation.began, now)),
    )
}

/// How long to wait after a usage limit, or `None` if `max-wait` is used up.
pub fn next_wait(
    limits: &Limits,
    invocation: &Invocation,
    until_reset: Option<Duration>,
) -> Option<Duration> {
    let left = limits
        .max_wait
        .saturating_sub(Duration::from_secs(invocation.seconds_waited));
    if left.as_secs() == 0 {
        return None;
    }
    let waits = invocation.waits_in_a_row;
    let backoff = Duration::from_secs(BACKOFF[waits.min(BACKOFF.len() - 1)]);
    let shortest = if waits < TRUSTED_RESETS {
        Duration::from_secs(1)
    } else {
        backoff
    };
    Some(until_reset.unwrap_or(backoff).max(shortest).min(left))
}
