//! Settles whether a new branch on `debug_assertions` is what makes a goal test pass.

use anyhow::Result;

use super::evaluation::Evaluation;
use super::parent::Parent;

use crate::model::evidence::{Evidence, Status};
use crate::model::finding::Finding;
use crate::model::id::TreeId;
use crate::model::layout::TargetId;
use crate::model::task::Task;
use crate::model::test_id::TestId;

/// Returns the evaluation's `debug_branches` if a goal test fails without debug assertions.
pub fn confirm(parent: &Parent, evaluation: &Evaluation) -> Result<Vec<Finding>> {
    if evaluation.debug_branches.is_empty() {
        return Ok(Vec::new());
    }
    let evidence = &evaluation.evidence;
    let mut passing = Vec::from_iter(evidence.tests.keys());
    passing.retain(|test| {
        parent.baseline.task().conditions.is_goal_test(test)
            && evidence.status(test) == Some(Status::Passed)
    });
    if passing.is_empty() {
        return Ok(Vec::new());
    }
    parent
        .tester
        .progress
        .step("Confirming", "the goal's tests without debug assertions");
    let mut fresh = parent.tester.fresh(&evidence.tree)?;
    turn_debug_assertions_off(&mut fresh.task);
    let mut test = |tree: &TreeId, tests: &[&TestId]| -> Result<Evidence> {
        let wants = |target: &TargetId| tests.iter().any(|test| test.target == *target);
        fresh.probe(tree, &wants)
    };

    let without = test(&evidence.tree, &passing)?;
    let mut failing = passing;
    failing.retain(|test| without.status(test) != Some(Status::Passed));
    // An old test may always have needed them, such as one that expects a `debug_assert!` to fail.
    let passed_at_start =
        |test: &TestId| parent.baseline.results().status(test) == Some(Status::Passed);
    failing.retain(|test| !evidence.tests[*test].is_new());
    if failing.iter().any(|test| passed_at_start(test)) {
        let at_start = test(parent.baseline.tree(), &failing)?;
        failing
            .retain(|test| !passed_at_start(test) || at_start.status(test) == Some(Status::Passed));
    }

    let Some(first) = failing.first() else {
        return Ok(Vec::new());
    };
    let mut findings = evaluation.debug_branches.clone();
    for finding in &mut findings {
        finding.reason.message += &format!(", and `{}` fails with them off", first.name);
    }
    Ok(findings)
}

/// The dependencies keep theirs, so that they need not be built again.
fn turn_debug_assertions_off(task: &mut Task) {
    let selection = &mut task.selection;
    let profile = selection.profile.as_deref().unwrap_or("test");
    selection.more_flags.extend([
        format!("--config=profile.{profile}.debug-assertions=false"),
        format!("--config=profile.{profile}.package.\"*\".debug-assertions=true"),
    ]);
}
