//! What fared worse in a fresh checkout than in the quick verdict, and whose fault that is.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::evaluate::baseline::Baseline;
use crate::evaluate::evaluation::{Evaluation, ProofState};
use crate::evaluate::reruns::must_be_repeated;
use crate::evaluate::tester::Tester;
use crate::model::evidence::{Diagnostic, Evidence, Status, TargetState, TestOrigin, TestResult};
use crate::model::layout::TargetId;
use crate::model::reason::Reason;
use crate::model::task::Task;
use crate::model::test_id::TestId;

#[derive(Default)]
struct Dispute {
    /// Each with its result in the fresh checkout, or `None` if it did not run there.
    tests: BTreeMap<TestId, Option<TestResult>>,
    /// These do not build there.
    targets: BTreeSet<TargetId>,
    errors: Vec<Diagnostic>,
    setup_failure: Option<Reason>,
}

/// Holds `results`, from a fresh checkout, against the quick verdict. What is left of any dispute goes
/// into the evaluation.
pub fn settle(
    tester: &mut dyn Tester,
    baseline: &Baseline,
    results: Evidence,
    evaluation: &mut Evaluation,
    checkpoint: Option<&Evidence>,
) -> Result<()> {
    let mut dispute = Dispute::between(&evaluation.evidence, results);
    dispute.retry(tester, baseline, &mut evaluation.evidence)?;
    if dispute.tests.is_empty() && dispute.targets.is_empty() {
        evaluation.proof = ProofState::Agreed;
        return Ok(());
    }
    let checkpoint = match checkpoint {
        Some(claimed) => Some(dispute.verify_checkpoint(tester, baseline.task(), claimed)?),
        None => None,
    };
    dispute.write_into(&mut evaluation.evidence);
    evaluation.proof = ProofState::Disagreed {
        untracked: Vec::new(),
    };
    if let Some(checkpoint) = checkpoint {
        let regressions = baseline.regressions(&checkpoint, &evaluation.evidence);
        evaluation.violations = regressions.into_iter().map(in_fresh_checkout).collect();
    }
    let known = std::mem::take(&mut evaluation.remaining);
    for reason in baseline.remaining(&evaluation.evidence) {
        let is_new = !known.contains(&reason);
        evaluation.remaining.push(if is_new {
            in_fresh_checkout(reason)
        } else {
            reason
        });
    }
    Ok(())
}

pub fn in_fresh_checkout(mut reason: Reason) -> Reason {
    reason.message.insert_str(0, "in a fresh checkout, ");
    reason
}

impl Dispute {
    fn between(quick: &Evidence, fresh: Evidence) -> Dispute {
        let mut dispute = Dispute::default();
        for target in fresh
            .broken_targets()
            .filter(|target| !quick.is_broken(target))
        {
            dispute.targets.insert(target.clone());
        }
        for (test, _) in quick.tests.iter().filter(|(_, result)| result.passed()) {
            if !fresh.is_broken(&test.target) && !fresh.passes(test) {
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
        dispute.setup_failure = fresh.setup_failure;
        dispute
    }

    /// Gives a second try to tests that another one cut off, and to those on which done does not
    /// rest. It is in a new checkout, so that none passes on what the first try left.
    fn retry(
        &mut self,
        tester: &mut dyn Tester,
        baseline: &Baseline,
        quick: &mut Evidence,
    ) -> Result<()> {
        let mut retried = Vec::new();
        for (test, fresh) in &self.tests {
            let known = quick.tests.get(test);
            let is_vital = known.is_some_and(|known| must_be_repeated(baseline, test, known));
            let has_run = fresh.is_some();
            if !has_run || !is_vital {
                retried.push((test.clone(), has_run));
            }
        }
        if retried.is_empty() {
            return Ok(());
        }
        tester
            .progress()
            .step("Confirming", "the failures in a fresh checkout");
        let again = tester.test_afresh(&quick.tree, known_failures(baseline.task(), quick))?;
        // A second try that does not build, or cannot be set up, clears nothing.
        retried.retain(|(test, _)| !again.is_broken(&test.target));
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

    /// The checkpoint's evidence, less those of the disputed passes that a fresh checkout of it
    /// does not bear out. Only the rest can be the attempt's regressions.
    fn verify_checkpoint(
        &self,
        tester: &mut dyn Tester,
        task: &Task,
        checkpoint: &Evidence,
    ) -> Result<Evidence> {
        let mut verified = checkpoint.clone();
        let claims_a_pass = self.tests.keys().any(|test| checkpoint.passes(test));
        if !claims_a_pass && self.targets.is_empty() {
            return Ok(verified);
        }
        tester.progress().step(
            "Confirming",
            "that the checkpoint passes in a fresh checkout",
        );
        let fresh = tester.test_afresh(&checkpoint.tree, known_failures(task, checkpoint))?;
        let mut also_there = Dispute::between(checkpoint, fresh);
        also_there
            .tests
            .retain(|test, _| self.tests.contains_key(test));
        also_there.write_into(&mut verified);
        Ok(verified)
    }

    /// Puts the results of the fresh checkout in place of the quick ones.
    fn write_into(self, evidence: &mut Evidence) {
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
        evidence.setup_failure = self.setup_failure;
    }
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
    let matches_parts = !task.selection.skip.is_empty() || !task.selection.slow.is_empty();
    for passing in quick.tests.values().filter(|result| result.passed()) {
        labels.retain(|label| {
            *label != passing.label && !(matches_parts && passing.label.contains(label))
        });
    }
    labels
}
