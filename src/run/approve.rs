//! Records a person's yes to the findings of a run.

use anyhow::Result;

use super::{branch, resume};
use crate::git::Repo;
use crate::journal::{Journal, Phase, State, StoredRun};
use crate::model::event::Event;
use crate::model::finding::Finding;
use crate::model::progress::Progress;

use crate::model::rules::Level;
use crate::util::error::{decline, refuse};
use crate::util::text;

/// Approves what waits for a person, and completes the run if nothing else is left to do.
pub fn open_findings(repo: &Repo, run: &StoredRun, progress: &dyn Progress) -> Result<State> {
    let mut journal = Journal::open(repo, &run.folder)?;
    let findings = journal.state().findings.open();
    if !findings.is_empty() {
        progress.event(&journal.append(Event::Approved {
            findings,
            attempt: None,
        })?);
    }
    journal.publish()?;
    let state = journal.state().clone();
    if state.needs_approval() {
        drop(journal);
        resume::restate_finished(repo, run, progress)?;
    }
    Ok(state)
}

/// Approves what a rolled-back iteration was denied. The run's next invocation judges it again.
pub fn attempt(repo: &Repo, run: &StoredRun, number: usize, progress: &dyn Progress) -> Result<()> {
    branch::verify_not_checked_out(repo, run.state.branch())?;
    let mut journal = Journal::open(repo, &run.folder)?;
    let known = &journal.state().findings;
    // The same command may have been cut short.
    if known.to_reinstate().or(known.being_reinstated()) != Some(number) {
        let findings = denied_in(repo, journal.state(), number)?;
        progress.event(&journal.append(Event::Approved {
            findings,
            attempt: Some(number),
        })?);
    }
    journal.publish()
}

/// Declines an iteration that cannot be taken back.
fn denied_in(repo: &Repo, state: &State, number: usize) -> Result<Vec<Finding>> {
    let name = state.name();
    if !matches!(state.phase, Phase::Ready | Phase::Stopped(_)) {
        return Err(refuse(
            format!("the run of `{name}` has an attempt that was never judged"),
            format!("go on with `cargo ralph task {name}` first"),
        ));
    }
    let mut iterations = state.iterations().iter();
    let Some(iteration) = iterations.find(|it| it.number == number && it.was_rolled_back()) else {
        return Err(refuse(
            format!("the run of `{name}` has no iteration {number} that was rolled back"),
            format!("`cargo ralph log {name}` lists them"),
        ));
    };
    let is_forbidden = |finding: &&Finding| {
        let reason = &finding.reason;
        finding.is_refused()
            && state.task().rules.level(reason.kind, reason.path.as_ref()) == Level::Forbid
    };
    if let Some(finding) = iteration.findings.iter().find(is_forbidden) {
        return Err(decline(
            format!(
                "iteration {number} has a change that no approval lifts: {}",
                finding.reason.message
            ),
            format!("make that change yourself; `cargo ralph show {name} {number}` has the diff"),
        ));
    }
    let paths = repo
        .graph()
        .pick(&iteration.commit, &state.checkpoint)?
        .conflicts;
    if !paths.is_empty() {
        return Err(decline(
            format!(
                "iteration {number} conflicts with what was kept since, in {}",
                text::listing(paths)
            ),
            format!("take what you want from `cargo ralph show {name} {number}`, or give a `hint`"),
        ));
    }
    let denied = iteration
        .findings
        .iter()
        .filter(|finding| finding.level == Level::Deny);
    Ok(denied.cloned().collect())
}
