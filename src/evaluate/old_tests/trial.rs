//! Runs the start commit's version of each revised test on the new code, in a fresh checkout.

use anyhow::Result;

use super::graft::{Graft, doctest_holder};
use super::reach::{is_within, tests_affected_by};

use crate::evaluate::evaluation::Evaluation;
use crate::evaluate::parent::Parent;
use crate::model::evidence::{Evidence, Status, TestResult};
use crate::model::identity::revision::{Revision, TestCode, Version};
use crate::model::layout::TargetId;
use crate::model::test_id::TestId;

pub enum Ruling {
    /// The old version does as well as the new one.
    Holds,
    /// The old version no longer builds, since what it calls has changed.
    FollowsApi,
    /// `happened` completes a sentence whose subject is the old version.
    Fails { happened: String, output: String },
}

/// Each failure comes with what was printed.
enum OldResult<'a> {
    Passes,
    Fails(&'a str),
    DoesNotBuild(&'a str),
}

/// Gives a ruling for each revision, in order. Each must have a new version.
pub fn run_old_versions(
    parent: &Parent,
    evaluation: &Evaluation,
    revisions: &[&Revision],
) -> Result<Vec<Ruling>> {
    if revisions.is_empty() {
        return Ok(Vec::new());
    }
    parent
        .tester
        .progress
        .step("Confirming", "the old versions of the changed tests");
    let (now, tree) = (&*evaluation.inventory, &evaluation.evidence.tree);
    let new_versions = Vec::from_iter(revisions.iter().flat_map(|revision| &revision.new));
    let mut wanted = Vec::from_iter(evaluation.evidence.targets.keys());
    wanted.retain(|target| new_versions.iter().any(|new| is_within(new, target, now)));
    let wants = |target: &TargetId| wanted.contains(&target);

    let mut graft = Graft::new(parent.tester.repo(), parent.baseline, evaluation, revisions)?;
    let mut fresh = parent.tester.fresh(tree)?;
    let old_results = loop {
        let old_results = fresh.probe(&graft.write_tree(fresh.repo())?, &wants)?;
        let mut broken = Vec::from_iter(old_results.broken_targets());
        broken.retain(|target| wants(target) && !evaluation.evidence.is_broken(target));
        if !graft.make_way_for(&broken, &old_results.errors) {
            break old_results;
        }
    };

    let mut trial = Trial {
        parent,
        evaluation,
        revisions,
        graft: &graft,
        old_results,
        control: None,
    };
    let rulings = trial.rulings();
    if !rulings
        .iter()
        .any(|ruling| matches!(ruling, Ruling::Fails { .. }))
    {
        return Ok(rulings);
    }
    trial.control = Some(fresh.probe(tree, &wants)?);
    Ok(trial.rulings())
}

struct Trial<'a> {
    parent: &'a Parent<'a>,
    evaluation: &'a Evaluation,
    revisions: &'a [&'a Revision],
    graft: &'a Graft<'a>,
    /// The results of the old versions.
    old_results: Evidence,
    /// The results of the new versions in the same checkout. A test may pass only in the run's.
    control: Option<Evidence>,
}

