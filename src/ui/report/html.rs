//! The report as one HTML page, which needs no script and no other file.
//!
//! page.html calls the functions that are defined or imported here.

use anyhow::Result;
use askama::Template;

use super::overview::{Overview, split_code_spans};
use super::{grid, plot};
use crate::journal::StoredRun;
use crate::model::iteration::Iteration;
use crate::ui::findings::{headline, label, side_by_side};
use crate::ui::phrases::{
    cost, gist, metric_so_far, seconds, tests_passing, tokens_and_cost, with_noise,
};
use crate::util::text::printable;

#[derive(Template)]
#[template(config = "src/ui/report/askama.toml", path = "page.html")]
struct Page<'a> {
    overview: Overview<'a>,
    metric: Option<plot::Plot>,
    tests: plot::Plot,
    cost: Option<plot::Plot>,
    grid: Vec<grid::Row<'a>>,
    /// Each iteration with its patch.
    attempts: Vec<(&'a Iteration, String)>,
}

pub fn html(run: &StoredRun, patch_of: impl Fn(&Iteration) -> Result<String>) -> Result<String> {
    let state = &run.state;
    let mut attempts = Vec::new();
    for iteration in state.iterations() {
        attempts.push((iteration, printable(&patch_of(iteration)?)));
    }
    let page = Page {
        overview: Overview::of(run),
        metric: plot::metric(state),
        tests: plot::passing_tests(state),
        cost: plot::cost(state),
        grid: grid::rows(state.iterations()),
        attempts,
    };
    Ok(page.render()?)
}

/// The CSS class for a line of a patch.
fn line_class(line: &str) -> &'static str {
    match line.chars().next() {
        // Only the header `diff --git …` starts with this letter.
        Some('d') => "file",
        Some('+') => "added",
        Some('-') => "removed",
        Some(' ') => "same",
        _ => "quiet",
    }
}

fn usage(iteration: &Iteration) -> String {
    let mut facts = vec![
        tokens_and_cost(iteration.usage),
        tests_passing(iteration.score),
    ];
    facts.extend(
        iteration
            .measurement
            .map(|it| format!("metric {}", with_noise(it))),
    );
    facts.join(", ")
}
