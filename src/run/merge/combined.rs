//! Tests the combination of a run's work and the user's branch, in a scratch checkout.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::evaluate::Evaluator;
use crate::git::Repo;
use crate::journal::State;
use crate::model::event::Location;
use crate::model::evidence::{Evidence, Status, TargetState};
use crate::model::id::TreeId;
use crate::model::layout::TargetId;
use crate::model::progress::Progress;
use crate::model::reason::Kind;
use crate::run::workplace::load_workspace;
use crate::util::error::{Refusal, decline};
use crate::worktree::WorkingCopy;

const MOST_FAULTS_SHOWN: usize = 20;

/// Nothing that works on either side may fail in the combination, and the conditions of a complete
/// run must still hold there.
pub fn verify(
    repo: &Repo,
    state: &State,
    combined: &TreeId,
    sides: [&TreeId; 2],
    progress: &dyn Progress,
) -> Result<()> {
    let mut task = state.task().clone();
    // Measured from the combination, no test is new.
    task.conditions.reproduce = false;
    // A run that came from another machine may name a folder that this one lacks.
    task.conditions.holdout.take_if(|folder| !folder.is_dir());
    let help = format!(
        "nothing was changed; merge your branch into `{}` with git and run the task again",
        state.branch()
    );

    let users_workspace = load_workspace(repo, &task, Location::InPlace)?;
    let mut users_copy = WorkingCopy::look_at(repo, &users_workspace)?;
    users_copy.snapshot_tracked()?;
    let (mut copy, workspace) = match WorkingCopy::scratch(&users_copy, &users_workspace, combined)
    {
        Err(error) if error.is::<Refusal>() => {
            return Err(decline(format!("in the combined tree, {error}"), help));
        }
        result => result?,
    };
    let mut evaluator = Evaluator::new(&copy, workspace.clone(), progress);
    let baseline = evaluator.read_baseline(&task, copy.repo(), combined, workspace.layout())?;
    let survey = evaluator.survey(&baseline, &mut copy)?;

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
