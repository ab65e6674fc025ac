//! `check`, when an agent runs it during a call: the verdict that its attempt would get.
//!
//! The run is at work meanwhile, and the agent may be confined. So this writes nothing to the git
//! directory, and takes the terms from the journal.

use anyhow::Result;

use super::gate::Ruling;
use super::lookup;
use super::persons_work::start_with_edits;
use super::survey::metric_starts;
use super::workplace::load_workspace;
use crate::evaluate::{Evaluation, Evaluator};
use crate::git::Repo;
use crate::journal::State;
use crate::model::evidence::{Evidence, TargetState};
use crate::model::metric::figure;
use crate::model::progress::Progress;
use crate::model::reason::{Kind, Reason};
use crate::model::rules::Level;
use crate::model::task::Task;
use crate::model::verdict;
use crate::worktree::WorkingCopy;

/// The run that is in the middle of an iteration here. Its agent may have left the run's branch, or
/// may start commands without our variables.
pub fn calling_run(repo: &Repo) -> Result<Option<State>> {
    let name = std::env::var("RALPH_TASK").unwrap_or_default();
    let mut runs = lookup::live(repo, None)?;
    runs.retain(|run| run.state.name() == name || run.is_checked_out(repo));
    let mut states = runs.into_iter().map(|run| run.state);
    Ok(states.rfind(|state| state.phase().is_mid_iteration()))
}

/// `repo` has to be a guest.
pub fn judge(repo: &Repo, state: &State, progress: &dyn Progress) -> Result<Ruling> {
    let (setup, task) = (state.setup(), task_for_the_agent(state.task()));
    let workspace = load_workspace(repo, &task, setup.location)?;
    let checkpoint = repo.tree_of(state.checkpoint())?;
    let mut copy = WorkingCopy::look_at_attempt(repo, &workspace, &checkpoint)?;
    let tree = copy.tree().clone();

    let mut evaluator = Evaluator::new(&copy, workspace, progress);
    let start = start_with_edits(repo, &state.start().start, state.persons_edits())?;
    let mut baseline = evaluator
        .read_baseline(&task, repo, &start, &setup.layout)?
        .with_metric_starts(metric_starts(repo, &task, Some(&state.start().start))?)
        .with_results(setup.start_results.clone());
    baseline.set_grants(state.findings().grants(None));

    let mut evaluation = evaluator.check_rules(&baseline, &copy)?;
    for path in copy.trespasses(&task.protected()) {
        let message = format!("`{path}` is protected and was changed; leave it as it is");
        evaluation
            .violations
            .push(Reason::new(Kind::Protect, message).with_path(&path));
    }
    // What a request could lift is no reason to keep the tests' results from the agent.
    let is_forbidden = |it: &Reason| task.rules.level(it.kind, it.path.as_ref()) == Level::Forbid;
    if !evaluation.violations.iter().any(is_forbidden) {
        evaluation = evaluator.survey(&baseline, &mut copy)?;
        let before = as_at_checkpoint(state, &evaluation.evidence);
        let regressions = baseline.regressions(&before, &evaluation.evidence);
        if regressions.is_empty() {
            let mut prover = evaluator.prover();
            prover.confirm_findings(&copy, &baseline, &mut evaluation, None)?;
            prover.measure_checkpoint(&copy, &baseline, &mut evaluation)?;
            match loss(state, &evaluation) {
                Some(loss) if may_be_a_repair(state) => evaluation.remarks.push(format!(
                    "{}; that is kept only if it mends a test or answers an objection",
                    loss.message
                )),
                loss => evaluation.violations.extend(loss),
            }
            let mut given_back = verdict::missed_earlier_metrics(&task, &evaluation.evidence);
            given_back.retain(|reason| !was_left(state, reason));
            evaluation.remaining.retain(|it| !given_back.contains(it));
            evaluation.violations.extend(given_back);
            if evaluation.awaits_proof() {
                prover.prove(&copy, &baseline, &mut evaluation, None)?;
            }
        } else {
            evaluation.remaining.clear();
            evaluation.violations.extend(regressions);
        }
    }
    hide_how_doubts_are_found(&mut evaluation);
    Ok(Ruling {
        task,
        tree,
        evaluation,
    })
}

/// An agent must not be able to query the held-out tests. Nor can one sandbox be made in another.
fn task_for_the_agent(task: &Task) -> Task {
    let mut task = task.clone();
    task.conditions.holdout = None;
    task.confinement.sandbox = Some(false);
    task.earlier = task.earlier.iter().map(task_for_the_agent).collect();
    task
}

/// The same targets and tests, with the results that the journal gives them at the checkpoint.
fn as_at_checkpoint(state: &State, now: &Evidence) -> Evidence {
    let start = &state.setup().start_results;
    let changed = state.history().changed_tests();

    let mut before = now.clone();
    before.tests.retain(|test, result| {
        let known = match changed.get(test.to_string().as_str()) {
            Some(latest) => *latest,
            None => start.tests.get(test).copied(),
        };
        result.status = known.unwrap_or(result.status);
        known.is_some()
    });
    before.unmet.retain(|reason| was_left(state, reason));
    before
        .unmet_earlier
        .retain(|reason| was_left(state, reason));
    for (target, state) in &mut before.targets {
        if !start.broken.contains(target) {
            *state = TargetState::Built;
        }
    }
    before
}

/// The journal knows this only once an iteration has stood. Until then we assume that it held.
fn was_left(state: &State, reason: &Reason) -> bool {
    let left = state.history().last_left_to_do().unwrap_or_default();
    left.iter().any(|it| it.message == reason.message)
}

/// The run samples in turns with its best commit. Here it is enough to see a clear loss.
fn loss(state: &State, evaluation: &Evaluation) -> Option<Reason> {
    let metric = state.task().conditions.metric.as_ref()?;
    let (then, now) = (
        state.history().score().metric?,
        evaluation.evidence.metric.as_ref()?,
    );
    // The machine may have become faster or slower, which the start's number shows.
    let (value, start) = (now.measurement.value, now.standing.start.value);
    let best = if start == then.start.value {
        then.best.value
    } else {
        then.best.value * start / then.start.value
    };
    let is_clear = metric.better.gain(value, best) > 2.0 * now.measurement.noise;
    is_clear.then(|| {
        let (subject, best, value) = (metric.subject(), figure(best), figure(value));
        Reason::new(
            Kind::Metric,
            format!("the {subject} got worse, from {best} to {value}"),
        )
    })
}

/// Whether the checkpoint has a fault for whose sake the run would accept a worse number.
fn may_be_a_repair(state: &State) -> bool {
    let start = &state.setup().start_results;
    let has_fault = match state.history().last_left_to_do() {
        Some(left) => left
            .iter()
            .any(|it| matches!(it.kind, Kind::Test | Kind::Build | Kind::Holdout)),
        None => !start.broken.is_empty() || start.tests.values().any(|it| it.is_failure()),
    };
    has_fault || state.objection().is_some()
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
