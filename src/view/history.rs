//! Runs that are over or under way, as text: `status`, `log` and `show`.

use std::fmt::Write;

use super::{Tone, cost, gist, seconds, spending, tests_passing};
use crate::event::{self, Iteration};
use crate::journal::Stored;
use crate::text::{self, count, one_line, printable};
use crate::verdict::Verdict;

/// Left-aligned columns. The last is not padded, so it may be long.
pub fn table(header: &[&str], rows: Vec<Vec<String>>) -> String {
    let all: Vec<Vec<String>> = [header.iter().map(|title| title.to_string()).collect()]
        .into_iter()
        .chain(rows)
        .collect();
    let widths: Vec<_> = (0..header.len())
        .map(|column| {
            all.iter()
                .map(|row| row[column].chars().count())
                .max()
                .unwrap_or(0)
        })
        .collect();
    let line = |row: &Vec<String>| {
        let (last, cells) = row
            .split_last()
            .map_or(("", &[][..]), |(last, cells)| (last, cells));
        (cells
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell:width$}  "))
            .collect::<String>()
            + last)
            .trim_end()
            .to_owned()
            + "\n"
    };
    all.iter().map(line).collect()
}

fn heading(run: &Stored) -> String {
    let (state, bold) = (&run.state, anstyle::Style::new().bold());
    let standing = state.standing(run.address.is_live());
    let facts = format!(
        "{}, {}, {}",
        count(state.iterations.len(), "iteration"),
        tests_passing(state.score()),
        spending(state.spent.usage())
    );
    format!(
        "{bold}{}{bold:#}: {standing} ({facts})\n  run {} on {}\n",
        state.name(),
        run.address.run,
        printable(&state.started.branch)
    )
}

pub fn status(run: &Stored) -> String {
    let (state, is_live) = (&run.state, run.address.is_live());
    let mut out = heading(run);
    let mut line = |text: String| out.extend(["  ", &one_line(&text, 400), "\n"]);
    if let Some(last) = state.iterations.last() {
        line(format!(
            "iteration {} was {}: {}",
            last.iteration,
            last.verdict.name(),
            gist(last)
        ));
    }
    let since = |time: u64| seconds(event::now().saturating_sub(time) as f64 / 1000.0);
    match (
        &state.pending,
        run.records.last().map(|record| &record.event),
    ) {
        (
            _,
            Some(event::Event::Waiting {
                seconds: length, ..
            }),
        ) if is_live => line(format!(
            "waiting {} for a usage limit, for {} now",
            seconds(*length as f64),
            since(state.last_event)
        )),
        (Some(pending), _) if is_live => {
            let doing = if pending.attempt.is_some() {
                "is being judged".into()
            } else {
                format!("is with {}", pending.agent)
            };
            line(format!(
                "iteration {} {doing}, for {} now",
                pending.iteration,
                since(state.last_event)
            ));
        }
        (Some(pending), _) if state.closed.is_none() => line(format!(
            "iteration {} has no verdict yet",
            pending.iteration
        )),
        _ => {}
    }
    state
        .finished
        .iter()
        .filter(|finished| !finished.message.is_empty())
        .for_each(|finished| line(finished.message.clone()));
    let goal = &state.terms().pipeline;
    match state.closed {
        Some(_) => {}
        None if is_live => {
            line("next: `cargo ralph hint TEXT` steers it, `cargo ralph stop` ends it".into())
        }
        None if state.is_complete() && state.name() == goal => {
            line(format!("next: `cargo ralph merge {goal}`"))
        }
        None => line(format!(
            "next: `cargo ralph task {goal}` or `cargo ralph abort {goal}`"
        )),
    }
    out
}

pub fn log(run: &Stored) -> String {
    let row = |iteration: &Iteration| {
        vec![
            iteration.iteration.to_string(),
            iteration.verdict.name().into(),
            iteration.commit.short().into(),
            format!("{}/{}", iteration.score.passing, iteration.score.total),
            format!("+{} -{}", iteration.added, iteration.removed),
            seconds(iteration.seconds),
            cost(iteration.usage),
            one_line(&gist(iteration), 240),
        ]
    };
    let header = [
        "#", "verdict", "commit", "tests", "lines", "time", "cost", "reason",
    ];
    format!(
        "{}\n{}",
        heading(run),
        table(&header, run.state.iterations.iter().map(row).collect())
    )
}

/// `extras` are titled texts, such as the prompt.
pub fn show(task: &str, iteration: &Iteration, patch: &str, extras: &[(&str, String)]) -> String {
    let style = if iteration.verdict == Verdict::Kept {
        Tone::Good
    } else {
        Tone::Doubtful
    }
    .style();
    let mut out = format!(
        "{task}, iteration {}: {style}{}{style:#}\ncommit {}\n",
        iteration.iteration,
        iteration.verdict.name(),
        iteration.commit
    );
    writeln!(
        out,
        "by {} in {}, {}; {}",
        printable(&iteration.agent),
        seconds(iteration.seconds),
        spending(iteration.usage),
        tests_passing(iteration.score)
    )
    .ok();
    let reasons: String = iteration
        .reasons
        .iter()
        .map(|reason| {
            format!(
                "- {}\n{}",
                reason.message,
                reason.output.as_deref().map(indented).unwrap_or_default()
            )
        })
        .collect();
    let state = |status: Option<_>| status.map_or("absent".into(), event::word);
    let tests: String = iteration
        .changed_tests
        .iter()
        .map(|change| {
            format!(
                "- {}: {} → {}\n",
                change.test,
                state(change.before),
                state(change.after)
            )
        })
        .collect();
    let title = if iteration.verdict == Verdict::RolledBack {
        "Why it was rolled back"
    } else {
        "What was left"
    };
    let own = [
        (title, reasons),
        ("Tests that changed", tests),
        ("The agent's answer", indented(&iteration.call.answer)),
    ];
    let bold = anstyle::Style::new().bold();
    for (title, body) in own
        .iter()
        .chain(extras)
        .filter(|(_, body)| !body.trim().is_empty())
    {
        write!(
            out,
            "\n{bold}{title}{bold:#}\n{}\n",
            printable(body.trim_end())
        )
        .ok();
    }
    out.push('\n');
    for line in text::printable(patch).lines() {
        let style = match line.as_bytes().first() {
            Some(b'+') => anstyle::AnsiColor::Green.on_default(),
            Some(b'-') => anstyle::AnsiColor::Red.on_default(),
            Some(b'@') => anstyle::AnsiColor::Cyan.on_default(),
            _ => anstyle::Style::new(),
        };
        writeln!(out, "{style}{line}{style:#}").ok();
    }
    out
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}\n")).collect()
}