impl Trial<'_> {
    fn rulings(&self) -> Vec<Ruling> {
        let mut rulings = Vec::new();
        for (position, revision) in self.revisions.iter().enumerate() {
            rulings.extend(
                revision
                    .new
                    .iter()
                    .map(|new| self.ruling(position, revision, new)),
            );
        }
        rulings
    }

    fn ruling(&self, position: usize, revision: &Revision, new: &Version) -> Ruling {
        let Evaluation {
            inventory,
            evidence,
            ..
        } = self.evaluation;
        let mut ruling = Ruling::Holds;
        for (test, result) in tests_affected_by(new, inventory, evidence) {
            let passed_at_start = self.passed_at_start(test, result);
            // No edit satisfies a test that the start commit did not pass, so that has no excuse.
            let may_be_excused = passed_at_start != Some(false);
            let says_nothing = may_be_excused && self.passes_only_in_runs_checkout(test, result);
            if says_nothing || self.has_own_finding(result) {
                continue;
            }
            match self.old_result(position, new, test, result) {
                OldResult::Passes => {}
                OldResult::Fails(_) if !result.passed() && passed_at_start != Some(true) => {}
                OldResult::Fails(output) if new.is_test() => return fails("fails", output),
                OldResult::Fails(output) => {
                    return fails(&format!("makes `{}` fail", test.name), output);
                }
                OldResult::DoesNotBuild(errors)
                    if revision.uses_changed_api
                        && may_be_excused
                        && revision
                            .foreign_names
                            .iter()
                            .all(|it| is_missed_by(errors, it)) =>
                {
                    ruling = Ruling::FollowsApi;
                }
                OldResult::DoesNotBuild(error) => return fails("no longer builds", error),
            }
        }
        ruling
    }

    /// How one test fares with the old version of the revision at this position.
    fn old_result(
        &self,
        position: usize,
        new: &Version,
        test: &TestId,
        result: &TestResult,
    ) -> OldResult<'_> {
        if let Some(error) = self.graft.error_in(position) {
            return OldResult::DoesNotBuild(error);
        }
        match self.original_of(test, result) {
            Some(old) if !old.status.is_failure() => OldResult::Passes,
            // A doctest is compiled as part of its run.
            Some(old) if new.is_test() && old.output.contains("Couldn't compile the test") => {
                OldResult::DoesNotBuild(&old.output)
            }
            Some(old) => OldResult::Fails(&old.output),
            None => OldResult::Fails("it did not run"),
        }
    }

    /// The trial keeps the new version of such a test, which says nothing about old helpers.
    fn has_own_finding(&self, result: &TestResult) -> bool {
        let mut losses = self
            .evaluation
            .revisions
            .iter()
            .filter(|it| it.is_loss_by_syntax());
        losses.any(|loss| result.identity() == Some(loss.old.fingerprint))
    }

    fn passes_only_in_runs_checkout(&self, test: &TestId, result: &TestResult) -> bool {
        let control = self.control.as_ref();
        result.passed() && control.is_some_and(|control| !control.passes(test))
    }

    fn revision_of(&self, result: &TestResult) -> Option<(usize, &Revision)> {
        let mut all = self.revisions.iter().copied().enumerate();
        all.find(|(_, revision)| result.original == Some(revision.old.fingerprint))
    }

    fn original_of(&self, test: &TestId, result: &TestResult) -> Option<&TestResult> {
        let tests = &self.old_results.tests;
        match self.revision_of(result) {
            Some((position, revision)) if matches!(revision.old.code, TestCode::Doctest(_)) => {
                let holder = doctest_holder(position);
                let mut all = tests.iter();
                all.find(|(other, _)| other.target == test.target && other.name.ends_with(&holder))
                    .map(|(_, original)| original)
            }
            _ => tests.get(test),
        }
    }

    /// `None` if we have not seen the start. A test that has moved or was renamed is looked for by
    /// its old name.
    fn passed_at_start(&self, test: &TestId, result: &TestResult) -> Option<bool> {
        if !self.parent.knows_start {
            let goal = &self.parent.baseline.task().conditions;
            return (goal.names_tests() && goal.is_goal_test(test)).then_some(false);
        }
        let start = self.parent.baseline.results();
        let name = self
            .revision_of(result)
            .map_or(test.short_name(), |(_, it)| it.old.name());
        if let Some(status) = start
            .status(test)
            .filter(|_| name == test.short_name() || test.target.is_doctests())
        {
            return Some(status == Status::Passed);
        }
        let mut namesakes = start
            .tests
            .iter()
            .filter(|(old, _)| old.short_name() == name)
            .peekable();
        Some(namesakes.peek().is_some() && namesakes.all(|(_, status)| *status == Status::Passed))
    }
}

/// Only an error's first line counts, since the others quote the code.
fn is_missed_by(errors: &str, name: &str) -> bool {
    let headlines = errors.lines().filter(|it| it.starts_with("error"));
    headlines
        .flat_map(|it| it.split(|it: char| !it.is_alphanumeric() && it != '_'))
        .any(|it| it == name)
}

fn fails(what: &str, output: &str) -> Ruling {
    Ruling::Fails {
        happened: format!("was changed, and as it was at the start it {what}"),
        output: output.into(),
    }
}
