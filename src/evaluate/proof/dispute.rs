//! What fared worse in a fresh checkout than in the quick verdict, and whose fault that is.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::evaluate::fresh::Source;
use crate::evaluate::reruns::must_be_repeated;
use crate::model::evidence::{
    Diagnostic, Evidence, StartResults, Status, TargetState, TestOrigin, TestResult,
};
use crate::model::layout::{TargetId, TargetKind};
use crate::model::task::Task;
use crate::model::test_id::TestId;
use crate::util::text;
use crate::worktree::Access;

#[derive(Default)]
pub struct Dispute {
    /// Each with its result in the fresh checkout, or `None` if it did not run there.
    tests: BTreeMap<TestId, Option<TestResult>>,
    /// These do not build there.
    targets: BTreeSet<TargetId>,
    errors: Vec<Diagnostic>,
}

/// What works in the user's checkout, and did not work in a fresh one at the start either.
#[derive(Default)]
pub struct InPlaceOnly {
    tests: BTreeSet<TestId>,
    targets: BTreeSet<TargetId>,
}

impl InPlaceOnly {
    pub fn covers(&self, test: &TestId) -> bool {
        self.tests.contains(test) || self.targets.contains(&test.target)
    }

    /// Whether a library or a program builds only in place, so that no command could run elsewhere.
    pub fn covers_the_code(&self) -> bool {
        self.targets.iter().any(is_main_code)
    }

    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        if !self.tests.is_empty() {
            let tests = text::listing(self.tests.iter().map(|test| &test.name));
            remarks.push(format!(
                "proved in place, since a fresh checkout fails there at the start commit too: {tests}"
            ));
        }
        if !self.targets.is_empty() {
            remarks.push(format!(
                "proved in place, since a fresh checkout of the start commit does not build them \
                 either: {}",
                text::listing(self.targets.iter().map(ToString::to_string))
            ));
        }
        if self.covers_the_code() {
            remarks.push("so the task's other conditions were checked only in place".into());
        }
        remarks
    }
}

impl Dispute {
    pub fn between(quick: &Evidence, fresh: Evidence) -> Dispute {
        let mut dispute = Dispute::default();
        for target in fresh
            .broken_targets()
            .filter(|target| !quick.is_broken(target))
        {
            dispute.targets.insert(target.clone());
        }
        for (test, _) in quick.tests.iter().filter(|(_, result)| result.passed()) {
            if !fresh.is_broken(&test.target) && fresh.status(test) != Some(Status::Passed) {
                dispute
                    .tests
                    .insert(test.clone(), fresh.tests.get(test).cloned());
            }
        }
        let known_to_fail: BTreeSet<_> = quick.failures().map(|(test, _)| &test.target).collect();
        for (test, result) in fresh.failures() {
            if !quick.tests.contains_key(test) && !known_to_fail.contains(&test.target) {
                dispute.tests.insert(test.clone(), Some(result.clone()));
            }
        }
        dispute.errors = fresh.errors;
        dispute
    }

    pub fn is_empty(&self) -> bool {
        self.tests.is_empty() && self.targets.is_empty()
    }

    /// Gives a second try to tests that another one cut off, and to those on which done does not
    /// rest. It is in a new checkout, so that none passes on what the first try left.
    pub fn retry(&mut self, source: &Source<impl Access>, quick: &mut Evidence) -> Result<()> {
        let mut retried = Vec::new();
        for (test, fresh) in &self.tests {
            let known = quick.tests.get(test);
            let is_vital =
                known.is_some_and(|known| must_be_repeated(source.baseline, test, known));
            let has_run = fresh.is_some();
            if !has_run || !is_vital {
                retried.push((test.clone(), has_run));
            }
        }
        if retried.is_empty() {
            return Ok(());
        }
        source
            .progress
            .step("Confirming", "the failures in a fresh checkout");
        let again = source.test(&quick.tree, known_failures(&source.task, quick))?;
        let mut still_disputed = Dispute::between(quick, again).tests;
        for (test, had_failed) in retried {
            if let Some(result) = still_disputed.remove(&test) {
                self.tests.insert(test, result);
                continue;
            }
            self.tests.remove(&test);
            quick
                .tests
                .entry(test)
                .and_modify(|result| result.flaky |= had_failed);
        }
        Ok(())
    }

    /// Takes out what was sound in place at the start, and was not in a fresh checkout of it.
    pub fn excuse(
        &mut self,
        source: &Source<impl Access>,
        quick: &Evidence,
    ) -> Result<InPlaceOnly> {
        let mut tests: BTreeSet<TestId> = self.tests.keys().cloned().collect();
        tests.retain(|test| was_sound_in_place(source, quick, test));
        if tests.is_empty() && self.targets.is_empty() {
            return Ok(InPlaceOnly::default());
        }
        source.progress.step(
            "Confirming",
            "that the start commit passes in a fresh checkout",
        );
        let at_start = source.test(source.baseline.tree(), known_failures(&source.task, quick))?;
        tests.retain(|test| match at_start.status(test) {
            Some(status) => status != Status::Passed,
            // It exists only in place, if its target runs without it both then and now.
            None => {
                self.tests[test].is_none()
                    && at_start
                        .tests
                        .keys()
                        .any(|other| other.target == test.target)
            }
        });
        let targets = self.targets_needing_the_checkout(source.baseline.results(), &at_start);
        self.tests.retain(|test, _| !tests.contains(test));
        self.targets.retain(|target| !targets.contains(target));
        Ok(InPlaceOnly { tests, targets })
    }

