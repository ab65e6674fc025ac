//! Proves the combination of a run's work and the user's branch.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::checkout::{Checkout, Project};
use crate::evaluate::{Judge, Start};
use crate::git::{Head, Repo};
use crate::journal::State;
use crate::model::evidence::{Evidence, TargetState};
use crate::model::id::TreeId;
use crate::model::layout::TargetId;
use crate::model::progress::Progress;
use crate::model::reason::{self, Kind, Reason};
use crate::model::task::Task;
use crate::util::error::Refusal;
use crate::util::text;

/// Nothing that works on either side may fail in the combination, and the conditions of a complete
/// run must still hold there. Returns a list of what does not, as text.
pub fn faults(
    repo: &Repo,
    project: &Project,
    state: &State,
    users: &Head,
    combined: &TreeId,
    progress: &dyn Progress,
) -> Result<String> {
    let task = task_for_combination(&state.task_to_build_by());
    let mut checkout = Checkout::temporary(repo, project, users, combined, &task)?;
    checkout.put(combined)?;
    let mut judge = match Judge::new(checkout, &task, Start::at(combined), progress) {
        Err(error) if error.is::<Refusal>() => return Ok(format!(" {error}")),
        judge => judge?,
    };
    let mut survey = judge.judge(combined, None)?;
    let (evidence, users_tree) = (&survey.evidence, repo.tree_of(&users.commit)?);

    let mut faults = survey.remaining.clone();
    faults.retain(|reason| {
        state.is_complete() && !matches!(reason.kind, Kind::Test | Kind::Build)
            || reason.kind == Kind::Setup
    });
    if evidence.has_failures() {
        let failing = evidence.failures().map(|(test, _)| &test.target);
        let failing: BTreeSet<&TargetId> = failing.chain(evidence.broken_targets()).collect();
        let mut sides = Vec::new();
        for side in [&users_tree, &repo.tree_of(&state.checkpoint)?] {
            sides.push(judge.probe(side, &|target| failing.contains(target))?);
        }
        faults.extend(lost_in_combination(&sides, evidence));
    }
    if faults.is_empty() && !evidence.everything_builds() && evidence.tests.is_empty() {
        faults.push(Reason::new(
            Kind::Build,
            "no test could run, since the tests do not build",
        ));
    }
    if faults.is_empty() {
        warn_of_missing_tests(state, evidence, progress);
        // What built on the user's side has to build in the combination.
        judge.checkout().put(&users_tree)?;
        judge.count_from(Start::at(&users_tree))?;
        let known = survey.remaining.clone();
        judge.prove(&mut survey, None)?;
        faults.extend(
            survey
                .remaining
                .into_iter()
                .filter(|reason| !known.contains(reason)),
        );
    }

    let mut list = String::new();
    for fault in reason::abridged(&faults) {
        list += &format!("\n  - {}", fault.message);
        list.extend(
            fault
                .output
                .iter()
                .flat_map(|it| it.lines())
                .flat_map(|line| ["\n      ", line]),
        );
    }
    Ok(list)
}

/// A conflict may have been resolved against the run's work. That is the person's to decide, and
/// they may only have renamed a test, so it is no fault.
fn warn_of_missing_tests(state: &State, combined: &Evidence, progress: &dyn Progress) {
    let mut missing = state.history.tests_won();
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
    task.selection.slow.clear();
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

fn lost_in_combination(sides: &[Evidence], combined: &Evidence) -> Vec<Reason> {
    let mut lost = Vec::new();
    for (test, result) in combined.failures() {
        if sides.iter().any(|side| side.passes(test)) {
            let message = format!("the test {test} {}", result.status.phrase());
            lost.push(Reason::new(Kind::Test, message).with_output(&result.output));
        }
    }
    let mut errors = combined.errors.iter().map(|error| error.rendered.as_str());
    for target in combined.broken_targets() {
        if sides
            .iter()
            .any(|side| side.state(target) == Some(TargetState::Built))
        {
            let reason = Reason::new(Kind::Build, format!("{target} does not build"));
            lost.push(reason.with_output(errors.next().unwrap_or_default()));
        }
    }
    lost
}
