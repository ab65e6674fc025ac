//! The tables that commands print.

use super::phrases::{changed_lines, cost, seconds, what_was_done, with_noise};
use crate::model::event::Summary;
use crate::model::iteration::Iteration;
use crate::model::pipeline::Pipeline;
use crate::model::task::Task;
use crate::util::text::one_line;

/// The iterations of a run, for `log`.
pub fn iterations(iterations: &[Iteration]) -> String {
    let row = |iteration: &Iteration| {
        [
            iteration.number.to_string(),
            iteration.verdict.to_string(),
            iteration.commit.short().into(),
            format!("{}/{}", iteration.score.passing, iteration.score.total),
            iteration.measurement.map(with_noise).unwrap_or_default(),
            changed_lines(iteration),
            seconds(iteration.seconds),
            cost(iteration.usage),
            one_line(&what_was_done(iteration), 240),
        ]
    };
    let has_metric = iterations.iter().any(|it| it.score.metric.is_some());
    let metric = if has_metric { "metric" } else { "" };
    let header = [
        "#",
        "verdict",
        "commit",
        "tests",
        metric,
        "lines",
        "time",
        "cost",
        "what it did",
    ];
    table(header, iterations.iter().map(row))
}

/// The declared tasks, each with the status of its last run, for `list`.
pub fn tasks(tasks: &[(Task, Option<String>)]) -> String {
    let row = |(task, status): &(Task, Option<String>)| {
        [
            task.name.clone(),
            task.package.clone().unwrap_or("(workspace)".into()),
            status.clone().unwrap_or("-".into()),
            one_line(&task.goal, 70),
        ]
    };
    table(
        ["task", "package", "last run", "goal"],
        tasks.iter().map(row),
    )
}

/// What became of one of several pipelines.
pub enum PipelineEnd {
    NotStarted,
    Error,
    /// The summary of the last stage that ran.
    Finished(Box<Summary>),
}

/// The closing table of a command that ran several pipelines.
pub fn pipelines(ends: &[(&Pipeline, PipelineEnd)]) -> String {
    let mut rows = Vec::new();
    for (pipeline, end) in ends {
        let names: Vec<&str> = pipeline
            .stages()
            .iter()
            .map(|stage| stage.name.as_str())
            .collect();
        let name = names.join(" → ");
        rows.push(match end {
            PipelineEnd::NotStarted => [&name, "not started", "", "", "", ""].map(String::from),
            PipelineEnd::Error => [&name, "error", "", "", "", ""].map(String::from),
            PipelineEnd::Finished(summary) => [
                name,
                summary.outcome.to_string(),
                summary.iterations.to_string(),
                seconds(summary.seconds),
                cost(summary.usage),
                summary.branch.clone().unwrap_or_default(),
            ],
        });
    }
    rows.sort();
    table(
        ["task", "outcome", "iterations", "time", "cost", "branch"],
        rows,
    )
}

/// Left-aligned columns. The last one is not padded, so it may be long. One that is empty
/// throughout is left out.
fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut all = vec![header.map(String::from)];
    all.extend(rows);
    let mut widths = [0; N];
    for row in &all {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }

    let mut table = String::new();
    for row in &all {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths).filter(|(_, width)| *width > 0) {
            line += &format!("{cell:width$}  ");
        }
        table += line.trim_end();
        table.push('\n');
    }
    table
}
