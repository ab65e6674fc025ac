//! `check` in a run's checkout: the verdict that those files would get as an attempt.
//!
//! The run may be at work meanwhile, and the agent that asks may be confined. So this writes nothing to
//! the user's git directory, and takes the terms from the journal.

use anyhow::Result;

use super::gate::Ruling;
use super::{call, opening};
use crate::checkout::{Checkout, Visit};
use crate::evaluate::{Evaluation, Judge};
use crate::journal::State;
use crate::model::progress::Progress;
use crate::model::reason::Reason;
use crate::model::rules::Level;
use crate::model::task::Task;
use crate::process::Sandbox;

pub fn judge(visit: Visit, state: &State, progress: &dyn Progress) -> Result<Ruling> {
    let (repo, project, task) = (
        visit.repo()?,
        visit.project(),
        task_for_the_agent(state.task()),
    );
    let taken = call::with_bounds(&task, &project.leaks(), |bounds| {
        visit.attempt(&repo, bounds)
    })?;
    let checkout = Checkout::for_checks(&repo, &project, &state.checkpoint, &task)?;
    let start = opening::start_of_run(&repo, state, &task)?;
    let mut judge = Judge::new(checkout, &task, start, progress)?;

    let mut evaluation = judge.check_rules(&taken.tree, false)?;
    // What a request could lift is no reason to keep the tests' results from the agent.
    let is_forbidden = |it: &Reason| task.rules.level(it.kind, it.path.as_ref()) == Level::Forbid;
    if !evaluation
        .violations
        .iter()
        .chain(&taken.violations)
        .any(is_forbidden)
    {
        evaluation = judge.judge(&taken.tree, None)?;
        let before = repo.tree_of(&state.checkpoint)?;
        if before != taken.tree && may_have_regressed(&task, &evaluation) {
            let mut checkpoint = judge.judge(&before, None)?;
            judge.measure(&mut checkpoint)?;
            checkpoint.has_objection = state.objection().is_some();
            judge.compare(&mut evaluation, &checkpoint)?;
        }
    }
    evaluation.violations.extend(taken.violations);
    if evaluation.awaits_proof() {
        judge.prove(&mut evaluation, None)?;
    }
    hide_how_doubts_are_found(&mut evaluation);
    Ok(Ruling {
        task,
        tree: taken.tree,
        evaluation,
    })
}

/// Only then is the checkpoint worth building too.
fn may_have_regressed(task: &Task, survey: &Evaluation) -> bool {
    !survey.remaining.is_empty()
        || survey.evidence.has_failures()
        || task.metrics().next().is_some()
}

/// An agent must not be able to query the held-out tests. Nor can one sandbox be made in another.
fn task_for_the_agent(task: &Task) -> Task {
    let mut task = task.clone();
    task.conditions.holdout = None;
    if Sandbox::is_around_us() {
        task.confinement.sandbox = Some(false);
    }
    task.earlier = task.earlier.iter().map(task_for_the_agent).collect();
    task
}

/// As in a prompt, the agent hears where a person will look, and not what gave it away.
fn hide_how_doubts_are_found(evaluation: &mut Evaluation) {
    evaluation
        .findings
        .retain(|it| it.is_open() && it.request.is_none());
    for finding in &mut evaluation.findings {
        let path = finding.reason.path.clone().unwrap_or_default();
        finding.reason.message = format!("`{path}`: {}", finding.advice);
        finding.diff.clear();
    }
}
