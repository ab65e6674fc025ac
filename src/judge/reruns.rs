//! One result is no proof. A failure is confirmed before it is believed, and so is a pass that the goal rests on.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Judge;
use crate::cargo::Plan;
use crate::evidence::{Evidence, Status, TestId, TestResult};
use crate::layout::{Role, TargetId};
use crate::verdict;

pub(super) fn by_target<'a>(
    tests: impl Iterator<Item = (&'a TestId, &'a TestResult)>,
) -> BTreeMap<TargetId, Vec<String>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    tests.for_each(|(id, result)| groups.entry(id.target.clone()).or_default().push(result.label.clone()));
    groups
}

/// At least `least` rounds, and up to `most` while they are quick.
fn rounds(least: usize, most: usize) -> impl Iterator<Item = usize> {
    let began = Instant::now();
    (0..most).take_while(move |round| *round < least || began.elapsed() < Duration::from_millis(30))
}

fn result_of<'a>(evidence: &'a mut Evidence, target: &TargetId, label: &str) -> Option<&'a mut TestResult> {
    let from = TestId {
        target: target.clone(),
        name: if target.role == Role::Doctests { String::new() } else { label.into() },
    };
    evidence.tests.range_mut(from..).map(|(_, result)| result).find(|result| result.label == label)
}

