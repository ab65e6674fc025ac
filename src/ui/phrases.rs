//! The wording of figures, which is the same in every view.

use std::time::Duration;

use crate::model::call::Usage;
use crate::model::finding::Finding;
use crate::model::iteration::{Iteration, Score};
use crate::model::metric::{Measurement, Standing, figure};
use crate::model::path::RepoPath;
use crate::util::text;

pub fn tests_passing(score: Score) -> String {
    let passing = format!("{}/{} tests pass", score.passing, score.total);
    match score.unbuilt {
        0 => passing,
        1 => format!("{passing}, and 1 target does not build"),
        more => format!("{passing}, and {more} targets do not build"),
    }
}

/// Such as `12.5`, or `12.5 ±0.3` for a measure that varies.
pub fn with_noise(measurement: Measurement) -> String {
    if measurement.varies() {
        format!(
            "{} ±{}",
            figure(measurement.value),
            figure(measurement.noise)
        )
    } else {
        figure(measurement.value)
    }
}

/// Such as `-57.1%`. From a start of 0, it is the plain difference.
pub fn metric_change(Standing { start, best }: Standing) -> String {
    if start.value == 0.0 {
        return figure(best.value);
    }
    let share = (best.value - start.value) * 100.0 / start.value.abs();
    format!("{share:+.1}%")
}

/// Such as `1350 → 579, -57.1%`.
pub fn metric_so_far(standing: Standing) -> String {
    let Standing { start, best } = standing;
    if best == start {
        return with_noise(start);
    }
    let change = metric_change(standing);
    format!("{} → {}, {change}", figure(start.value), with_noise(best))
}

/// The passing tests, and the metric if there is one.
pub fn whole_score(score: Score) -> String {
    match score.metric {
        Some(standing) => format!(
            "{}, metric {}",
            tests_passing(score),
            metric_so_far(standing)
        ),
        None => tests_passing(score),
    }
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
        [] if !iteration.done => "all holds, and more may be gained".into(),
        [] if iteration.findings.iter().any(Finding::is_open) => {
            "done, and asked for approval".into()
        }
        [] => "done".into(),
        [only] => only.message.clone(),
        [first, rest @ ..] => format!("{} (and {} more)", first.message, rest.len()),
    }
}

/// The agent's summary, and why it was rolled back. Without one, what came of it has to do.
pub fn what_was_done(iteration: &Iteration) -> String {
    match &iteration.call.summary {
        Some(summary) if iteration.was_rolled_back() => format!("{summary}: {}", gist(iteration)),
        Some(summary) => summary.clone(),
        None => gist(iteration),
    }
}

pub fn uncommitted_at_start(files: &[RepoPath]) -> Option<String> {
    (!files.is_empty()).then(|| {
        format!(
            "The run began with uncommitted work in {}, which a merge leaves out.",
            text::listing(files)
        )
    })
}
