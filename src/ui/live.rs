//! Shows a task as it runs, with a status line for each event.

use std::sync::Mutex;
use std::time::Duration;

use super::findings;
use super::json::Message;
use super::phrases::{
    changed_lines, metric_so_far, seconds, tests_passing, tokens_and_cost, whole_score, with_noise,
};
use super::spinner::Spinner;
use super::terminal::{Terminal, Tone};
use crate::evaluate::Evaluation;
use crate::model::call::Ending;
use crate::model::event::{Event, Outcome, Record, RunStart, Summary};
use crate::model::finding::{Finding, count_open};
use crate::model::iteration::{Iteration, Verdict};
use crate::model::progress::Progress;
use crate::model::reason::{self, Reason};
use crate::util::text::{self, count, listing};

/// `--verbose` shows them all.
const REASONS_SHOWN: usize = 5;
const WARNINGS_SHOWN: usize = 12;

pub struct Live<'a> {
    terminal: &'a Terminal,
    /// The task that the user asked for, which may be a later stage than the one at work.
    goal: String,
    /// Starts every line when several tasks run side by side.
    prefix: String,
    spinner: Spinner,
    last_summary: Mutex<Option<Summary>>,
}

/// How much of each reason to show.
#[derive(Clone, Copy, PartialEq)]
enum Show {
    Messages,
    MessagesAndOutput,
}