impl Judge<'_> {
    /// Runs failures again with nothing else running: binaries may share a port or a file, or a test may be flaky.
    pub(super) fn retry_failures(&mut self, evidence: &mut Evidence) -> Result<()> {
        // A hang or an exit has been pinned on its test by a second run already.
        let failures = by_target(evidence.tests.iter().filter(|(_, result)| result.status == Status::Failed));
        for (target, mut failing) in failures {
            self.progress.step("Confirming", &format!("{} in {target}", crate::text::count(failing.len(), "failure")));
            let mut passed_alone = Vec::new();
            for _ in rounds(1, 3) {
                self.rig.tidy(true, self.progress)?;
                let again = self.rig.suite.rerun(&self.task, &target, Some(&failing))?;
                let (passed, failed): (Vec<_>, Vec<_>) = failing.into_iter().partition(|label| {
                    again
                        .get(label)
                        .map_or(crate::cargo::is_whole_process(label), |(status, _)| *status == Status::Passed)
                });
                for (label, (_, output)) in again.into_iter().filter(|(_, (_, output))| !output.is_empty()) {
                    result_of(evidence, &target, &label)
                        .into_iter()
                        .for_each(|result| result.output.clone_from(&output));
                }
                passed_alone.extend(passed);
                failing = failed;
                if failing.is_empty() {
                    break;
                }
            }
            self.pass_among_the_others(evidence, &target, passed_alone)?;
        }
        Ok(())
    }

    /// `cargo test` runs a binary's tests together, so passing alone is not enough.
    fn pass_among_the_others(
        &mut self,
        evidence: &mut Evidence,
        target: &TargetId,
        mut labels: Vec<String>,
    ) -> Result<()> {
        for _ in 0..3 {
            if labels.is_empty() {
                break;
            }
            self.rig.tidy(true, self.progress)?;
            // Each doctest has a process of its own.
            let again = self.rig.suite.rerun(&self.task, target, (target.role == Role::Doctests).then_some(&labels))?;
            labels.retain(|label| {
                let passed = again
                    .get(label)
                    .map_or(crate::cargo::is_whole_process(label), |(status, _)| *status == Status::Passed);
                if let Some(result) = result_of(evidence, target, label).filter(|_| passed) {
                    (result.status, result.flaky, result.output) = (Status::Passed, true, String::new());
                }
                !passed
            });
        }
        // Its failure was no test's, so it leaves no test behind.
        evidence
            .tests
            .retain(|_, result| result.status != Status::Passed || !crate::cargo::is_whole_process(&result.label));
        Ok(())
    }

    /// A test that now fails on the checkpoint too is not the attempt's fault, and is marked flaky.
    pub(super) fn confirm_on_checkpoint(&mut self, checkpoint: &Evidence, evidence: &mut Evidence) -> Result<()> {
        let pairs = verdict::newly_failing(checkpoint, evidence)
            .into_iter()
            .filter(|(_, new)| evidence.tests[*new].status != Status::Exited);
        let pairs: Vec<_> = pairs.map(|(old, new)| (old.clone(), new.clone())).collect();
        if pairs.is_empty() {
            return Ok(());
        }
        self.progress.step("Confirming", "that the checkpoint still passes");
        let attempt = self.rig.tidy(true, self.progress)?;
        self.rig.checkout.switch(&checkpoint.tree)?;
        let suspects = by_target(pairs.iter().map(|(old, _)| (old, &checkpoint.tests[old])));
        let unreliable = self.failing_on_checkpoint(suspects)?;
        for (old, new) in &pairs {
            let fails_there =
                unreliable.get(&old.target).is_some_and(|labels| labels.contains(&checkpoint.tests[old].label));
            evidence.tests.entry(new.clone()).and_modify(|result| result.flaky = fails_there);
        }
        if verdict::newly_failing(checkpoint, evidence).is_empty() {
            self.rig.tidy(true, self.progress)?;
            self.rig.checkout.switch(&attempt)?;
            self.build_only()?;
        }
        Ok(())
    }

    /// Empty as soon as one target passes, since one regression decides.
    fn failing_on_checkpoint(
        &mut self,
        suspects: BTreeMap<TargetId, Vec<String>>,
    ) -> Result<BTreeMap<TargetId, Vec<String>>> {
        let failing = |outcomes: crate::cargo::Outcomes, labels: &[String]| -> Vec<String> {
            labels
                .iter()
                .filter(|label| outcomes.get(*label).is_none_or(|(status, _)| *status != Status::Passed))
                .cloned()
                .collect()
        };
        for (target, labels) in &suspects {
            let mut passes = rounds(1, 3)
                .map(|_| Ok(failing(self.rig.suite.rerun_pinned(&self.task, target, labels)?, labels).is_empty()));
            if passes.find(|passed: &Result<bool>| !matches!(passed, Ok(true))).transpose()?.is_none() {
                return Ok(BTreeMap::new());
            }
        }
        // A kept binary may start programs that the attempt built, so only a real build can clear the attempt.
        self.build_only()?;
        let mut unreliable: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (target, labels) in suspects {
            for _ in rounds(1, 3) {
                let again =
                    self.rig.suite.rerun(&self.task, &target, (target.role == Role::Doctests).then_some(&labels))?;
                unreliable.entry(target.clone()).or_default().extend(failing(again, &labels));
            }
        }
        Ok(unreliable)
    }

    fn build_only(&mut self) -> Result<()> {
        self.rig.test(&self.task, &Plan { wants: &|_| false, alarm: &|_, _| false }, self.progress)?;
        self.rig.suite.find_doctests(&self.rig.workspace, &self.task)
    }

    /// The tests that the goal names, and those that did not pass at the start, have to pass again and again.
    pub(super) fn rule_out_luck(&mut self, evidence: &mut Evidence) -> Result<()> {
        let goal = &self.task.conditions;
        let is_doubtful = |(id, result): &(&TestId, &TestResult)| {
            let passed_at_start = self.base.baseline().status(id) == Some(Status::Passed);
            let is_named = goal.names_tests() && verdict::is_goal(goal, id);
            result.status == Status::Passed
                && (is_named
                    || !passed_at_start && (verdict::is_goal(goal, id) || result.owner == crate::evidence::Owner::Run))
        };
        for (target, labels) in by_target(evidence.tests.iter().filter(is_doubtful)) {
            self.progress.step("Confirming", &format!("{} in {target}", crate::text::count(labels.len(), "goal test")));
            let is_doctest = target.role == Role::Doctests;
            let began = Instant::now();
            let is_due =
                |round: &usize| *round < if is_doctest { 1 } else { 2 } || began.elapsed() < Duration::from_millis(100);
            for _ in (0..6).take_while(is_due) {
                let again = self.rig.suite.rerun(&self.task, &target, Some(&labels))?;
                let mut failed: Vec<_> = again.into_iter().filter(|(_, (status, _))| status.is_failure()).collect();
                if !failed.is_empty() && self.only_needs_company(&target, &labels)? {
                    failed.clear();
                }
                for (label, (status, output)) in &failed {
                    result_of(evidence, &target, label).into_iter().for_each(|result| {
                        (result.status, result.flaky, result.output) = (*status, true, output.clone())
                    });
                }
                if !failed.is_empty() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Whether the tests fail by themselves only because they rely on what their neighbours set up.
    fn only_needs_company(&self, target: &TargetId, labels: &[String]) -> Result<bool> {
        for only in [None, Some(labels), None, Some(labels), None, None] {
            let outcomes = self.rig.suite.rerun(&self.task, target, only)?;
            let passed =
                labels.iter().all(|label| outcomes.get(label).is_some_and(|(status, _)| *status == Status::Passed));
            if target.role == Role::Doctests || passed != only.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
