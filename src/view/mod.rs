//! Events in, text out. Nothing else in the crate prints.

pub mod annotations;
pub mod history;
pub mod json;
mod live;
pub mod report;
mod terminal;

pub use live::Live;
pub use terminal::{Terminal, Tone};

use crate::event::{Iteration, Score, Usage};
use crate::text;

pub fn tests_passing(score: Score) -> String {
    format!("{}/{} tests pass", score.passing, score.total)
}

pub fn cost(usage: Usage) -> String {
    match usage.cost {
        Some(dollars) if dollars < 1.0 => format!("${dollars:.3}"),
        Some(dollars) => format!("${dollars:.2}"),
        None => "unknown".into(),
    }
}

pub fn spending(usage: Usage) -> String {
    match usage.tokens {
        Some(tokens) => format!("{tokens} tokens, cost {}", cost(usage)),
        None => format!("cost {}", cost(usage)),
    }
}

pub fn seconds(seconds: f64) -> String {
    text::duration(std::time::Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

/// The one thing to say about an iteration.
pub fn gist(iteration: &Iteration) -> String {
    match iteration.reasons.first() {
        Some(first) if iteration.reasons.len() > 1 => {
            format!(
                "{} (and {} more)",
                first.message,
                iteration.reasons.len() - 1
            )
        }
        Some(first) => first.message.clone(),
        None => "done".into(),
    }
}
