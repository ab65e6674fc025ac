//! One result is no proof. A failure is confirmed before it is believed, and so is a pass that the goal rests on.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Judge;
use crate::cargo::{Outcomes, Plan, is_whole_process};
use crate::evidence::{Evidence, Owner, Status, TestId, TestResult};
use crate::layout::{Role, TargetId};
use crate::text::count;
use crate::verdict;

/// Time for more reruns. A wrong rollback costs an iteration, and a wrong `complete` the user's trust.
const TO_BLAME: Duration = Duration::from_millis(100);
const TO_BELIEVE: Duration = Duration::from_secs(1);

/// The labels of some tests, by the target that runs them.
type Groups = BTreeMap<TargetId, Vec<String>>;

pub(super) fn by_target<'a>(tests: impl Iterator<Item = (&'a TestId, &'a TestResult)>) -> Groups {
    let mut groups = Groups::new();
    tests.for_each(|(id, result)| {
        groups
            .entry(id.target.clone())
            .or_default()
            .push(result.label.clone())
    });
    groups
}

/// At least `least` rounds, and up to `most` while they fit in `time`.
fn rounds(least: usize, most: usize, time: Duration) -> impl Iterator<Item = usize> {
    let began = Instant::now();
    (0..most).take_while(move |round| *round < least || began.elapsed() < time)
}

/// The process as a whole has a result only when it fails.
fn passed(outcomes: &Outcomes, label: &str) -> bool {
    outcomes
        .get(label)
        .map_or(is_whole_process(label), |(status, _)| {
            *status == Status::Passed
        })
}

/// `cargo test` runs a binary's tests together. Each doctest has a process of its own.
fn as_cargo_would<'a>(target: &TargetId, labels: &'a [String]) -> Option<&'a [String]> {
    (target.role == Role::Doctests).then_some(labels)
}

fn update(
    evidence: &mut Evidence,
    target: &TargetId,
    label: &str,
    change: impl FnOnce(&mut TestResult),
) {
    let name = if target.role == Role::Doctests {
        String::new()
    } else {
        label.into()
    };
    let mut from_there = evidence
        .tests
        .range_mut(
            TestId {
                target: target.clone(),
                name,
            }..,
        )
        .map(|(_, result)| result);
    from_there.find(|result| result.label == label).map(change);
}