impl<'a> Live<'a> {
    pub fn new(terminal: &'a Terminal, goal: &str) -> Live<'a> {
        Live {
            terminal,
            goal: goal.to_owned(),
            prefix: String::new(),
            spinner: Spinner::new(terminal),
            last_summary: Mutex::default(),
        }
    }

    /// For one of several tasks that share the terminal.
    pub fn prefixed(terminal: &'a Terminal, goal: &str) -> Live<'a> {
        Live {
            prefix: format!("[{goal}] "),
            ..Live::new(terminal, goal)
        }
    }

    /// How the last stage that ran has ended.
    pub fn last_summary(&self) -> Option<Summary> {
        self.last_summary.lock().ok()?.clone()
    }

    /// Shows the result of `cargo ralph check`.
    pub fn check_finished(&self, task: &str, evaluation: &Evaluation) {
        self.terminal
            .json(&Message::check_finished(task, evaluation));
        let reasons = reason::abridged(&evaluation.reasons());
        if !reasons.is_empty() {
            self.status(Tone::Bad, "Not done", task);
        } else if count_open(&evaluation.findings) > 0 {
            self.status(
                Tone::Bad,
                "Not done",
                &format!("{task} needs a person's approval"),
            );
        } else {
            self.status(Tone::Good, "Done", task);
        }
        if let Some(standing) = evaluation.score().metric {
            self.status(Tone::Plain, "Metric", &metric_so_far(standing));
        }
        self.reasons(&reasons, Show::MessagesAndOutput);
        self.findings(&evaluation.findings);
        self.flaky(&evaluation.flaky_tests());
    }

    /// Shows the findings that were not refused. Each that waits for a person comes with its diff.
    pub fn findings(&self, all: &[Finding]) {
        let (open, mut others): (Vec<_>, Vec<_>) = findings::in_order(all)
            .into_iter()
            .partition(|it| it.is_open());
        self.questions("Asking", open);
        others.retain(|finding| !finding.is_refused());
        let most = if self.terminal.is_verbose() {
            others.len()
        } else {
            WARNINGS_SHOWN
        };
        for finding in others.iter().take(most) {
            self.status(
                Tone::Doubtful,
                findings::label(finding),
                &findings::headline(finding),
            );
        }
        if others.len() > most {
            self.detail(&format!(
                "and {} more; `cargo ralph log` names them all",
                others.len() - most
            ));
        }
    }

    /// A request that covers several findings in a row is given once, after them.
    fn questions(&self, verb: &str, asked: Vec<&Finding>) {
        for group in asked.chunk_by(|one, other| one.request == other.request) {
            for finding in group {
                self.status(Tone::Doubtful, verb, &findings::headline(finding));
                self.terminal.diff(&finding.diff);
            }
            if let Some(why) = &group[0].request {
                self.status(Tone::Plain, "Because", &text::one_line(why, 1_000));
            }
        }
    }

    fn status(&self, tone: Tone, verb: &str, message: &str) {
        self.terminal
            .status(tone, verb, &format!("{}{message}", self.prefix));
    }

    fn detail(&self, message: &str) {
        self.terminal.detail(&format!("{}{message}", self.prefix));
    }

    fn reasons(&self, reasons: &[Reason], show: Show) {
        let verbose = self.terminal.is_verbose();
        let shown = if verbose {
            reasons.len()
        } else {
            reasons.len().min(REASONS_SHOWN)
        };
        for reason in &reasons[..shown] {
            self.detail(&text::one_line(&reason.message, 600));
            if let Some(output) = &reason.output
                && (verbose || show == Show::MessagesAndOutput)
            {
                self.terminal
                    .detail(&format!("  {}", output.replace('\n', "\n  ")));
            }
        }
        if shown < reasons.len() {
            self.detail(&format!(
                "and {} more; `-v` shows them",
                reasons.len() - shown
            ));
        }
    }

    fn flaky(&self, tests: &[String]) {
        if !tests.is_empty() {
            self.status(
                Tone::Doubtful,
                "Flaky",
                &format!("{} gave different results on the same code", listing(tests)),
            );
        }
    }

    fn run_started(&self, task: &str, start: &RunStart) {
        let verb = if start.resumed {
            "Resuming"
        } else {
            "Starting"
        };
        let confined = if start.setup.task.confinement.was_on() {
            ", in the sandbox"
        } else {
            ""
        };
        self.status(
            Tone::Good,
            verb,
            &format!(
                "{task} on {}{confined} ({})",
                start.branch,
                whole_score(start.score)
            ),
        );
        if !start.included.is_empty() {
            self.status(
                Tone::Good,
                "Including",
                &format!("your uncommitted {}", listing(&start.included)),
            );
        }
        if !start.left_out.is_empty() {
            self.status(
                Tone::Good,
                "Copying",
                &format!(
                    "your untracked {}, which no commit will have",
                    listing(&start.left_out)
                ),
            );
        }
    }

    fn iteration_finished(&self, iteration: &Iteration) {
        let call = &iteration.call;
        if call.ending != Ending::Finished && !call.error.is_empty() {
            self.warn(&format!(
                "the call did not finish ({}), so its work was judged as it stood",
                call.error
            ));
        }
        if !call.denials.is_empty() {
            self.warn(&format!("the agent was denied {}", listing(&call.denials)));
        }

        let mut facts = vec![changed_lines(iteration), seconds(iteration.seconds)];
        if !iteration.was_rolled_back() {
            facts.push(tests_passing(iteration.score));
        }
        if let Some(measurement) = iteration.measurement {
            let is_in_vain = iteration.was_kept() && !iteration.has_gained;
            let remark = if is_in_vain { ", no gain" } else { "" };
            facts.push(format!("metric {}{remark}", with_noise(measurement)));
        }
        if iteration.usage.tokens.is_some() {
            facts.push(tokens_and_cost(iteration.usage));
        }
        let (number, facts) = (iteration.number, facts.join(", "));
        let (tone, verb, as_commit) = match iteration.verdict {
            Verdict::Kept => (
                Tone::Good,
                "Kept",
                format!(" as {}", iteration.commit.short()),
            ),
            Verdict::RolledBack => (
                Tone::Doubtful,
                "Rolled back",
                format!(", saved as {}", iteration.commit.short()),
            ),
            Verdict::Unchanged => (Tone::Doubtful, "Unchanged", String::new()),
        };
        self.status(
            tone,
            verb,
            &format!("iteration {number}{as_commit} ({facts})"),
        );
        if let Some(summary) = &call.summary {
            self.detail(&format!("“{summary}”"));
        }
        self.reasons(&iteration.reasons, Show::Messages);
    }

    fn run_finished(&self, task: &str, summary: &Summary) {
        let Summary {
            outcome, message, ..
        } = summary;
        let score = whole_score(summary.score);
        let effort = [
            count(summary.iterations, "iteration"),
            seconds(summary.seconds),
            tokens_and_cost(summary.usage),
        ];
        let effort = effort.join(", ");
        let findings = summary.findings.iter();
        let warnings = match findings
            .filter(|it| !it.is_open() && !it.is_approved)
            .count()
        {
            0 => String::new(),
            unseen => format!(", with {}", count(unseen, "warning")),
        };
        let (tone, verb) = match outcome {
            Outcome::Complete => (Tone::Good, "Complete"),
            Outcome::NeedsApproval => (Tone::Bad, "Undecided"),
            _ => (Tone::Bad, "Stopped"),
        };
        let line = match outcome {
            Outcome::Complete if summary.iterations == 0 => format!("{task} ({score}): {message}"),
            Outcome::Complete => format!("{task}{warnings}: {score} ({effort})"),
            Outcome::NeedsApproval => format!("{task}: {score}, and {message} ({effort})"),
            _ => format!("{task}, {outcome}: {message} ({effort})"),
        };
        self.status(tone, verb, &line);
        self.reasons(&summary.reasons, Show::Messages);
        self.findings(&summary.findings);
        self.flaky(&summary.flaky);
        for remark in &summary.remarks {
            self.status(Tone::Plain, "Note", remark);
        }
        if !summary.permits.is_empty() {
            let note = format!(
                "if what was rolled back is what you want, take it with `cargo ralph approve {task} --attempt N`, \
                 or add to the task:\n{}",
                summary.permits.join("\n")
            );
            self.status(Tone::Plain, "Note", &note);
        }
        if let Some(next) = self.next_step(task, summary) {
            self.status(Tone::Plain, "Next", &next);
        }
        if let Ok(mut last) = self.last_summary.lock() {
            *last = Some(summary.clone());
        }
    }

    fn next_step(&self, task: &str, summary: &Summary) -> Option<String> {
        let goal = &self.goal;
        let read_it = format!("`cargo ralph log {task}` to read it");
        let drop_it = format!("`cargo ralph abort {goal}` to drop it");
        match (summary.outcome, &summary.branch) {
            // The next stage follows by itself.
            (Outcome::Complete, _) if task != goal => None,
            (Outcome::Complete, Some(_)) if goal.starts_with("issue-") => {
                Some(format!("{read_it}, `cargo ralph pr {goal}` to offer it"))
            }
            (Outcome::Complete, Some(_)) => {
                Some(format!("{read_it}, `cargo ralph merge {goal}` to take it"))
            }
            (Outcome::NeedsApproval, _) => Some(format!(
                "`cargo ralph approve {goal}` to agree; or say what you want instead with \
                 `cargo ralph hint`, and run the task again"
            )),
            (Outcome::Blocked, Some(_)) => Some(format!(
                "`cargo ralph hint` to answer, and the same `cargo ralph task` to go on; {drop_it}"
            )),
            (Outcome::Complete, None) if summary.score.metric.is_some() => Some(
                "if that is a surprise, check the metric's `command`, `target` and `better`".into(),
            ),
            (Outcome::Complete, None) => Some(
                "give the task something that can fail: a failing test, `checks`, \
                 `clippy = true`, `reproduce = true` or `reviewer`"
                    .into(),
            ),
            (_, Some(_)) => Some(format!(
                "the same `cargo ralph task` to go on, {read_it}, {drop_it}"
            )),
            (_, None) => None,
        }
    }
}

impl Progress for Live<'_> {
    fn event(&self, record: &Record) {
        if let Some(message) = Message::of_record(record) {
            self.terminal.json(&message);
        }
        let task = &record.task;
        let good = |verb, message: String| self.status(Tone::Good, verb, &message);
        match &record.event {
            Event::RunStarted(start) if start.goes_on => {}
            Event::RunStarted(start) => self.run_started(task, start),
            Event::RunRecovered => {
                good("Recovering", format!("the unfinished iteration of {task}"))
            }
            Event::EditsCommitted { commit } => good(
                "Including",
                format!("your commits up to {}", commit.short()),
            ),
            Event::TestsCommitted { commit } => good(
                "Including",
                format!("the reviewer's failing tests as {}", commit.short()),
            ),
            Event::IterationStarted { iteration, agent } => {
                good("Calling", format!("{agent} for iteration {iteration}"))
            }
            Event::Waiting {
                seconds: length,
                message,
            } => {
                let message = format!("{} for a usage limit: {message}", seconds(*length as f64));
                self.status(Tone::Doubtful, "Waiting", &message);
            }
            Event::Reviewed { passed: true, .. } => good("Reviewed", "with no objection".into()),
            Event::IterationFinished(iteration) => self.iteration_finished(iteration),
            Event::Notice { message } => self.warn(message),
            Event::Escalated { agent } => {
                self.status(Tone::Doubtful, "Escalating", &format!("to {agent}"))
            }
            Event::Approved { findings, attempt } => {
                self.questions("Approving", findings.iter().collect());
                if let Some(number) = attempt {
                    self.status(Tone::Good, "Taking back", &format!("iteration {number}"));
                }
            }
            Event::RunFinished(summary) => self.run_finished(task, summary),
            Event::Reviewed { passed: false, .. }
            | Event::CallDropped { .. }
            | Event::AttemptSaved { .. }
            | Event::RunClosed { .. } => {}
        }
    }

    fn step(&self, verb: &str, subject: &str) {
        let subject = format!("{}{}", self.prefix, text::one_line(subject, 200));
        if self.terminal.is_verbose() {
            self.terminal.status(Tone::Plain, verb, &subject);
        }
        self.spinner.begin_step(verb, &subject);
    }

    fn part(&self, part: Option<&str>) {
        self.spinner.begin_part(part);
    }

    fn count(&self, what: &'static str, done: usize, total: usize) {
        self.spinner.show_count(what, done, total);
    }

    fn countdown(&self, length: Duration) {
        self.spinner.count_down(length);
    }

    fn activity(&self, output: &str) {
        let mut lines = output.lines().filter(|line| !line.trim().is_empty());
        if self.terminal.is_verbose() {
            for line in lines.clone() {
                self.detail(line);
            }
        }
        if let Some(last) = lines.next_back() {
            self.spinner.show_activity(last);
        }
    }

    fn warn(&self, message: &str) {
        self.terminal.warn(&format!("{}{message}", self.prefix));
    }
}
