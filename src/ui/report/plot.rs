//! Plots one figure by iteration. Positions are in per cent, so that the plot fits any screen.

use crate::journal::State;
use crate::model::metric::{Measurement, figure};
use crate::ui::phrases::{dollars, with_noise};

const MOST_TICKS: usize = 8;
/// With more points than this, dots would hide the line.
const MOST_DOTS: usize = 60;

pub struct Plot {
    pub title: &'static str,
    /// The labels at the two ends of the vertical axis.
    pub top: String,
    pub bottom: String,
    /// The start, and then each iteration. A line runs through them.
    pub points: Vec<Point>,
    /// The attempts' own numbers, which may lie off that line.
    pub samples: Vec<Sample>,
    /// The height and the value of the target.
    pub target: Option<(String, String)>,
}

pub struct Point {
    pub x: String,
    pub y: String,
    pub value: String,
    pub rolled_back: bool,
}

pub struct Sample {
    pub column: usize,
    pub point: Point,
    /// The heights between which its noise lies.
    pub noise: [String; 2],
}

#[derive(Clone, Copy)]
struct Axis {
    bottom: f64,
    top: f64,
}

impl Axis {
    fn y(self, value: f64) -> String {
        format!(
            "{:.2}",
            (self.top - value) * 100.0 / (self.top - self.bottom)
        )
    }
}

impl Plot {
    /// `values` has one for the start, and then one for each iteration.
    fn new(
        title: &'static str,
        state: &State,
        values: &[f64],
        axis: Axis,
        label: fn(f64) -> String,
    ) -> Plot {
        let mut points = Vec::new();
        for (column, &value) in values.iter().enumerate() {
            points.push(Point {
                x: format!("{:.2}", (column as f64 + 0.5) * 100.0 / values.len() as f64),
                y: axis.y(value),
                value: label(value),
                rolled_back: column > 0 && state.iterations()[column - 1].was_rolled_back(),
            });
        }
        Plot {
            title,
            top: label(axis.top),
            bottom: label(axis.bottom),
            points,
            samples: Vec::new(),
            target: None,
        }
    }

    /// Whether the column's dot is drawn from `samples`.
    pub fn has_sample(&self, column: &usize) -> bool {
        self.samples.iter().any(|sample| sample.column == *column)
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
    let mut scores = vec![state.first_score];
    scores.extend(state.iterations().iter().map(|iteration| iteration.score));
    let values: Vec<f64> = scores.iter().map(|score| score.passing as f64).collect();
    let top = scores.iter().map(|score| score.total).fold(1, usize::max);
    // On an axis from zero, a few tests among thousands would give a flat line.
    let top = top as f64;
    let lowest = values.iter().copied().fold(top, f64::min);
    let bottom = if lowest < top { lowest } else { 0.0 };
    Plot::new(
        "Passing tests",
        state,
        &values,
        Axis { bottom, top },
        |tests| tests.to_string(),
    )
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
    let axis = Axis {
        bottom: 0.0,
        top: total,
    };
    Some(Plot::new(title, state, &totals, axis, dollars))
}

/// The line is the best so far. `None` if the run has no metric.
pub fn metric(state: &State) -> Option<Plot> {
    let start = state.history.score().metric?.start;
    let bar = state.task().conditions.metric.as_ref()?.bar(start.value);
    let mut bests = vec![start.value];
    let mut measured = vec![(0, start)];
    for iteration in state.iterations() {
        let standing = iteration.score.metric;
        bests.push(standing.map_or(start.value, |it| it.best.value));
        measured.extend(iteration.measurement.map(|it| (iteration.number, it)));
    }

    let ends = |it: Measurement| [it.value - it.noise, it.value + it.noise];
    let shown = measured.iter().flat_map(|(_, it)| ends(*it));
    let shown: Vec<f64> = shown.chain(bests.iter().copied()).chain(bar).collect();
    let mut axis = Axis {
        bottom: shown.iter().copied().fold(f64::MAX, f64::min),
        top: shown.iter().copied().fold(f64::MIN, f64::max),
    };
    if axis.top == axis.bottom {
        axis.top += axis.top.abs().max(1.0);
    }

    let mut plot = Plot::new("Metric", state, &bests, axis, figure);
    plot.target = bar.map(|bar| (axis.y(bar), figure(bar)));
    for (column, measurement) in measured {
        let on_line = &plot.points[column];
        let point = Point {
            x: on_line.x.clone(),
            y: axis.y(measurement.value),
            value: with_noise(measurement),
            rolled_back: on_line.rolled_back,
        };
        let noise = ends(measurement).map(|end| axis.y(end));
        plot.samples.push(Sample {
            column,
            point,
            noise,
        });
    }
    Some(plot)
}
