//! One figure by iteration, in per cent of the plot's width and height, so that it fits any screen.

use crate::event::Usage;
use crate::state::State;
use crate::verdict::Verdict;
use crate::view;

const MOST_TICKS: usize = 8;
/// With more points than this, dots would hide the line.
const MOST_DOTS: usize = 60;

pub struct Plot {
    pub title: &'static str,
    pub top: String,
    pub bottom: String,
    /// The start, then each iteration.
    pub points: Vec<Point>,
}

pub struct Point {
    pub x: String,
    pub y: String,
    pub value: String,
    pub rolled_back: bool,
}

impl Plot {
    /// `values` has one more than there are iterations, for the start.
    fn new(
        title: &'static str,
        state: &State,
        values: &[f64],
        top: f64,
        label: fn(f64) -> String,
    ) -> Plot {
        // A few tests among thousands would be a flat line on an axis from zero.
        let bottom = values.iter().copied().fold(top, f64::min);
        let bottom = if bottom < top { bottom } else { 0.0 };
        let point = |(at, value): (usize, &f64)| Point {
            x: format!("{:.2}", (at as f64 + 0.5) * 100.0 / values.len() as f64),
            y: format!("{:.2}", (top - value) * 100.0 / (top - bottom)),
            value: label(*value),
            rolled_back: at > 0 && state.iterations[at - 1].verdict == Verdict::RolledBack,
        };
        Plot {
            title,
            top: label(top),
            bottom: label(bottom),
            points: values.iter().enumerate().map(point).collect(),
        }
    }

    pub fn has_dots(&self) -> bool {
        self.points.len() <= MOST_DOTS
    }

    pub fn ticks(&self) -> impl Iterator<Item = (usize, &Point)> {
        let mut round_steps =
            (0..).flat_map(|power| [1, 2, 5].map(|digit| digit * 10usize.pow(power)));
        let step = round_steps
            .find(|step| step * MOST_TICKS >= self.points.len())
            .unwrap_or(1);
        self.points.iter().enumerate().step_by(step)
    }
}

pub fn passing_tests(state: &State) -> Plot {
    let scores = || {
        [state.first_score]
            .into_iter()
            .chain(state.iterations.iter().map(|iteration| iteration.score))
    };
    let values: Vec<_> = scores().map(|score| score.passing as f64).collect();
    let top = scores().map(|score| score.total).fold(1, usize::max);
    Plot::new("Passing tests", state, &values, top as f64, |tests| {
        tests.to_string()
    })
}

/// The running total, unless no call reported a cost.
pub fn cost(state: &State) -> Option<Plot> {
    let mut totals = vec![0.0];
    for iteration in &state.iterations {
        totals.push(totals.last()? + iteration.usage.cost.unwrap_or(0.0));
    }
    let is_whole = state
        .iterations
        .iter()
        .all(|iteration| iteration.usage.cost.is_some());
    let title = if is_whole {
        "Cost so far"
    } else {
        "Cost so far, of the calls that reported one"
    };
    let top = totals.last().copied().filter(|total| *total > 0.0)?;
    Some(Plot::new(title, state, &totals, top, |dollars| {
        view::cost(Usage {
            tokens: None,
            cost: Some(dollars),
        })
    }))
}
