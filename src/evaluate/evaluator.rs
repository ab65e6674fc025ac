//! The quick verdict. Its steps go from the cheapest up: rules on the diff, rules on the code, the
//! tests, and the other conditions.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

use super::attempt::Attempt;
use super::baseline::Baseline;
use super::evaluation::Evaluation;
use super::probe;
use super::proof::Prover;
use super::rules;
use super::tester::Tester;
use crate::cargo::{TestPlan, Wants, Workspace};
use crate::checks::conditions::{self, Checkout};
use crate::git::Repo;
use crate::model::evidence::Evidence;
use crate::model::id::TreeId;
use crate::model::inventory::Inventory;
use crate::model::layout::Layout;
use crate::model::progress::Progress;
use crate::model::reason::Reason;
use crate::model::task::Task;
use crate::model::test_id::TestId;
use crate::model::verdict;
use crate::syntax::{self, Outlines};
use crate::worktree::{Access, Cleanup, Scratch, WorkingCopy, Writable};

/// Holds only what makes the next evaluation in the same working copy quicker: cargo's view of it,
/// parsed files, and which test to try first.
pub struct Evaluator<'a> {
    tester: Tester<'a>,
    outlines: Outlines,
    /// A test that cost the last attempt. The next one may well break it again.
    last_regression: Option<TestId>,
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
            last_regression: None,
        }
    }

    /// The last version of the workspace that cargo could read.
    pub fn workspace(&self) -> &Workspace {
        self.tester.workspace()
    }

    /// A prover for the same working copy.
    pub fn prover(&self) -> Prover<'a> {
        Prover::new(self.workspace(), self.tester.progress())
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
        let inventory = self.read_inventory(copy)?;
        let violations = self.check_code(baseline, copy, &inventory)?;
        if !violations.is_empty() {
            return Ok(Evaluation::rejected(violations));
        }

        copy.switch_as_committed(tree)?;
        let outcome = self.with_cleanup(copy, |this, copy| {
            this.compare(baseline, copy, inventory, checkpoint)
        });
        copy.restore_head()?;
        let mut evaluation = outcome?;
        // Only now do we know which files the tests rewrote, and which invariants fail.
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
        let mut evaluation = self.with_cleanup(copy, |this, copy| {
            let inventory = this.read_inventory(copy)?;
            let whole_tree = Attempt {
                baseline,
                inventory: &inventory,
                checkpoint: &Evidence::default(),
            };
            let evidence = whole_tree.run(&mut this.tester, copy, &TestPlan::of(&|_| true))?;
            let baseline = baseline.or_measured_by(&evidence);
            this.conclude(&baseline, copy.repo(), inventory, evidence)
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

    /// Does `work`, and clears away what the tests wrote, however it ends.
    fn with_cleanup<A: Access>(
        &mut self,
        copy: &mut WorkingCopy<A>,
        work: impl FnOnce(&mut Self, &mut WorkingCopy<A>) -> Result<Evaluation>,
    ) -> Result<Evaluation> {
        let tree = copy.tree().clone();
        let built_before = self.tester.built_at();
        copy.begin_tests();
        let outcome = work(self, copy);

        // The tree has to be restored even if this fails, so its error waits.
        let mut cleaned = Ok(tree.clone());
        if outcome.is_err() || self.tester.built_at() != built_before {
            cleaned =
                copy.undo_test_writes(Cleanup::Final, self.workspace(), self.tester.progress());
        }
        if outcome.is_err() {
            copy.restore_after_tests(&tree)?;
        }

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

    /// Tests what the attempt can have affected, up to the first regression.
    fn compare(
        &mut self,
        baseline: &Baseline,
        copy: &mut WorkingCopy<impl Writable>,
        inventory: Inventory,
        checkpoint: &Evidence,
    ) -> Result<Evaluation> {
        let attempt = Attempt {
            baseline,
            inventory: &inventory,
            checkpoint,
        };
        let evidence = attempt.test(&mut self.tester, copy, self.last_regression.take())?;
        let violations = attempt.regressions(&evidence);
        if violations.is_empty() {
            return self.conclude(baseline, copy.repo(), inventory, evidence);
        }
        let lost = verdict::newly_failing(checkpoint, &evidence);
        self.last_regression = lost.first().map(|pair| pair.new_id.clone());
        Ok(Evaluation {
            evidence,
            ..Evaluation::rejected(violations)
        })
    }

    /// Adds the other conditions to the tests' results, and says what is left to do.
    fn conclude(
        &self,
        baseline: &Baseline,
        repo: &Repo,
        inventory: Inventory,
        mut evidence: Evidence,
    ) -> Result<Evaluation> {
        let task = baseline.task();
        let checkout = Checkout {
            repo,
            workspace: self.workspace(),
            tree: &evidence.tree,
            timeout: self.build_timeout(task),
            progress: self.tester.progress(),
        };
        evidence.unmet_earlier = conditions::check_earlier_stages(task, &checkout)?;
        evidence.unmet = conditions::check_attempt(task, &checkout)?;
        if baseline.is_met_by(&evidence) {
            let unmet = conditions::plainly_unmet(task, &evidence);
            evidence.unmet.extend(unmet);
        }
        Ok(Evaluation {
            remaining: baseline.remaining(&evidence),
            evidence,
            inventory: Rc::new(inventory),
            patience: self.tester.patience(task),
            ..Evaluation::default()
        })
    }
}
