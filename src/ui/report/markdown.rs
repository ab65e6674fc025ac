//! The report as the description of a pull request.
//!
//! description.md calls the functions that are defined or imported here.

use anyhow::Result;
use askama::Template;

use super::overview::{Overview, split_code_spans};
use crate::journal::StoredRun;
use crate::model::change::FileStat;
use crate::model::finding::Finding;
use crate::model::history::History;
use crate::model::iteration::Iteration;
use crate::model::markers;
use crate::model::reason::Reason;
use crate::ui::findings::{headline, label};
use crate::ui::phrases::{
    cost, metric_change, seconds, tests_passing, tokens_and_cost, what_was_done, with_noise,
};
use crate::util::text::{self, count};

// A description is limited in size, so it has only some of each.
const MOST_ITERATIONS: usize = 50;
const MOST_ROLLBACKS: usize = 20;
const MOST_FILES: usize = 30;
const MOST_EXPLANATIONS: usize = 5;
const ROOM_FOR_DIFFS: usize = 8_000;

#[derive(Template)]
#[template(
    config = "src/ui/report/askama.toml",
    path = "description.md",
    escape = "none"
)]
struct Description<'a> {
    overview: Overview<'a>,
    steps: Vec<Step>,
    files: &'a [FileStat],
    iterations: &'a [Iteration],
    rollbacks: &'a [&'a Iteration],
}

/// A kept attempt, in the agent's words.
struct Step {
    summary: String,
    explanation: String,
}

pub fn markdown(run: &StoredRun, files: &[FileStat]) -> Result<String> {
    let overview = Overview::of(run);
    let rolled_back = overview.rolled_back();
    let description = Description {
        overview,
        steps: steps(&run.state.history),
        files,
        iterations: latest(run.state.iterations(), MOST_ITERATIONS),
        rollbacks: latest(&rolled_back, MOST_ROLLBACKS),
    };
    Ok(description.render()? + "\n")
}

/// Only the largest attempts are explained, since a run's last is often a small touch-up.
fn steps(history: &History) -> Vec<Step> {
    let kept = Vec::from_iter(history.kept());
    let kept = latest(&kept, MOST_ITERATIONS);
    let mut by_size = kept.to_vec();
    by_size.sort_by_key(|it| it.lines_added + it.lines_removed);
    let largest = latest(&by_size, MOST_EXPLANATIONS);

    let mut steps = Vec::new();
    for it in kept {
        let mut explanation = String::new();
        if largest.iter().any(|large| large.number == it.number) {
            explanation = markers::without_markers(&it.call.answer);
        }
        let summary = match &it.call.summary {
            Some(summary) => summary.clone(),
            None if explanation.is_empty() => continue,
            None => format!("Iteration {}", it.number),
        };
        steps.push(Step {
            summary,
            explanation,
        });
    }
    steps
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

/// A line of an agent's or of an issue. A word that could mention a person, close an issue or link goes in a code span.
fn prose(line: &str) -> String {
    let mut safe = String::new();
    for (piece, is_code) in split_code_spans(line) {
        let is_live = |word: &str| {
            let word = word.to_lowercase();
            ["@", "#", "://", "www.", "gh-"]
                .iter()
                .any(|sign| word.contains(sign))
        };
        let words = piece.split(' ').map(|word| match word {
            _ if is_live(word) => format!(" `{word}` "),
            _ => inline(word),
        });
        if is_code && !piece.trim().is_empty() {
            // The space keeps the backticks of two spans from running together.
            safe += &format!("{}`{piece}`", if safe.ends_with('`') { " " } else { "" });
        } else {
            safe += &Vec::from_iter(words).join(" ");
        }
    }
    safe.trim().into()
}

/// The first few files with their lines, as a list of code spans.
fn changed_files(files: &[FileStat]) -> String {
    let (added, removed) = files.iter().fold((0, 0), |(added, removed), it| {
        (added + it.added, removed + it.removed)
    });
    let names = files.iter().take(MOST_FILES).map(|it| {
        format!(
            "`{}`",
            text::one_line(&it.path.as_str().replace('`', "'"), 200)
        )
    });
    let more = if files.len() > MOST_FILES {
        ", …"
    } else {
        ""
    };
    format!(
        "{} (+{added} -{removed}): {}{more}",
        count(files.len(), "file"),
        Vec::from_iter(names).join(", ")
    )
}

/// Output and reasons go in a code block, where no mention or link takes effect.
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
    let line =
        |it: &&Iteration| text::one_line(&format!("{}: {}", it.number, what_was_done(it)), 500);
    iterations.iter().map(line).collect()
}
