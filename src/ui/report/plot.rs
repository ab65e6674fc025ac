//! Plots one figure by iteration. Positions are in per cent, so that the plot fits any screen.

use crate::journal::State;
use crate::ui::phrases::dollars;

const MOST_TICKS: usize = 8;
/// With more points than this, dots would hide the line.
const MOST_DOTS: usize = 60;

pub struct Plot {
    pub title: &'static str,
    /// The labels at the two ends of the vertical axis.
    pub top: String,
    pub bottom: String,
    /// The start, and then each iteration.
    pub points: Vec<Point>,
}

pub struct Point {
    pub x: String,
    pub y: String,
    pub value: String,
    pub rolled_back: bool,
}

impl Plot {
    /// `values` has one for the start, and then one for each iteration.
    fn new(
        title: &'static str,
        state: &State,
        values: &[f64],
        top: f64,
        label: fn(f64) -> String,
    ) -> Plot {
        // On an axis from zero, a few tests among thousands would give a flat line.
        let lowest = values.iter().copied().fold(top, f64::min);
        let bottom = if lowest < top { lowest } else { 0.0 };
        let mut points = Vec::new();
        for (column, &value) in values.iter().enumerate() {
            points.push(Point {
                x: format!("{:.2}", (column as f64 + 0.5) * 100.0 / values.len() as f64),
                y: format!("{:.2}", (top - value) * 100.0 / (top - bottom)),
                value: label(value),
                rolled_back: column > 0 && state.iterations()[column - 1].was_rolled_back(),
            });
        }
        Plot {
            title,
            top: label(top),
            bottom: label(bottom),
            points,
        }
    }

    pub fn has_dots(&self) -> bool {
        self.points.len() <= MOST_DOTS
    }

    /// The columns to label: every one, every second, fifth, tenth and so on.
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
    let mut scores = vec![state.first_score()];
    scores.extend(state.iterations().iter().map(|iteration| iteration.score));
    let values: Vec<f64> = scores.iter().map(|score| score.passing as f64).collect();
    let top = scores.iter().map(|score| score.total).fold(1, usize::max);
    Plot::new("Passing tests", state, &values, top as f64, |tests| {
        tests.to_string()
    })
}

/// The running total, or `None` if no call reported a cost.
pub fn cost(state: &State) -> Option<Plot> {
    let mut total = 0.0;
    let mut totals = vec![total];
    for iteration in state.iterations() {
        total += iteration.usage.cost.unwrap_or(0.0);
        totals.push(total);
    }
    if total <= 0.0 {
        return None;
    }
    let title = if state
        .iterations()
        .iter()
        .all(|iteration| iteration.usage.cost.is_some())
    {
        "Cost so far"
    } else {
        "Cost so far, of the calls that reported one"
    };
    Some(Plot::new(title, state, &totals, total, dollars))
}
