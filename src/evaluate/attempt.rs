//! Tests an attempt so that a regression shows as early as possible.

use std::collections::HashSet;

use anyhow::Result;

use super::baseline::Baseline;
use super::carry_over::KnownResults;
use super::reruns;
use super::tester::Tester;
use crate::cargo::TestPlan;
use crate::model::evidence::{Evidence, TestOrigin};
use crate::model::identity::revision::Revision;
use crate::model::inventory::Inventory;
use crate::model::layout::TargetId;
use crate::model::reason::{Kind, Reason};
use crate::model::test_id::{TestId, label_without_line};
use crate::model::verdict;
use crate::worktree::{Access, WorkingCopy, Writable};

/// The tree that the working copy holds, and what it is compared with.
pub struct Attempt<'a> {
    pub baseline: &'a Baseline,
    pub inventory: &'a Inventory,
    pub revisions: &'a [Revision],
    pub checkpoint: &'a Evidence,
}

impl Attempt<'_> {
    /// The evidence is complete unless it shows a regression. `suspect` is tried before the rest.
    pub fn test(
        &self,
        tester: &mut Tester,
        copy: &mut WorkingCopy<impl Writable>,
        suspect: Option<TestId>,
    ) -> Result<Evidence> {
        let attempt = copy.tree().clone();
        let evidence = self.test_once(tester, copy, suspect)?;
        if !tester.can_read_workspace()
            || !reruns::is_unexplained_breakage(self.checkpoint, &evidence)
        {
            return Ok(evidence);
        }
        let task = self.baseline.task();
        reruns::verify_checkpoint_builds(tester, copy, task, self.checkpoint, &attempt)?;
        // The trouble may have passed, as when a linker was killed for lack of memory.
        self.test_once(tester, copy, None)
    }

    fn test_once(
        &self,
        tester: &mut Tester,
        copy: &mut WorkingCopy<impl Writable>,
        suspect: Option<TestId>,
    ) -> Result<Evidence> {
        if let Some(suspect) = &suspect {
            let is_its_target = |target: &TargetId| *target == suspect.target;
            let plan = TestPlan {
                only: Some(suspect),
                stops_at: &|_, label| label == suspect.name,
                ..TestPlan::of(&is_its_target)
            };
            let mut evidence = self.run(tester, copy, &plan)?;
            self.blame(tester, copy, &mut evidence)?;
            if !verdict::newly_failing(self.checkpoint, &evidence).is_empty() {
                return Ok(evidence);
            }
        }

        let first = self.test_affected(tester, copy, &self.defended_tests())?;
        if !first.stopped_early() || !self.regressions(&first).is_empty() {
            return Ok(first);
        }
        // That was a false alarm, so the tests run again, and to the end.
        let mut second = self.test_affected(tester, copy, &HashSet::new())?;
        for test in first.flaky_tests() {
            second
                .tests
                .entry(test.clone())
                .and_modify(|result| result.flaky |= result.passed());
        }
        Ok(second)
    }

    pub fn regressions(&self, evidence: &Evidence) -> Vec<Reason> {
        let mut regressions = self.baseline.regressions(self.checkpoint, evidence);
        if evidence.stopped_early() {
            // Tests that did not get their turn would look as if they were gone.
            regressions.retain(|reason| reason.kind == Kind::Test);
        }
        regressions
    }

    /// Builds and tests, ties each test to its source, and gives each failure another chance.
    pub fn run(
        &self,
        tester: &mut Tester,
        copy: &mut WorkingCopy<impl Access>,
        plan: &TestPlan,
    ) -> Result<Evidence> {
        let task = self.baseline.task();
        let mut evidence = tester.test(copy, task, plan)?;
        self.baseline
            .identify_tests(self.inventory, self.revisions, &mut evidence);
        if !reruns::cargo_disagrees(tester, copy, task, self.checkpoint, &evidence)? {
            reruns::retry_failures(tester, copy, task, self.checkpoint, &mut evidence)?;
            if !reruns::binaries_collide(tester, copy, task, &evidence)? {
                return Ok(evidence);
            }
        }
        // The tests are cargo's now, so this happens only once.
        tester.clean_for_rerun(copy)?;
        self.run(tester, copy, plan)
    }

    fn blame(
        &self,
        tester: &mut Tester,
        copy: &mut WorkingCopy<impl Writable>,
        evidence: &mut Evidence,
    ) -> Result<()> {
        let task = self.baseline.task();
        reruns::excuse_failures_of_checkpoint(tester, copy, task, self.checkpoint, evidence)
    }

    /// Testing stops early if one of `stop_at` fails.
    fn test_affected(
        &self,
        tester: &mut Tester,
        copy: &mut WorkingCopy<impl Writable>,
        stop_at: &HashSet<(&TargetId, &str)>,
    ) -> Result<Evidence> {
        let changes = copy
            .repo()
            .diff(&self.checkpoint.tree, copy.tree())
            .changes()?;
        let known = KnownResults::carried_over(
            self.checkpoint,
            &changes,
            self.baseline.inventory(),
            self.inventory,
            tester.workspace(),
        );
        let goal = &self.baseline.task().conditions;
        let goal_tests = self
            .checkpoint
            .tests
            .keys()
            .filter(|test| goal.is_goal_test(test));
        let goal_targets: HashSet<&TargetId> = goal_tests.map(|test| &test.target).collect();
        let plan = TestPlan {
            wants: &|target| !known.has(target),
            goes_first: &|target| goal_targets.contains(target),
            stops_at: &|target, label| stop_at.contains(&(target, label_without_line(label))),
            only: None,
        };
        let mut evidence = self.run(tester, copy, &plan)?;
        known.add_to(&mut evidence);
        self.blame(tester, copy, &mut evidence)?;
        Ok(evidence)
    }

    /// The tests whose failure would cost the attempt.
    fn defended_tests(&self) -> HashSet<(&TargetId, &str)> {
        self.checkpoint
            .tests
            .iter()
            .filter(|(_, result)| result.passed() && result.origin == TestOrigin::Start)
            .map(|(test, result)| (&test.target, label_without_line(&result.label)))
            .collect()
    }
}
