//! Tests the combination of a run's work and the user's branch, in a scratch checkout.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::evaluate::{Evaluator, Prover};
use crate::git::Repo;
use crate::journal::State;
use crate::model::event::Location;
use crate::model::evidence::{Evidence, Status, TargetState};
use crate::model::id::TreeId;
use crate::model::layout::TargetId;
use crate::model::progress::Progress;
use crate::model::reason::Kind;
use crate::model::task::Task;
use crate::run::workplace::load_workspace;
use crate::util::error::{Refusal, decline};
use crate::util::text;
use crate::worktree::WorkingCopy;

const MOST_FAULTS_SHOWN: usize = 20;

/// Nothing that works on either side may fail in the combination, and the conditions of a complete
/// run must still hold there.
pub fn verify(
    repo: &Repo,
    state: &State,
    combined: &TreeId,
    sides: [&TreeId; 2],
    help: &str,
    progress: &dyn Progress,
) -> Result<()> {
    let task = task_for_combination(state.task());

    let users_workspace = load_workspace(repo, &task, Location::InPlace)?;
    let mut users_copy = WorkingCopy::look_at(repo, &users_workspace)?;
    users_copy.snapshot_tracked()?;
    let (mut copy, workspace) = match WorkingCopy::scratch(
        &users_copy,
        &users_workspace,
        combined,
        task.outward_reach(),
    ) {
        Err(error) if error.is::<Refusal>() => {
            return Err(decline(format!("in the combined tree, {error}"), help));
        }
        result => result?,
    };
    let mut evaluator = Evaluator::new(&copy, workspace.clone(), progress);
    let baseline = evaluator.read_baseline(&task, copy.repo(), combined, workspace.layout())?;
    let mut survey = evaluator.survey(&baseline, &mut copy)?;

    let mut faults = BTreeSet::new();
    if state.is_complete() {
        let unmet = survey
            .remaining
            .iter()
            .filter(|reason| !matches!(reason.kind, Kind::Test | Kind::Build));
        faults.extend(unmet.map(|reason| reason.message.clone()));
    }
    let evidence = &survey.evidence;
    if evidence.has_failures() {
        let failing: BTreeSet<&TargetId> = evidence
            .failures()
            .map(|(test, _)| &test.target)
            .chain(evidence.broken_targets())
            .collect();
        for side in sides {
            let on_side =
                evaluator.probe(&mut copy, &task, side, &|target| failing.contains(target))?;
            faults.extend(lost_in_combination(&on_side, evidence));
        }
    }
    if !evidence.everything_builds() && evidence.tests.is_empty() {
        faults.insert("no test could run, since the tests do not build".into());
    }
    if faults.is_empty() {
        warn_of_missing_tests(state, evidence, progress);
        // What built on the user's side has to build in the combination.
        let baseline = evaluator.read_baseline(&task, repo, sides[0], users_workspace.layout())?;
        drop(copy);
        let known = survey.remaining.clone();
        survey.evidence.tree = combined.clone();
        Prover::new(&users_workspace, progress).prove(&users_copy, &baseline, &mut survey, None)?;
        let found = survey
            .remaining
            .into_iter()
            .filter(|reason| !known.contains(reason));
        faults.extend(found.map(|reason| reason.message));
    }
    if faults.is_empty() {
        return Ok(());
    }
    let list: String = faults
        .iter()
        .take(MOST_FAULTS_SHOWN)
        .flat_map(|fault| ["\n  - ", fault])
        .collect();
    Err(decline(
        format!("combined with your branch, the run's work breaks something:{list}"),
        help,
    ))
}

/// A conflict may have been resolved against the run's work. That is the person's to decide, and
/// they may only have renamed a test, so it is no fault.
fn warn_of_missing_tests(state: &State, combined: &Evidence, progress: &dyn Progress) {
    let mut missing = state.history().tests_won();
    for test in combined.tests.keys() {
        missing.remove(test.to_string().as_str());
    }
    if !missing.is_empty() {
        progress.warn(&format!(
            "the merge lacks {}, which the run added or mended; see that its work is still there",
            text::listing(missing)
        ));
    }
}

/// The two sides say which tests have to pass, so no test is the goal.
fn task_for_combination(task: &Task) -> Task {
    let mut task = task.clone();
    task.earlier = task.earlier.iter().map(task_for_combination).collect();
    let conditions = &mut task.conditions;
    conditions.regressions_only = true;
    conditions.tests.clear();
    conditions.test_targets.clear();
    // Measured from the combination, no test is new.
    conditions.reproduce = false;
    // Nor is there any gain.
    conditions.metric = None;
    // A run that came from another machine may name a folder that this one lacks.
    conditions.holdout.take_if(|folder| !folder.is_dir());
    task
}

fn lost_in_combination(side: &Evidence, combined: &Evidence) -> Vec<String> {
    let mut lost = Vec::new();
    for (test, result) in combined.failures() {
        if side.status(test) == Some(Status::Passed) {
            lost.push(format!("the test {test} {}", result.status.phrase()));
        }
    }
    for target in combined.broken_targets() {
        if side.state(target) == Some(TargetState::Built) {
            lost.push(format!("{target} does not build"));
        }
    }
    lost
}
