//! A run as a document to share. The templates lie beside this file.

mod grid;
mod plot;

use anyhow::Result;
use askama::Template;

use super::{cost, gist, seconds, spending, tests_passing};
use crate::event::{Iteration, word};
use crate::journal::Stored;
use crate::reason::Reason;
use crate::state::State;
use crate::text::{self, count, one_line, printable};
use crate::verdict::Verdict;
use crate::{prompt, rules};

/// A pull request's description is limited in size, so it has only the latest of each.
const MARKDOWN_ITERATIONS: usize = 50;
const MARKDOWN_ROLLBACKS: usize = 20;

/// What both formats open with.
struct Summary<'a> {
    state: &'a State,
    run: &'a str,
    /// The outcome, and whether the run was merged or aborted since.
    standing: String,
    duration: String,
    conditions: Vec<String>,
    rules: Vec<String>,
    left: &'a [Reason],
    notes: Vec<String>,
}

impl<'a> Summary<'a> {
    fn of(run: &'a Stored) -> Summary<'a> {
        let (state, task) = (&run.state, &run.state.terms().task);
        let mut standing = state.standing(run.address.is_live());
        if let Some(finished) = state.finished.as_ref().filter(|_| state.closed.is_some()) {
            standing = format!("{}, {standing}", word(finished.outcome));
        }
        let mut conditions = prompt::gates(task);
        let words_given = [
            (
                task.conditions.require_signal,
                "The agent says that it is done.",
            ),
            (task.conditions.fixed_point, "A whole pass changes nothing."),
            (
                task.conditions.reviewer.is_some(),
                "A reviewing agent has no objection.",
            ),
        ];
        conditions.extend(
            words_given
                .into_iter()
                .filter(|(asked, _)| *asked)
                .map(|(_, words)| words.into()),
        );
        let last_judged = state
            .iterations
            .iter()
            .rfind(|iteration| iteration.verdict != Verdict::RolledBack);
        let left = state
            .finished
            .as_ref()
            .map(|finished| &finished.reasons)
            .or(last_judged.map(|last| &last.reasons));
        Summary {
            state,
            run: &run.address.run,
            standing,
            duration: seconds(
                state
                    .iterations
                    .iter()
                    .map(|iteration| iteration.seconds)
                    .sum(),
            ),
            conditions,
            rules: rules::words(task),
            left: left.map_or(&[], Vec::as_slice),
            notes: notes(state),
        }
    }

    fn rolled_back(&self) -> Vec<&'a Iteration> {
        self.state
            .iterations
            .iter()
            .filter(|iteration| iteration.verdict == Verdict::RolledBack)
            .collect()
    }
}

/// What qualifies the evidence.
fn notes(state: &State) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(finished) = &state.finished {
        notes.extend(
            (!state.is_complete() && !finished.message.is_empty())
                .then(|| finished.message.clone()),
        );
        notes.extend(finished.remarks.iter().cloned());
    }
    let (score, flaky) = (state.score(), state.flaky());
    if state.is_complete() && score.passing < score.total {
        notes.push(format!(
            "Outside the goal, {} did not pass.",
            count(score.total - score.passing, "test")
        ));
    }
    if !flaky.is_empty() {
        notes.push(format!(
            "{} gave different results on the same code.",
            text::listing(flaky)
        ));
    }
    let by_hand = |(_, commit): &(_, crate::change::Id)| {
        format!(
            "Commit `{}` holds a person's edits, to which the rules do not apply.",
            commit.short()
        )
    };
    notes.extend(state.edits.iter().map(by_hand));
    notes
}

#[derive(Template)]
#[template(config = "src/view/report/askama.toml", path = "page.html")]
struct Page<'a> {
    summary: Summary<'a>,
    tests: plot::Plot,
    cost: Option<plot::Plot>,
    grid: Vec<grid::Row<'a>>,
    attempts: Vec<(&'a Iteration, String)>,
}

pub fn html(run: &Stored, patch: &dyn Fn(&Iteration) -> Result<String>) -> Result<String> {
    let state = &run.state;
    let attempts = state
        .iterations
        .iter()
        .map(|iteration| Ok((iteration, printable(&patch(iteration)?))));
    let page = Page {
        summary: Summary::of(run),
        tests: plot::passing_tests(state),
        cost: plot::cost(state),
        grid: grid::rows(&state.iterations),
        attempts: attempts.collect::<Result<_>>()?,
    };
    Ok(page.render()?)
}

#[derive(Template)]
#[template(
    config = "src/view/report/askama.toml",
    path = "description.md",
    escape = "none"
)]
struct Description<'a> {
    summary: Summary<'a>,
    iterations: &'a [Iteration],
    rollbacks: &'a [&'a Iteration],
}

pub fn markdown(run: &Stored) -> Result<String> {
    let summary = Summary::of(run);
    let rolled_back = summary.rolled_back();
    let iterations = latest(&run.state.iterations, MARKDOWN_ITERATIONS);
    Ok(Description {
        summary,
        iterations,
        rollbacks: latest(&rolled_back, MARKDOWN_ROLLBACKS),
    }
    .render()?
        + "\n")
}

fn latest<T>(all: &[T], most: usize) -> &[T] {
    &all[all.len().saturating_sub(most)..]
}

/// A message on one line, cut at its backticks: each piece, and whether it is code.
fn pieces(message: &str) -> Vec<(String, bool)> {
    one_line(message, 1_000)
        .split('`')
        .enumerate()
        .map(|(at, piece)| (piece.into(), at % 2 == 1))
        .collect()
}

fn line_class(line: &str) -> &'static str {
    match line.as_bytes() {
        [b'd', ..] => "file",
        [b'+', ..] => "added",
        [b'-', ..] => "removed",
        [b' ', ..] => "same",
        _ => "quiet",
    }
}

/// A line of the task's terms as Markdown, with nothing but its code spans left to interpret.
fn inline(line: &str) -> String {
    let escape = |c: char| {
        "\\*_[]<>&|~#!$"
            .contains(c)
            .then_some('\\')
            .into_iter()
            .chain([c])
    };
    let written = pieces(line)
        .into_iter()
        .filter(|(piece, _)| !piece.is_empty());
    written
        .map(|(piece, is_code)| {
            if is_code {
                format!("`{piece}`")
            } else {
                piece.chars().flat_map(escape).collect()
            }
        })
        .collect()
}

/// Whatever an agent could have worded goes in a code block, where not even a mention or a link takes effect.
fn block(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let lines: Vec<_> = lines
        .into_iter()
        .map(|line| printable(line.as_ref()))
        .collect();
    text::fenced("text", &text::clip(&lines.join("\n"), 12_000))
}

fn messages(reasons: &[Reason]) -> Vec<String> {
    reasons
        .iter()
        .map(|reason| one_line(&reason.message, 300))
        .collect()
}

fn numbered_gists(iterations: &[&Iteration]) -> Vec<String> {
    iterations
        .iter()
        .map(|iteration| {
            format!(
                "{}: {}",
                iteration.iteration,
                one_line(&gist(iteration), 300)
            )
        })
        .collect()
}

fn usage(iteration: &Iteration) -> String {
    format!(
        "{}, {}",
        spending(iteration.usage),
        tests_passing(iteration.score)
    )
}