impl Judge<'_> {
    /// Runs failures again with nothing else running: binaries may share a port or a file, or a test may be flaky.
    /// A failure that would cost the attempt gets more chances than one that was there before.
    pub(super) fn retry_failures(
        &mut self,
        evidence: &mut Evidence,
        checkpoint: &Evidence,
    ) -> Result<()> {
        let lost = verdict::newly_failing(checkpoint, evidence);
        let decisive = by_target(lost.into_iter().map(|(_, id)| (id, &evidence.tests[id])));
        // A hang or an exit has been pinned on its test by a second run already.
        let failures = by_target(
            evidence
                .tests
                .iter()
                .filter(|(_, result)| result.status == Status::Failed),
        );
        for (target, mut failing) in failures {
            self.progress.step(
                "Confirming",
                &format!("{} in {target}", count(failing.len(), "failure")),
            );
            let mut passed_alone = Vec::new();
            for _ in rounds(
                1,
                if decisive.contains_key(&target) { 4 } else { 1 },
                TO_BLAME,
            ) {
                let again = self.rerun_afresh(&target, Some(&failing))?;
                passed_alone.extend(failing.extract_if(.., |label| passed(&again, label)));
                for (label, (_, output)) in again
                    .into_iter()
                    .filter(|(_, (_, output))| !output.is_empty())
                {
                    update(evidence, &target, &label, |result| result.output = output);
                }
                if failing.is_empty() {
                    break;
                }
            }
            self.pass_among_the_others(evidence, &target, passed_alone)?;
        }
        Ok(())
    }

    fn rerun_afresh(&mut self, target: &TargetId, only: Option<&[String]>) -> Result<Outcomes> {
        self.rig.tidy(true, self.progress)?;
        self.rig.suite.rerun(&self.task, target, only)
    }

    /// Passing alone is not enough, since the attempt may have set two tests against each other.
    fn pass_among_the_others(
        &mut self,
        evidence: &mut Evidence,
        target: &TargetId,
        mut labels: Vec<String>,
    ) -> Result<()> {
        for _ in rounds(2, 5, TO_BELIEVE) {
            if labels.is_empty() {
                break;
            }
            let again = self.rerun_afresh(target, as_cargo_would(target, &labels))?;
            for label in labels.extract_if(.., |label| passed(&again, label)) {
                update(evidence, target, &label, |result| {
                    (result.status, result.flaky, result.output) =
                        (Status::Passed, true, String::new());
                });
            }
        }
        evidence.tests.retain(|_, result| {
            result.status != Status::Passed || !is_whole_process(&result.label)
        });
        Ok(())
    }

    /// A test that now fails on the checkpoint too is not the attempt's fault, and is marked flaky.
    pub(super) fn confirm_on_checkpoint(
        &mut self,
        checkpoint: &Evidence,
        evidence: &mut Evidence,
    ) -> Result<()> {
        let mut lost = verdict::newly_failing(checkpoint, evidence);
        lost.retain(|(_, new)| evidence.tests[*new].status != Status::Exited);
        let lost: Vec<_> = lost
            .into_iter()
            .map(|(old, new)| (old.clone(), new.clone()))
            .collect();
        if lost.is_empty() {
            return Ok(());
        }
        self.progress
            .step("Confirming", "that the checkpoint still passes");
        let attempt = self.rig.tidy(true, self.progress)?;
        self.rig.checkout.switch(&checkpoint.tree)?;
        let suspects = by_target(lost.iter().map(|(old, _)| (old, &checkpoint.tests[old])));
        if self.any_passes_pinned(&suspects)? {
            return Ok(());
        }
        // A kept binary may start programs that the attempt built, so only a real build can clear the attempt.
        let unreliable = self.failing_once_rebuilt(suspects)?;
        for (old, new) in lost {
            let label = &checkpoint.tests[&old].label;
            let fails_there = unreliable
                .get(&old.target)
                .is_some_and(|labels| labels.contains(label));
            evidence
                .tests
                .entry(new)
                .and_modify(|result| result.flaky = fails_there);
        }
        if verdict::newly_failing(checkpoint, evidence).is_empty() {
            self.rig.tidy(true, self.progress)?;
            self.rig.checkout.switch(&attempt)?;
            self.build_only()?;
        }
        Ok(())
    }

    /// One target is enough, since one regression decides.
    fn any_passes_pinned(&self, suspects: &Groups) -> Result<bool> {
        'targets: for (target, labels) in suspects {
            for _ in rounds(1, 3, TO_BLAME) {
                let there = self.rig.suite.rerun_pinned(&self.task, target, labels)?;
                if !labels.iter().all(|label| passed(&there, label)) {
                    continue 'targets;
                }
            }
            return Ok(true);
        }
        Ok(false)
    }

    fn failing_once_rebuilt(&mut self, suspects: Groups) -> Result<Groups> {
        if suspects.keys().all(|target| target.role == Role::Doctests) {
            self.rig
                .suite
                .find_doctests(&self.rig.workspace, &self.task)?;
        } else {
            self.build_only()?;
        }
        let mut failing = Groups::new();
        for (target, labels) in suspects {
            for _ in rounds(1, 4, TO_BLAME) {
                let there =
                    self.rig
                        .suite
                        .rerun(&self.task, &target, as_cargo_would(&target, &labels))?;
                // A target with no results did not build there, which says nothing of its tests.
                let failed = labels
                    .iter()
                    .filter(|label| there.contains_key(*label) && !passed(&there, label));
                failing
                    .entry(target.clone())
                    .or_default()
                    .extend(failed.cloned());
            }
        }
        Ok(failing)
    }

    fn build_only(&mut self) -> Result<()> {
        self.rig.test(
            &self.task,
            &Plan {
                wants: &|_| false,
                alarm: &|_, _| false,
            },
            self.progress,
        )?;
        self.rig
            .suite
            .find_doctests(&self.rig.workspace, &self.task)
    }

    /// The tests that the goal names, and those that did not pass at the start, have to pass again and again.
    pub(super) fn rule_out_luck(&mut self, evidence: &mut Evidence) -> Result<()> {
        let goal = &self.task.conditions;
        let is_doubtful = |(id, result): &(&TestId, &TestResult)| {
            let is_new_pass = self.base.baseline().status(id) != Some(Status::Passed);
            let matters = match verdict::is_goal(goal, id) {
                true => goal.names_tests() || is_new_pass,
                false => result.owner == Owner::Run,
            };
            result.status == Status::Passed && matters
        };
        for (target, labels) in by_target(evidence.tests.iter().filter(is_doubtful)) {
            self.progress.step(
                "Confirming",
                &format!("{} in {target}", count(labels.len(), "goal test")),
            );
            for _ in rounds(2, 6, TO_BELIEVE) {
                let mut failed = self.rig.suite.rerun(&self.task, &target, Some(&labels))?;
                failed.retain(|_, (status, _)| status.is_failure());
                if failed.is_empty() {
                    continue;
                }
                if self.only_need_company(&target, &labels)? {
                    break;
                }
                for (label, (status, output)) in failed {
                    update(evidence, &target, &label, |result| {
                        (result.status, result.flaky, result.output) = (status, true, output);
                    });
                }
                return Ok(());
            }
        }
        Ok(())
    }

    /// Whether the tests always fail alone and always pass among the others, which set something up for them.
    fn only_need_company(&self, target: &TargetId, labels: &[String]) -> Result<bool> {
        for only in [
            None,
            None,
            Some(labels),
            None,
            Some(labels),
            Some(labels),
            None,
        ] {
            let outcomes = self.rig.suite.rerun(&self.task, target, only)?;
            if target.role == Role::Doctests
                || labels.iter().all(|label| passed(&outcomes, label)) != only.is_none()
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
