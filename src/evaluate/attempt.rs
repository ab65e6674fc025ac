//! Tests an attempt so that a regression shows as early as possible.

use std::collections::HashSet;

use anyhow::Result;

use super::baseline::Baseline;
use super::evaluation::Evaluation;
use super::reruns::{self, ShownToCargo};
use super::tester::Tester;
use crate::cargo::TestPlan;
use crate::model::evidence::{Evidence, TestOrigin};
use crate::model::id::TreeId;
use crate::model::layout::TargetId;
use crate::model::reason::{Kind, Reason};
use crate::model::test_id::label_without_line;
use crate::model::verdict;

/// A tree, and what it is compared with.
pub struct Attempt<'a> {
    pub tree: &'a TreeId,
    /// What the rules have read of its source.
    pub source: &'a Evaluation,
    pub baseline: &'a Baseline,
    /// It is empty for a survey, in which nothing can regress.
    pub checkpoint: &'a Evidence,
    /// The checkpoint's results that the attempt cannot have changed.
    pub known: &'a Evidence,
    pub shown_to_cargo: &'a mut ShownToCargo,
}

impl Attempt<'_> {
    /// Returns the evidence with its regressions. It is complete if there are none.
    pub fn test(mut self, tester: &mut dyn Tester) -> Result<(Evidence, Vec<Reason>)> {
        let mut evidence = self.test_once(tester)?;
        if reruns::may_be_the_machines_fault(tester, self.checkpoint, &evidence)? {
            // The trouble may have passed, as when a linker was killed for lack of memory.
            evidence = self.test_once(tester)?;
        }
        let lost = verdict::newly_failing(self.checkpoint, &evidence);

        let regressions = self.regressions(&evidence);
        if regressions.is_empty() && !lost.is_empty() {
            // The task tolerates that loss, and confirming it has left the checkpoint in the checkout.
            tester.test(self.tree, &TestPlan::of(&|_| false))?;
        }
        Ok((evidence, regressions))
    }

    fn test_once(&mut self, tester: &mut dyn Tester) -> Result<Evidence> {
        let first = self.test_affected(tester, &defended_tests(self.checkpoint))?;
        if !first.stopped_early() || !self.regressions(&first).is_empty() {
            return Ok(first);
        }
        // That was a false alarm, so the tests run again, and to the end.
        let mut second = self.test_affected(tester, &HashSet::new())?;
        for test in first.flaky_tests() {
            second
                .tests
                .entry(test.clone())
                .and_modify(|result| result.flaky |= result.passed());
        }
        Ok(second)
    }

    fn regressions(&self, evidence: &Evidence) -> Vec<Reason> {
        let mut regressions = self.baseline.regressions(self.checkpoint, evidence);
        if evidence.stopped_early() {
            // Tests that did not get their turn would look as if they were gone.
            regressions.retain(|reason| reason.kind == Kind::Test);
        }
        regressions
    }

    /// Builds and tests, ties each test to its source, and gives each failure another chance.
    fn run(&mut self, tester: &mut dyn Tester, plan: &TestPlan) -> Result<Evidence> {
        let mut evidence = tester.test(self.tree, plan)?;
        let Evaluation {
            inventory,
            revisions,
            ..
        } = self.source;
        self.baseline
            .identify_tests(inventory, revisions, &mut evidence);
        if !reruns::cargo_disagrees(tester, self.shown_to_cargo, self.checkpoint, &evidence)? {
            reruns::retry_failures(tester, self.checkpoint, &mut evidence)?;
            if !reruns::binaries_collide(tester, self.baseline.task(), &evidence)? {
                return Ok(evidence);
            }
        }
        // The tests are cargo's now, so this happens only once.
        self.run(tester, plan)
    }

    /// Testing stops early if one of `stop_at` fails.
    fn test_affected(
        &mut self,
        tester: &mut dyn Tester,
        stop_at: &HashSet<(&TargetId, &str)>,
    ) -> Result<Evidence> {
        let known = self.known;
        let plan = TestPlan {
            wants: &|target| known.state(target).is_none(),
            stops_at: &|target, label| stop_at.contains(&(target, label_without_line(label))),
        };
        let mut evidence = self.run(tester, &plan)?;
        evidence.tests.extend(known.tests.clone());
        reruns::excuse_failures_of_checkpoint(tester, self.checkpoint, &mut evidence)?;
        Ok(evidence)
    }
}

/// The tests whose failure would cost the attempt.
fn defended_tests(checkpoint: &Evidence) -> HashSet<(&TargetId, &str)> {
    checkpoint
        .tests
        .iter()
        .filter(|(_, result)| result.passed() && result.origin == TestOrigin::Start)
        .map(|(test, result)| (&test.target, label_without_line(&result.label)))
        .collect()
}