    /// The disputed targets that built only in place at the start, or whose package's code did.
    fn targets_needing_the_checkout(
        &self,
        in_place: &StartResults,
        fresh: &Evidence,
    ) -> BTreeSet<TargetId> {
        let built_only_in_place =
            |target: &&TargetId| fresh.is_broken(target) && !in_place.broken.contains(*target);
        let mut found: BTreeSet<TargetId> = self
            .targets
            .iter()
            .filter(built_only_in_place)
            .cloned()
            .collect();
        let packages: Vec<String> = found
            .iter()
            .filter(|target| is_main_code(target))
            .map(|code| code.package.clone())
            .collect();
        found.extend(
            self.targets
                .iter()
                .filter(|target| packages.contains(&target.package))
                .cloned(),
        );
        found
    }

    /// The checkpoint's evidence, less those of the disputed passes that a fresh checkout of it
    /// does not bear out. Only the rest can be the attempt's regressions.
    pub fn verify_checkpoint(
        &self,
        source: &Source<impl Access>,
        checkpoint: &Evidence,
    ) -> Result<Evidence> {
        let mut verified = checkpoint.clone();
        let claims_a_pass = self
            .tests
            .keys()
            .any(|test| checkpoint.status(test) == Some(Status::Passed));
        if !claims_a_pass && self.targets.is_empty() {
            return Ok(verified);
        }
        source.progress.step(
            "Confirming",
            "that the checkpoint passes in a fresh checkout",
        );
        let fresh = source.test(&checkpoint.tree, known_failures(&source.task, checkpoint))?;
        let mut also_there = Dispute::between(checkpoint, fresh);
        also_there
            .tests
            .retain(|test, _| self.tests.contains_key(test));
        also_there.write_into(&mut verified);
        Ok(verified)
    }

    /// Puts the results of the fresh checkout in place of the quick ones.
    pub fn write_into(self, evidence: &mut Evidence) {
        let complaints: Vec<&str> = self
            .errors
            .iter()
            .map(|error| error.rendered.as_str())
            .collect();
        for (test, fresh) in self.tests {
            let fresh = fresh
                .filter(|result| result.ran())
                .unwrap_or_else(|| TestResult {
                    output: format!("it did not run there\n{}", complaints.join("\n")),
                    ..TestResult::new(Status::Failed)
                });
            let result = evidence.tests.entry(test).or_insert(TestResult {
                origin: TestOrigin::Run,
                ..fresh.clone()
            });
            result.status = fresh.status;
            result.output = fresh.output;
            result.flaky = false;
        }
        for target in self.targets {
            evidence.targets.insert(target, TargetState::Broken);
        }
        evidence.errors.extend(self.errors);
    }
}

fn is_main_code(target: &TargetId) -> bool {
    target.is_code() && target.kind != TargetKind::Example
}

fn was_sound_in_place(source: &Source<impl Access>, quick: &Evidence, test: &TestId) -> bool {
    // A test that exists only in a fresh checkout has never failed in place.
    let Some(known) = quick.tests.get(test) else {
        return true;
    };
    // If we have not seen the start, a goal test has to be taken to have failed there.
    if !source.knows_start && source.task.conditions.is_goal_test(test) {
        return false;
    }
    known.origin != TestOrigin::Run
        && source.baseline.results().status(test) == Some(Status::Passed)
}

/// The labels of the tests that are known to hang.
pub fn known_hangs(task: &Task, quick: &Evidence) -> Vec<String> {
    labels_to_leave_out(task, quick, |status| status == Status::TimedOut)
}

/// The labels of the tests that are known to fail, and so may crash their process.
fn known_failures(task: &Task, quick: &Evidence) -> Vec<String> {
    labels_to_leave_out(task, quick, Status::is_failure)
}

/// Doctests stay in, since each has a process of its own. So does a label that would take a
/// passing test with it.
fn labels_to_leave_out(task: &Task, quick: &Evidence, is_meant: fn(Status) -> bool) -> Vec<String> {
    const MOST_LABELS: usize = 100;

    let meant = quick
        .tests
        .iter()
        .filter(|(test, result)| is_meant(result.status) && test.target.is_test_binary());
    let mut labels: Vec<String> = meant
        .map(|(_, result)| result.label.clone())
        .take(MOST_LABELS)
        .collect();
    // The filters of `skip` match parts of labels, and then ours have to as well.
    let matches_parts = !task.selection.skip.is_empty();
    for passing in quick.tests.values().filter(|result| result.passed()) {
        labels.retain(|label| {
            *label != passing.label && !(matches_parts && passing.label.contains(label))
        });
    }
    labels
}
