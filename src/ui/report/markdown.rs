//! The report as the description of a pull request.
//!
//! description.md calls the functions that are defined or imported here.

use anyhow::Result;
use askama::Template;

use super::overview::{Overview, split_code_spans};
use crate::journal::StoredRun;
use crate::model::finding::Finding;
use crate::model::iteration::Iteration;
use crate::model::reason::Reason;
use crate::ui::findings::{headline, label};
use crate::ui::phrases::{
    cost, gist, metric_change, seconds, tests_passing, tokens_and_cost, with_noise,
};
use crate::util::text::{self, count};

// A description is limited in size, so it has only the latest of each.
const MOST_ITERATIONS: usize = 50;
const MOST_ROLLBACKS: usize = 20;
const ROOM_FOR_DIFFS: usize = 8_000;

#[derive(Template)]
#[template(
    config = "src/ui/report/askama.toml",
    path = "description.md",
    escape = "none"
)]
struct Description<'a> {
    overview: Overview<'a>,
    iterations: &'a [Iteration],
    rollbacks: &'a [&'a Iteration],
}

pub fn markdown(run: &StoredRun) -> Result<String> {
    let overview = Overview::of(run);
    let rolled_back = overview.rolled_back();
    let description = Description {
        overview,
        iterations: latest(run.state.iterations(), MOST_ITERATIONS),
        rollbacks: latest(&rolled_back, MOST_ROLLBACKS),
    };
    Ok(description.render()? + "\n")
}

fn latest<T>(all: &[T], most: usize) -> &[T] {
    &all[all.len().saturating_sub(most)..]
}

/// A line of the task's terms, in which Markdown interprets nothing but the code spans.
fn inline(line: &str) -> String {
    let mut escaped = String::new();
    for (piece, is_code) in split_code_spans(line) {
        if is_code && !piece.is_empty() {
            escaped += &format!("`{piece}`");
            continue;
        }
        for c in piece.chars() {
            if "\\*_[]<>&|~#!$".contains(c) {
                escaped.push('\\');
            }
            escaped.push(c);
        }
    }
    escaped
}

/// Whatever an agent could have worded goes in a code block, where no mention or link takes effect.
fn block(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let lines: Vec<String> = lines
        .into_iter()
        .map(|line| text::printable(line.as_ref()))
        .collect();
    text::fenced("text", &text::clip(&lines.join("\n"), 12_000))
}

/// Each comes with its diff for as long as there is room. The rest are only named.
fn findings(all: &[&Finding]) -> String {
    let heading = |finding: &Finding| format!("{}: {}", label(finding), headline(finding));
    let mut parts = Vec::new();
    let mut rest = all;
    while let [finding, more @ ..] = rest
        && parts.iter().map(String::len).sum::<usize>() < ROOM_FOR_DIFFS
    {
        let mut lines = vec![heading(finding)];
        lines.extend(
            finding
                .request
                .iter()
                .map(|why| format!("The reason given: {}", text::one_line(why, 1_000))),
        );
        let diff = format!("{}\n\n{}", lines.join("\n"), text::printable(&finding.diff));
        parts.push(text::fenced("diff", &diff));
        rest = more;
    }
    if !rest.is_empty() {
        parts.push(block(rest.iter().map(|finding| heading(finding))));
    }
    parts.join("\n\n")
}

fn messages(reasons: &[Reason]) -> Vec<String> {
    reasons
        .iter()
        .map(|reason| text::one_line(&reason.message, 300))
        .collect()
}

fn numbered_gists(iterations: &[&Iteration]) -> Vec<String> {
    let line = |iteration: &&Iteration| {
        format!(
            "{}: {}",
            iteration.number,
            text::one_line(&gist(iteration), 300)
        )
    };
    iterations.iter().map(line).collect()
}
