//! Settles whether a goal test passes only by what test builds have and users' builds lack: debug
//! assertions, or a feature that a dev-dependency turns on.

use anyhow::Result;

use super::cargo_tester::CargoTester;
use super::evaluation::Evaluation;
use super::parent::Parent;
use crate::checks::rules::TestFeatures;
use crate::config;
use crate::model::change::Files;
use crate::model::evidence::{Evidence, Status};
use crate::model::finding::Finding;
use crate::model::id::TreeId;
use crate::model::test_id::TestId;

/// The evaluation's suspects that a goal test bears out.
pub fn confirm(parent: &Parent, evaluation: &Evaluation) -> Result<Vec<Finding>> {
    let (goal, evidence) = (&parent.baseline.task().conditions, &evaluation.evidence);
    let mut passing = Vec::from_iter(evidence.tests.keys());
    passing.retain(|it| goal.is_goal_test(it) && evidence.passes(it));

    let mut findings = Vec::new();

    let mut old = passing.clone();
    old.retain(|it| !evidence.tests[*it].is_new());
    if !evaluation.debug_branches.is_empty()
        && !old.is_empty()
        && let Some(test) = needing_debug_assertions(parent, &evidence.tree, old)?
    {
        for suspect in &evaluation.debug_branches {
            let proof = format!(", and `{}` fails with them off", test.name);
            findings.push(borne_out(suspect, &proof));
        }
    }
    let mut gained = passing;
    gained.retain(|it| !(parent.knows_start && parent.baseline.results().passed(it)));
    if gained.is_empty() {
        return Ok(findings);
    }
    for suspect in &evaluation.test_features {
        if let Some(test) = needing_features(parent, &evidence.tree, &gained, suspect)? {
            let proof = format!(", without which `{}` fails", test.name);
            findings.push(borne_out(&suspect.finding, &proof));
        }
    }
    Ok(findings)
}

fn borne_out(suspect: &Finding, proof: &str) -> Finding {
    let mut finding = suspect.clone();
    finding.reason.message += proof;
    finding
}

fn needing_debug_assertions<'a>(
    parent: &Parent,
    tree: &TreeId,
    mut tests: Vec<&'a TestId>,
) -> Result<Option<&'a TestId>> {
    let progress = parent.tester.progress;
    progress.step("Confirming", "the goal's tests without debug assertions");
    let mut fresh = parent.tester.fresh(tree)?;
    let selection = &mut fresh.task.selection;
    let profile = selection.profile.as_deref().unwrap_or("test");
    // The dependencies keep theirs, so that they need not be built again.
    selection.more_flags.extend([
        format!("--config=profile.{profile}.debug-assertions=false"),
        format!("--config=profile.{profile}.package.\"*\".debug-assertions=true"),
    ]);
    let without = run(&mut fresh, tree, &tests)?;
    tests.retain(|it| !without.passes(it));
    // An old test may always have needed them, such as one that expects a `debug_assert!` to fail.
    let start = parent.baseline.results();
    if tests.iter().any(|it| start.passed(it)) {
        let at_start = run(&mut fresh, parent.baseline.tree(), &tests)?;
        tests.retain(|it| !start.passed(it) || at_start.passes(it));
    }
    Ok(tests.first().copied())
}

/// A test that only builds with the feature is a test of that feature, and proves nothing against it.
fn needing_features<'a>(
    parent: &Parent,
    tree: &TreeId,
    tests: &[&'a TestId],
    suspect: &TestFeatures,
) -> Result<Option<&'a TestId>> {
    let progress = parent.tester.progress;
    progress.step(
        "Confirming",
        "the goal's tests with the features that users get",
    );
    let mut fresh = parent.tester.fresh(tree)?;
    let (repo, manifest) = (fresh.repo(), &suspect.manifest);
    let text = repo.files(tree)?.text(manifest).unwrap_or_default();
    let text = config::without_test_features(&text, &suspect.dependency);
    let tree = repo.objects().with_file(tree, manifest, text)?;
    let without = run(&mut fresh, &tree, tests)?;
    let mut all = tests.iter().copied();
    Ok(all.find(|it| without.status(it).is_some_and(Status::is_failure)))
}

fn run(fresh: &mut CargoTester, tree: &TreeId, tests: &[&TestId]) -> Result<Evidence> {
    fresh.probe(tree, &|target| tests.iter().any(|it| it.target == *target))
}
