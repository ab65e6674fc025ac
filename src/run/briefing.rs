//! Gathers what a run has stored for the next prompt.

use std::path::Path;

use anyhow::Result;

use crate::agent::prompt::{ATTEMPTS_SHOWN, Briefing, LONGEST_REJECTED_PATCH};
use crate::git::Repo;
use crate::journal::{RunFolder, State};
use crate::model::iteration::Iteration;
use crate::model::reason::{Kind, Reason};
use crate::model::rules::Level;
use crate::model::task::Task;
use crate::util::files;

const MOST_BYTES_READ: u64 = 256 * 1024;

/// `task` has the terms for that prompt. The caller adds what is left to do.
pub fn of_run<'a>(
    repo: &Repo,
    folder: &RunFolder,
    state: &'a State,
    task: &Task,
) -> Result<Briefing<'a>> {
    let mut rejected_patch = String::new();
    if let Some(last) = state.iterations().last()
        && last.was_rolled_back()
    {
        let before = repo.objects().first_parent(&last.commit)?;
        rejected_patch = repo
            .diff(&before, &last.tree)
            .patch(LONGEST_REJECTED_PATCH)?;
    }
    let iterations = state.iterations();
    let shown = &iterations[iterations.len().saturating_sub(ATTEMPTS_SHOWN)..];
    let hints = folder.standing_hints(&state.history);
    let start = &state.start.start;

    Ok(Briefing {
        start: start.clone(),
        changed_files: repo.diff(start, &state.checkpoint).stats()?,
        attempts: shown
            .iter()
            .map(|it| without_lifted_refusals(it, state, task))
            .collect(),
        findings: state.findings.standing(),
        rejected_patch,
        notices: &state.notices,
        notes: read(&folder.notes()),
        hints: hints.iter().map(|file| read(file)).collect(),
        ..Briefing::default()
    })
}

/// A refusal that a person has lifted would keep the agent from what it may now do.
fn without_lifted_refusals(iteration: &Iteration, state: &State, task: &Task) -> Iteration {
    let mut approved = iteration.findings.clone();
    approved.retain(|finding| state.findings.is_approved(finding));
    let still_holds = |reason: &Reason| {
        let is_about_bounds = matches!(reason.kind, Kind::Protect | Kind::Allow | Kind::Scope);
        task.rules.level(reason.kind, reason.path.as_ref()) >= Level::Deny
            && (!is_about_bounds || state.had_bounds_of(iteration, task))
            && !approved
                .iter()
                .any(|it| reason.message.starts_with(&it.reason.message))
    };
    let mut shown = iteration.clone();
    shown.reasons.retain(still_holds);
    shown
}

/// Moves the new hints to the iteration that is about to hear them.
pub fn deliver_hints(folder: &RunFolder, iteration: usize) -> Result<()> {
    if folder.new_hints().exists() && !folder.hints_of(iteration).exists() {
        files::relocate(&folder.new_hints(), &folder.hints_of(iteration))?;
    }
    Ok(())
}

fn read(file: &Path) -> String {
    files::read_end(file, MOST_BYTES_READ).unwrap_or_default()
}
