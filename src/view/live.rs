//! A task as it runs: a status line for each event, and one live line for what is happening now.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressState, ProgressStyle};

use super::{Terminal, Tone, json, seconds, spending, tests_passing};
use crate::event::{Ending, Event, Finished, Iteration, Outcome, Record, Started, word};
use crate::progress::Progress;
use crate::reason::Reason;
use crate::text::{self, count, listing};
use crate::verdict::Verdict;

const REASONS_SHOWN: usize = 5;

pub struct Live<'a> {
    terminal: &'a Terminal,
    /// Starts every line when several tasks run side by side.
    prefix: String,
    /// The task that the user asked for, which may be a later stage than the one at work.
    goal: String,
    bar: ProgressBar,
    subject: Mutex<String>,
    last: Mutex<Option<Finished>>,
}

impl<'a> Live<'a> {
    pub fn new(terminal: &'a Terminal, goal: &str, is_one_of_many: bool) -> Live<'a> {
        let prefix = if is_one_of_many {
            format!("[{goal}] ")
        } else {
            String::new()
        };
        let bar = terminal.bars.add(ProgressBar::new_spinner().with_style(
            ProgressStyle::with_template("").unwrap_or_else(|_| ProgressStyle::default_spinner()),
        ));
        Live {
            terminal,
            prefix,
            goal: goal.into(),
            bar,
            subject: Mutex::default(),
            last: Mutex::default(),
        }
    }

    /// How the last run that it saw ended.
    pub fn closing(&self) -> Option<Finished> {
        self.last.lock().ok()?.clone()
    }

    fn status(&self, tone: Tone, verb: &str, message: &str) {
        self.terminal
            .status(tone, verb, &format!("{}{message}", self.prefix));
    }

    fn detail(&self, message: &str) {
        self.terminal.detail(&format!("{}{message}", self.prefix));
    }

    fn show_clock(&self, clock: impl Fn() -> String + Clone + Send + Sync + 'static) {
        let template = if self.terminal.has_color() {
            "{prefix:>12.cyan.bold} [{clock}] {wide_msg}"
        } else {
            "{prefix:>12} [{clock}] {wide_msg}"
        };
        if let Ok(style) = ProgressStyle::with_template(template) {
            self.bar.set_style(style.with_key(
                "clock",
                move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
                    out.write_str(&clock()).unwrap_or_default()
                },
            ));
        }
    }

    fn reasons(&self, reasons: &[Reason], with_output: bool) {
        for reason in reasons.iter().take(if self.terminal.verbose {
            usize::MAX
        } else {
            REASONS_SHOWN
        }) {
            self.detail(&text::one_line(&reason.message, 600));
            reason
                .output
                .iter()
                .filter(|_| with_output || self.terminal.verbose)
                .for_each(|output| {
                    self.terminal
                        .detail(&format!("  {}", output.replace('\n', "\n  ")))
                });
        }
        if reasons.len() > REASONS_SHOWN && !self.terminal.verbose {
            self.detail(&format!(
                "and {} more; `-v` shows them",
                reasons.len() - REASONS_SHOWN
            ));
        }
    }

    fn started(&self, task: &str, started: &Started) {
        self.status(
            Tone::Good,
            if started.resumed {
                "Resuming"
            } else {
                "Starting"
            },
            &format!(
                "{task} on {} ({})",
                started.branch,
                tests_passing(started.score)
            ),
        );
        if !started.adopted.is_empty() {
            self.status(
                Tone::Good,
                "Including",
                &format!("your uncommitted {}", listing(&started.adopted)),
            );
        }
        if !started.left_out.is_empty() {
            self.status(
                Tone::Good,
                "Ignoring",
                &format!("your untracked {}", listing(&started.left_out)),
            );
        }
    }

    fn iteration(&self, iteration: &Iteration) {
        if iteration.call.ending != Ending::Finished && !iteration.call.error.is_empty() {
            self.warn(&format!(
                "the call did not finish ({}), so its work was judged as it stood",
                iteration.call.error
            ));
        }
        if !iteration.call.denials.is_empty() {
            self.warn(&format!(
                "the agent was denied {}",
                listing(&iteration.call.denials)
            ));
        }
        let (tone, verb, size) = match iteration.verdict {
            Verdict::Kept => (
                Tone::Good,
                "Kept",
                format!(" as {}", iteration.commit.short()),
            ),
            Verdict::RolledBack => (Tone::Doubtful, "Rolled back", String::new()),
            Verdict::Unchanged => (Tone::Doubtful, "Unchanged", String::new()),
        };
        let mut facts = vec![
            format!("+{} -{}", iteration.added, iteration.removed),
            seconds(iteration.seconds),
        ];
        facts.extend(
            (iteration.verdict != Verdict::RolledBack).then(|| tests_passing(iteration.score)),
        );
        facts.extend(iteration.usage.tokens.map(|_| spending(iteration.usage)));
        self.status(
            tone,
            verb,
            &format!(
                "iteration {}{size} ({})",
                iteration.iteration,
                facts.join(", ")
            ),
        );
        self.reasons(&iteration.reasons, false);
    }

    fn flaky(&self, names: &[String]) {
        if !names.is_empty() {
            self.status(
                Tone::Doubtful,
                "Flaky",
                &format!("{} gave different results on the same code", listing(names)),
            );
        }
    }

