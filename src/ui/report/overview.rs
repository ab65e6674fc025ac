//! What both reports open with.

use crate::checks::{conditions, rules};
use crate::journal::{State, StoredRun};
use crate::model::event::Event;
use crate::model::finding::Finding;
use crate::model::iteration::Iteration;
use crate::model::reason::Reason;
use crate::model::rules::Level;
use crate::ui::findings;
use crate::ui::phrases::{seconds, uncommitted_at_start};
use crate::util::text;

pub struct Overview<'a> {
    pub state: &'a State,
    pub run_id: &'a str,
    /// The outcome, and whether the run has been merged or aborted since.
    pub status: String,
    pub duration: String,
    /// Whether the run was confined, in words.
    pub sandbox: &'static str,
    pub conditions: Vec<String>,
    pub rules: Vec<String>,
    pub left: &'a [Reason],
    /// The findings that wait for a person, and then the others.
    pub asked: Vec<&'a Finding>,
    pub named: Vec<&'a Finding>,
    pub notes: Vec<String>,
}

impl<'a> Overview<'a> {
    pub fn of(run: &'a StoredRun) -> Overview<'a> {
        let state = &run.state;
        let status = match state.phase.summary() {
            Some(summary) if state.phase.is_closed() => {
                format!("{}, {}", summary.outcome, run.status())
            }
            _ => run.status(),
        };
        let (asked, named) = findings::in_order(state.findings.standing())
            .into_iter()
            .partition(|it| it.is_open());
        Overview {
            asked,
            named,
            state,
            run_id: &run.folder.run_id,
            status,
            duration: seconds(
                state
                    .iterations()
                    .iter()
                    .map(|iteration| iteration.seconds)
                    .sum(),
            ),
            sandbox: confinement(run),
            conditions: conditions::describe_for_report(state.task()),
            rules: rules::describe(state.task(), &[Level::Ask, Level::Deny, Level::Forbid]),
            left: left_to_do(state),
            notes: notes(state),
        }
    }

    /// Whether every condition holds, though a finding may still wait for a person.
    pub fn is_finished(&self) -> bool {
        self.state.is_complete() || self.state.needs_approval()
    }

    pub fn rolled_back(&self) -> Vec<&'a Iteration> {
        self.state
            .iterations()
            .iter()
            .filter(|iteration| iteration.was_rolled_back())
            .collect()
    }
}

fn confinement(run: &StoredRun) -> &'static str {
    let mut invocations = Vec::new();
    for record in &run.records {
        if let Event::RunStarted(start) = &record.event {
            invocations.push(start.setup.task.confinement.was_on());
        }
    }
    match (invocations.contains(&true), invocations.contains(&false)) {
        (true, false) => "confined",
        (true, true) => "partly confined",
        (false, _) => "not confined",
    }
}

fn left_to_do(state: &State) -> &[Reason] {
    if let Some(summary) = state.phase.summary() {
        return &summary.reasons;
    }
    state.history.last_left_to_do().unwrap_or_default()
}

/// What a reader should weigh along with the evidence.
fn notes(state: &State) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(summary) = state.phase.summary() {
        if !state.is_complete() && !state.needs_approval() && !summary.message.is_empty() {
            notes.push(summary.message.clone());
        }
        notes.extend(summary.remarks.iter().cloned());
    }
    let score = state.history.score();
    if state.is_complete() && score.passing < score.total {
        let failing = text::count(score.total - score.passing, "test");
        notes.push(format!("Outside the goal, {failing} did not pass."));
    }
    let flaky = state.flaky_tests();
    if !flaky.is_empty() {
        notes.push(format!(
            "{} gave different results on the same code.",
            text::listing(flaky)
        ));
    }
    notes.extend(uncommitted_at_start(&state.included));
    for edit in state.edits.iter().filter(|it| !it.is_reviewers) {
        let commit = edit.after.short();
        notes.push(format!(
            "Commit `{commit}` holds a person's edits, to which the rules do not apply."
        ));
    }
    notes
}

/// Puts a message on one line and cuts it at its backticks. Each piece comes with whether it is
/// code.
pub fn split_code_spans(message: &str) -> Vec<(String, bool)> {
    let line = text::one_line(message, 2_000);
    line.split('`')
        .map(String::from)
        .zip([false, true].into_iter().cycle())
        .collect()
}
