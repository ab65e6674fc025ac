//! The steps from a tree to its evaluation, the cheapest first: rules on the diff, rules on the
//! code, the tests, the other conditions, and last whatever confirms done.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use anyhow::Result;

use super::baseline::Baseline;
use super::carry_over::KnownResults;
use super::evaluation::Evaluation;
use super::probe::{self, SecondBuilds, SecondCheckout, Wants};
use super::tester::Tester;
use super::{reruns, rules};
use crate::cargo::{TestPlan, Workspace};
use crate::checks::conditions::{self, Candidate, Checkout};
use crate::git::Repo;
use crate::model::evidence::{Evidence, TestOrigin};
use crate::model::id::TreeId;
use crate::model::inventory::Inventory;
use crate::model::layout::{Layout, TargetId};
use crate::model::progress::Progress;
use crate::model::reason::{Kind, Reason};
use crate::model::task::Task;
use crate::model::test_id::label_without_line;
use crate::syntax::{self, Outlines};
use crate::worktree::{Access, Cleanup, Scratch, WorkingCopy, Writable};

/// Holds only what makes the next evaluation in the same working copy quicker: cargo's view of it,
/// parsed files and a warm scratch checkout.
pub struct Evaluator<'a> {
    tester: Tester<'a>,
    outlines: Outlines,
    second_checkout: Option<SecondCheckout<'a>>,
}

