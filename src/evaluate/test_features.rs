//! Settles whether a feature that only a dev-dependency turns on is what makes a goal test pass.

use anyhow::Result;

use super::evaluation::Evaluation;
use super::parent::Parent;
use crate::config;
use crate::model::change::{Entry, Files};
use crate::model::evidence::Status;
use crate::model::finding::Finding;

/// A test that only builds with the feature is a test of that feature, and proves nothing against it.
pub fn confirm(parent: &Parent, evaluation: &Evaluation) -> Result<Vec<Finding>> {
    let (baseline, evidence) = (parent.baseline, &evaluation.evidence);
    let mut won = Vec::from_iter(evidence.tests.keys());
    won.retain(|it| {
        baseline.task().conditions.is_goal_test(it)
            && evidence.status(it) == Some(Status::Passed)
            && !(parent.knows_start && baseline.results().status(it) == Some(Status::Passed))
    });
    let mut findings = Vec::new();
    for suspect in evaluation.test_features.iter().filter(|_| !won.is_empty()) {
        parent.tester.progress.step(
            "Confirming",
            "the goal's tests with the features that users get",
        );
        let mut fresh = parent.tester.fresh(&evidence.tree)?;
        let repo = fresh.repo().clone();
        let text = repo
            .files(&evidence.tree)?
            .text(&suspect.manifest)
            .unwrap_or_default();
        let blob = repo
            .objects()
            .write_blob(config::without_test_features(&text, &suspect.dependency).as_bytes())?;
        let tree = repo.objects().edit_tree(
            &evidence.tree,
            [(suspect.manifest.clone(), Some(Entry::File(blob)))],
        )?;
        let without = fresh.probe(&tree, &|target| won.iter().any(|it| it.target == *target))?;
        if let Some(test) = won
            .iter()
            .find(|it| without.status(it).is_some_and(Status::is_failure))
        {
            let mut finding = suspect.finding.clone();
            finding.reason.message += &format!(", without which `{}` fails", test.name);
            findings.push(finding);
        }
    }
    Ok(findings)
}