    fn finished(&self, task: &str, finished: &Finished) {
        let Finished {
            outcome, message, ..
        } = finished;
        let effort = format!(
            "{}, {}, {}",
            count(finished.iterations, "iteration"),
            seconds(finished.seconds),
            spending(finished.usage)
        );
        match outcome {
            Outcome::Complete if finished.iterations == 0 => self.status(
                Tone::Good,
                "Complete",
                &format!("{task} ({}): {message}", tests_passing(finished.score)),
            ),
            Outcome::Complete => self.status(
                Tone::Good,
                "Complete",
                &format!("{task}: {} ({effort})", tests_passing(finished.score)),
            ),
            _ => self.status(
                Tone::Bad,
                "Stopped",
                &format!("{task}, {}: {message} ({effort})", word(outcome)),
            ),
        }
        self.reasons(&finished.reasons, false);
        self.flaky(&finished.flaky);
        finished
            .remarks
            .iter()
            .for_each(|remark| self.status(Tone::Plain, "Note", remark));
        for line in &finished.permits {
            self.status(
                Tone::Plain,
                "Note",
                &format!("if what was rolled back is what you want, add to the task: {line}"),
            );
        }
        let goal = &self.goal;
        let next = match (outcome, &finished.branch) {
            (Outcome::Complete, _) if task != goal => return,
            (Outcome::Complete, None) => "give the task something that can fail: a failing test, `checks`, `clippy = true`, `reproduce = true` or `reviewer`".into(),
            (Outcome::Complete, Some(_)) => format!("`cargo ralph log {task}` to read it, `cargo ralph merge {goal}` to take it"),
            (_, None) => return,
            _ => format!("the same command to go on, `cargo ralph log {task}` to read it, `cargo ralph abort {goal}` to drop it"),
        };
        self.status(Tone::Plain, "Next", &next);
    }
}

impl Progress for Live<'_> {
    fn event(&self, record: &Record) {
        if let Some(line) = json::line(record).filter(|_| self.terminal.json) {
            self.terminal.print_json(&line);
        }
        let task = &record.task;
        match &record.event {
            Event::RunStarted(started) => self.started(task, started),
            Event::RunRecovered { .. } => self.status(
                Tone::Good,
                "Recovering",
                &format!("the unfinished iteration of {task}"),
            ),
            Event::EditsCommitted { commit } => self.status(
                Tone::Good,
                "Committed",
                &format!("your edits as {}", commit.short()),
            ),
            Event::IterationStarted {
                iteration, agent, ..
            } => self.status(
                Tone::Good,
                "Calling",
                &format!("{agent} for iteration {iteration}"),
            ),
            Event::Waiting {
                seconds: length,
                message,
            } => self.status(
                Tone::Doubtful,
                "Waiting",
                &format!("{} for a usage limit: {message}", seconds(*length as f64)),
            ),
            Event::Reviewed { passed: true, .. } => {
                self.status(Tone::Good, "Reviewed", "with no objection")
            }
            Event::IterationFinished(iteration) => self.iteration(iteration),
            Event::Escalated { agent } => {
                self.status(Tone::Doubtful, "Escalating", &format!("to {agent}"))
            }
            Event::RunFinished(finished) => {
                self.finished(task, finished);
                self.last
                    .lock()
                    .into_iter()
                    .for_each(|mut last| *last = Some((**finished).clone()));
            }
            Event::CheckFinished {
                done,
                reasons,
                flaky,
                ..
            } => {
                self.status(
                    if *done { Tone::Good } else { Tone::Bad },
                    if *done { "Done" } else { "Not done" },
                    task,
                );
                self.reasons(reasons, true);
                self.flaky(flaky);
            }
            Event::BisectFinished { message, .. } if !self.terminal.json => {
                self.terminal.print(&text::printable(message))
            }
            _ => {}
        }
    }

    fn step(&self, verb: &str, subject: &str) {
        let (subject, began) = (
            format!("{}{}", self.prefix, text::one_line(subject, 200)),
            Instant::now(),
        );
        if self.terminal.verbose {
            self.terminal.status(Tone::Plain, verb, &subject);
        }
        self.show_clock(move || text::duration(began.elapsed()));
        self.bar.set_prefix(verb.to_owned());
        self.bar.set_message(subject.clone());
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(Duration::from_millis(100));
        }
        self.subject
            .lock()
            .into_iter()
            .for_each(|mut current| current.clone_from(&subject));
    }

    fn countdown(&self, length: Duration) {
        let began = Instant::now();
        self.show_clock(move || {
            format!(
                "{} left",
                text::duration(length.saturating_sub(began.elapsed()))
            )
        });
    }

    fn activity(&self, said: &str) {
        let mut lines = said.lines().filter(|line| !line.trim().is_empty());
        if self.terminal.verbose {
            lines.clone().for_each(|line| self.detail(line));
        }
        if let (false, Some(last), Ok(subject)) =
            (self.bar.is_hidden(), lines.next_back(), self.subject.lock())
        {
            self.bar
                .set_message(format!("{subject}: {}", text::one_line(last, 200)));
        }
    }

    fn warn(&self, message: &str) {
        self.terminal.warn(&format!("{}{message}", self.prefix));
    }
}

impl Drop for Live<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