impl<'a> Evaluator<'a> {
    /// The workspace must have been read from the working copy as it is now.
    pub fn new(
        copy: &WorkingCopy<impl Access>,
        workspace: Workspace,
        progress: &'a dyn Progress,
    ) -> Evaluator<'a> {
        Evaluator {
            tester: Tester::new(workspace, copy.tree(), progress),
            outlines: Outlines::default(),
            second_checkout: None,
        }
    }

    /// The last version of the workspace that cargo could read.
    pub fn workspace(&self) -> &Workspace {
        self.tester.workspace()
    }

    pub fn build_timeout(&self, task: &Task) -> Duration {
        self.tester.build_timeout(task)
    }

    /// Reads the source of `tree`, whose workspace has this layout. The baseline has no results
    /// yet.
    pub fn read_baseline(
        &mut self,
        task: &Task,
        repo: &Repo,
        tree: &TreeId,
        layout: &Layout,
    ) -> Result<Baseline> {
        let inventory = syntax::read_inventory(layout, &repo.files(tree)?, &mut self.outlines);
        Ok(Baseline::new(task, tree, inventory))
    }

    /// Judges `tree` as an attempt on the checkpoint.
    ///
    /// If the attempt is rejected, the working copy may be left at either of the two.
    pub fn evaluate(
        &mut self,
        baseline: &Baseline,
        copy: &mut WorkingCopy<impl Writable>,
        tree: &TreeId,
        checkpoint: &Evidence,
    ) -> Result<Evaluation> {
        copy.switch(tree)?;
        let violations = rules::check_diff(baseline, copy.repo(), tree)?;
        if !violations.is_empty() {
            return Ok(Evaluation::rejected(violations));
        }
        let mut evaluation = self.with_only_tracked_work(copy, |this, copy| {
            let inventory = this.read_inventory(copy)?;
            let violations = this.check_code(baseline, copy, &inventory)?;
            if !violations.is_empty() {
                return Ok(Evaluation::rejected(violations));
            }
            this.compare(baseline, copy, &inventory, checkpoint)
        })?;
        // Only now do we know which files the tests rewrote, and whether a pass was luck.
        if evaluation.violations.is_empty() {
            evaluation.violations = baseline.regressions(checkpoint, &evaluation.evidence);
        }
        Ok(evaluation)
    }

    /// Finds out where the working copy's tree stands. No rule applies, and nothing can regress.
    pub fn survey(
        &mut self,
        baseline: &Baseline,
        copy: &mut WorkingCopy<impl Access>,
    ) -> Result<Evaluation> {
        let tree = copy.tree().clone();
        let mut evaluation = self.with_only_tracked_work(copy, |this, copy| {
            let inventory = this.read_inventory(copy)?;
            let everything = TestPlan {
                wants: &|_| true,
                stops_at: &|_, _| false,
            };
            let mut evidence = this.test(
                baseline,
                copy,
                &inventory,
                &everything,
                &Evidence::default(),
            )?;
            let baseline = baseline.or_measured_by(&evidence);
            this.check_conditions(baseline.task(), copy.repo(), &mut evidence)?;
            this.confirm_done(&baseline, copy, &inventory, evidence)
        })?;
        // A survey leaves even a stale Cargo.lock as it found it.
        copy.restore_after_tests(&tree)?;
        evaluation.evidence.tree = tree;
        Ok(evaluation)
    }

    /// Refuses a goal whose tests cannot exist, going by a survey's evidence.
    pub fn validate_goal(&self, baseline: &Baseline, evidence: &Evidence) -> Result<()> {
        let layout = self.workspace().layout();
        conditions::validate_goal_tests(baseline.task(), evidence, layout, baseline.inventory())
    }

    /// Brings a survey of the working copy up to date with a baseline that has changed since.
    pub fn reassess(
        &mut self,
        baseline: &Baseline,
        copy: &WorkingCopy<impl Access>,
        survey: &mut Evaluation,
    ) -> Result<()> {
        baseline.identify_tests(&self.read_inventory(copy)?, &mut survey.evidence);
        survey.remaining = baseline.remaining(&survey.evidence);
        Ok(())
    }

    /// Every rule that the working copy's tree breaks. Nothing is built.
    pub fn broken_rules(
        &mut self,
        baseline: &Baseline,
        copy: &WorkingCopy<impl Access>,
    ) -> Result<Vec<Reason>> {
        let mut violations = rules::check_diff(baseline, copy.repo(), copy.tree())?;
        let inventory = self.read_inventory(copy)?;
        violations.extend(self.check_code(baseline, copy, &inventory)?);
        Ok(violations)
    }

    /// Runs some tests of any tree, with no rules and no verdict.
    pub fn probe(
        &mut self,
        copy: &mut WorkingCopy<Scratch>,
        task: &Task,
        tree: &TreeId,
        wants: Wants,
    ) -> Result<Evidence> {
        probe::probe(&mut self.tester, copy, task, tree, wants)
    }

    /// Keeps the last build as the checkpoint's, so that a regression can be confirmed without
    /// building the checkpoint again.
    pub fn pin_checkpoint(&mut self) -> Result<()> {
        self.tester.pin()
    }

    pub fn unpin_checkpoint(&mut self) -> Result<()> {
        self.tester.unpin()
    }

    /// Does `work` with the agent's untracked files hidden, and cleans up however it ends.
    fn with_only_tracked_work<A: Access>(
        &mut self,
        copy: &mut WorkingCopy<A>,
        work: impl FnOnce(&mut Self, &mut WorkingCopy<A>) -> Result<Evaluation>,
    ) -> Result<Evaluation> {
        let tree = copy.tree().clone();
        let built_before = self.tester.built_at();
        let outcome = copy.begin_tests(self.workspace()).and_then(|hidden| {
            let mut evaluation = work(self, copy)?;
            evaluation.evidence.hidden = hidden;
            Ok(evaluation)
        });

        // Each of these steps has to happen even if an earlier one fails, so their errors wait.
        let mut cleaned = Ok(tree.clone());
        if outcome.is_err() || self.tester.built_at() != built_before {
            cleaned =
                copy.undo_test_writes(Cleanup::Final, self.workspace(), self.tester.progress());
        }
        let mut restored = Ok(());
        if outcome.is_err() {
            restored = copy.restore_after_tests(&tree);
        }
        copy.end_tests()?;
        restored?;

        let mut evaluation = outcome?;
        evaluation.evidence.tree = cleaned?;
        evaluation.evidence.rewritten = copy.rewritten_by_tests().clone();
        Ok(evaluation)
    }

    fn read_inventory(&mut self, copy: &WorkingCopy<impl Access>) -> Result<Inventory> {
        self.tester.refresh_workspace(copy)?;
        let files = copy.repo().files(copy.tree())?;
        Ok(syntax::read_inventory(
            self.tester.workspace().layout(),
            &files,
            &mut self.outlines,
        ))
    }

    fn check_code(
        &mut self,
        baseline: &Baseline,
        copy: &WorkingCopy<impl Access>,
        now: &Inventory,
    ) -> Result<Vec<Reason>> {
        // The build reports such a workspace, with cargo's own message.
        if !self.tester.can_read_workspace() {
            return Ok(Vec::new());
        }
        rules::check_code(baseline, copy.repo(), copy.tree(), now, &mut self.outlines)
    }

    /// Tests what the attempt can have affected, and then the rest if that could make it done.
    fn compare(
        &mut self,
        baseline: &Baseline,
        copy: &mut WorkingCopy<impl Writable>,
        inventory: &Inventory,
        checkpoint: &Evidence,
    ) -> Result<Evaluation> {
        let changes = copy.repo().diff(&checkpoint.tree, copy.tree()).changes()?;
        let mut known = KnownResults::carried_over(
            checkpoint,
            &changes,
            baseline.inventory(),
            inventory,
            self.workspace(),
        );
        let mut defended = defended_tests(checkpoint);
        let mut flaky = BTreeSet::new();
        let mut checked: Option<Evidence> = None;
        loop {
            let plan = TestPlan {
                wants: &|target| !known.has(target),
                stops_at: &|target, label| defended.contains(&(target, label_without_line(label))),
            };
            let mut evidence = self.test(baseline, copy, inventory, &plan, checkpoint)?;
            let stopped_early = !evidence.is_full_run();
            known.add_to(&mut evidence);
            reruns::excuse_failures_of_checkpoint(
                &mut self.tester,
                copy,
                baseline.task(),
                checkpoint,
                &mut evidence,
            )?;

            // A test that was flaky in an earlier turn of this loop stays so.
            flaky.extend(evidence.flaky_tests().cloned());
            for (test, result) in &mut evidence.tests {
                result.flaky |= result.passed() && flaky.contains(test);
            }

            let mut violations = baseline.regressions(checkpoint, &evidence);
            if stopped_early {
                // Tests that did not get their turn would look as if they were gone.
                violations.retain(|reason| reason.kind == Kind::Test);
            }
            if !violations.is_empty() {
                return Ok(Evaluation {
                    evidence,
                    ..Evaluation::rejected(violations)
                });
            }
            if stopped_early {
                // That was a false alarm, so the next turn runs to the end.
                defended.clear();
                continue;
            }

            match checked.take() {
                Some(earlier_turn) => {
                    evidence.unmet = earlier_turn.unmet;
                    evidence.unmet_earlier = earlier_turn.unmet_earlier;
                }
                None => self.check_conditions(baseline.task(), copy.repo(), &mut evidence)?,
            }
            if evidence.is_full_run() || !baseline.is_met_by(&evidence) {
                return self.confirm_done(baseline, copy, inventory, evidence);
            }
            // Done has to rest on a full run, so the next turn runs what was carried over.
            known = known.freshly_run(&evidence);
            checked = Some(evidence);
        }
    }

    /// Builds and tests, ties each test to its source, and gives each failure another chance.
    fn test(
        &mut self,
        baseline: &Baseline,
        copy: &mut WorkingCopy<impl Access>,
        inventory: &Inventory,
        plan: &TestPlan,
        checkpoint: &Evidence,
    ) -> Result<Evidence> {
        let mut evidence = self.tester.test(copy, baseline.task(), plan)?;
        baseline.identify_tests(inventory, &mut evidence);
        reruns::retry_failures(
            &self.tester,
            copy,
            baseline.task(),
            checkpoint,
            &mut evidence,
        )?;
        Ok(evidence)
    }

    /// Adds the conditions that are checked for every attempt, of this stage and the earlier ones.
    fn check_conditions(&self, task: &Task, repo: &Repo, evidence: &mut Evidence) -> Result<()> {
        let checkout = Checkout {
            repo,
            workspace: self.workspace(),
            tree: &evidence.tree,
            timeout: self.build_timeout(task),
            progress: self.tester.progress(),
        };
        for stage in &task.earlier {
            for mut reason in conditions::check_attempt(stage, &checkout)? {
                reason.message += &format!(", which the stage `{}` needs", stage.name);
                evidence.unmet_earlier.push(reason);
            }
        }
        evidence.unmet = conditions::check_attempt(task, &checkout)?;
        Ok(())
    }

    /// Takes the dearest steps, each only if nothing else is left to do.
    fn confirm_done(
        &mut self,
        baseline: &Baseline,
        copy: &WorkingCopy<impl Access>,
        inventory: &Inventory,
        mut evidence: Evidence,
    ) -> Result<Evaluation> {
        if baseline.is_met_by(&evidence) {
            reruns::rule_out_luck(&self.tester, baseline, &mut evidence)?;
        }
        let mut remarks = Vec::new();
        if baseline.is_met_by(&evidence) {
            let candidate = Candidate {
                repo: copy.repo(),
                evidence: &evidence,
                inventory,
                start_tree: baseline.tree(),
                start_inventory: baseline.inventory(),
            };
            let mut builds = SecondBuilds {
                checkout: &mut self.second_checkout,
                source: copy,
                workspace: self.tester.workspace(),
                candidate: &evidence.tree,
                task: baseline.task(),
                progress: self.tester.progress(),
            };
            let judgement =
                conditions::check_with_second_build(baseline.task(), &candidate, &mut builds)?;
            evidence.unmet.extend(judgement.unmet);
            remarks = judgement.remarks;
        }
        Ok(Evaluation {
            remaining: baseline.remaining(&evidence),
            evidence,
            violations: Vec::new(),
            remarks,
        })
    }
}

/// The tests whose failure would cost the attempt, so that testing may stop at the first of them.
fn defended_tests(checkpoint: &Evidence) -> HashSet<(&TargetId, &str)> {
    checkpoint
        .tests
        .iter()
        .filter(|(_, result)| result.passed() && result.origin == TestOrigin::Start)
        .map(|(test, result)| (&test.target, label_without_line(&result.label)))
        .collect()
}
