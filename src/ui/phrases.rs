//! The wording of figures, which is the same in every view.

use std::time::Duration;

use crate::model::call::Usage;
use crate::model::finding::Finding;
use crate::model::iteration::{Iteration, Score};
use crate::util::text;

pub fn tests_passing(score: Score) -> String {
    format!("{}/{} tests pass", score.passing, score.total)
}

pub fn dollars(amount: f64) -> String {
    if amount < 1.0 {
        format!("${amount:.3}")
    } else {
        format!("${amount:.2}")
    }
}

pub fn cost(usage: Usage) -> String {
    usage.cost.map_or("unknown".into(), dollars)
}

pub fn tokens_and_cost(usage: Usage) -> String {
    match usage.tokens {
        Some(tokens) => format!("{tokens} tokens, cost {}", cost(usage)),
        None => format!("cost {}", cost(usage)),
    }
}

pub fn seconds(seconds: f64) -> String {
    text::duration(Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

pub fn changed_lines(iteration: &Iteration) -> String {
    format!("+{} -{}", iteration.lines_added, iteration.lines_removed)
}

/// The one thing to say about an iteration.
pub fn gist(iteration: &Iteration) -> String {
    match iteration.reasons.as_slice() {
        [] if iteration.findings.iter().any(Finding::is_open) => {
            "done, and asked for approval".into()
        }
        [] => "done".into(),
        [only] => only.message.clone(),
        [first, rest @ ..] => format!("{} (and {} more)", first.message, rest.len()),
    }
}
