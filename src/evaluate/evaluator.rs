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
use crate::model::layout::Layout;
use crate::model::progress::Progress;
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
    /// If the attempt is rejected, the working copy may be left at either of the two. If it is not,
    /// `Prover::confirm_findings` comes next.
    pub fn evaluate(
        &mut self,
        baseline: &Baseline,
        copy: &mut WorkingCopy<impl Writable>,
        tree: &TreeId,
        checkpoint: &Evidence,
    ) -> Result<Evaluation> {
        copy.switch(tree)?;
        let mut evaluation = Evaluation::default();
        evaluation.add_findings(baseline, rules::check_diff(baseline, copy.repo(), tree)?);
        if evaluation.violations.is_empty() {
            self.check_code(baseline, copy, &mut evaluation)?;
        }
        if !evaluation.violations.is_empty() {
            return Ok(evaluation);
        }

        copy.switch_as_committed(tree)?;
        let outcome = self.with_cleanup(copy, |this, copy| {
            this.compare(baseline, copy, evaluation, checkpoint)
        });
        copy.wait_for_git(self.tester.progress());
        copy.restore_head()?;
        let mut evaluation = outcome?;
        // Only now do we know which files the tests rewrote, and which invariants fail.
        if evaluation.violations.is_empty() {
            evaluation.violations = baseline.regressions(checkpoint, &evaluation.evidence);
        }
        Ok(evaluation)
    }

    /// Finds out where the working copy's tree stands, whatever rules it breaks. Nothing can regress.
    pub fn survey(
        &mut self,
        baseline: &Baseline,
        copy: &mut WorkingCopy<impl Access>,
    ) -> Result<Evaluation> {
        let tree = copy.tree().clone();
        let mut evaluation = self.with_cleanup(copy, |this, copy| {
            let mut evaluation = this.check_rules(baseline, copy)?;
            let whole_tree = Attempt {
                baseline,
                inventory: &evaluation.inventory,
                revisions: &evaluation.revisions,
                checkpoint: &Evidence::default(),
            };
            evaluation.evidence =
                whole_tree.run(&mut this.tester, copy, &TestPlan::of(&|_| true))?;
            let baseline = baseline.or_measured_by(&evaluation.evidence);
            this.conclude(&baseline, copy.repo(), evaluation)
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

    /// Brings a survey up to date with a baseline that has changed since.
    pub fn reassess(&self, baseline: &Baseline, survey: &mut Evaluation) {
        baseline.identify_tests(&survey.inventory, &survey.revisions, &mut survey.evidence);
        survey.remaining = baseline.remaining(&survey.evidence);
    }

    /// What every rule says to the working copy's tree. Nothing is built.
    pub fn check_rules(
        &mut self,
        baseline: &Baseline,
        copy: &WorkingCopy<impl Access>,
    ) -> Result<Evaluation> {
        let mut evaluation = Evaluation::default();
        evaluation.add_findings(
            baseline,
            rules::check_diff(baseline, copy.repo(), copy.tree())?,
        );
        self.check_code(baseline, copy, &mut evaluation)?;
        Ok(evaluation)
    }

    /// Runs some tests of any tree, with no rules and no verdict.
    pub fn probe(
        &mut self,
        copy: &mut WorkingCopy<Scratch>,
        task: &Task,
        tree: &TreeId,
        wants: Wants,
    ) -> Result<Evidence> {
        let mut evidence = probe::probe(&mut self.tester, copy, task, tree, wants)?;
        if !evidence.everything_builds() {
            // Only the source can tell which tests are in the targets that do not build.
            let layout = self.workspace().layout().clone();
            let source = self.read_baseline(task, copy.repo(), tree, &layout)?;
            source.identify_tests(source.inventory(), &[], &mut evidence);
        }
        Ok(evidence)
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
        copy.begin_tests()?;
        let outcome = work(self, copy);

        // The tree has to be restored even if this fails, so its error waits.
        let mut cleaned = Ok(tree.clone());
        if outcome.is_err() || self.tester.built_at() != built_before {
            cleaned = copy.undo_test_writes(Cleanup::Final, self.workspace());
        }
        if outcome.is_err() {
            copy.restore_after_tests(&tree)?;
        }

        if cleaned.is_ok() {
            copy.end_tests()?;
        }

        let mut evaluation = outcome?;
        evaluation.evidence.tree = cleaned?;
        evaluation.evidence.rewritten = copy.rewritten_by_tests().clone();
        Ok(evaluation)
    }

    /// Reads the working copy's source into the evaluation, with what the rules on code say to it.
    fn check_code(
        &mut self,
        baseline: &Baseline,
        copy: &WorkingCopy<impl Access>,
        evaluation: &mut Evaluation,
    ) -> Result<()> {
        self.tester.refresh_workspace(copy)?;
        let (repo, tree, outlines) = (copy.repo(), copy.tree(), &mut self.outlines);
        let now = syntax::read_inventory(
            self.tester.workspace().layout(),
            &repo.files(tree)?,
            outlines,
        );
        // The build reports a workspace that cannot be read, with cargo's own message.
        if self.tester.can_read_workspace() {
            let report = rules::check_code(baseline, repo, tree, &now, outlines)?;
            evaluation.add_findings(baseline, report.findings);
            evaluation.revisions = report.revisions;
            evaluation.debug_branches = report.debug_branches;
        }
        evaluation.inventory = Rc::new(now);
        Ok(())
    }

    /// Tests what the attempt can have affected, up to the first regression.
    fn compare(
        &mut self,
        baseline: &Baseline,
        copy: &mut WorkingCopy<impl Writable>,
        mut evaluation: Evaluation,
        checkpoint: &Evidence,
    ) -> Result<Evaluation> {
        let attempt = Attempt {
            baseline,
            inventory: &evaluation.inventory,
            revisions: &evaluation.revisions,
            checkpoint,
        };
        evaluation.evidence = attempt.test(&mut self.tester, copy, self.last_regression.take())?;
        evaluation.violations = attempt.regressions(&evaluation.evidence);
        if evaluation.violations.is_empty() {
            return self.conclude(baseline, copy.repo(), evaluation);
        }
        let lost = verdict::newly_failing(checkpoint, &evaluation.evidence);
        self.last_regression = lost.first().map(|pair| pair.new_id.clone());
        Ok(evaluation)
    }

    /// Adds the other conditions to the tests' results, and says what is left to do.
    fn conclude(
        &self,
        baseline: &Baseline,
        repo: &Repo,
        mut evaluation: Evaluation,
    ) -> Result<Evaluation> {
        let (task, evidence) = (baseline.task(), &mut evaluation.evidence);
        let checkout = Checkout {
            repo,
            workspace: self.workspace(),
            tree: &evidence.tree,
            timeout: self.build_timeout(task),
            progress: self.tester.progress(),
        };
        evidence.unmet_earlier = conditions::check_earlier_stages(task, &checkout)?;
        evidence.unmet = conditions::check_attempt(task, &checkout)?;
        if baseline.is_met_by(evidence) {
            let unmet = conditions::plainly_unmet(task, evidence, &evaluation.revisions);
            evidence.unmet.extend(unmet);
        }
        evaluation.remaining = baseline.remaining(evidence);
        evaluation.patience = self.tester.patience(task);
        evaluation.add_findings(baseline, baseline.tolerated(&evaluation.evidence));
        evaluation.add_findings(baseline, baseline.carried_findings(&evaluation.evidence));
        Ok(evaluation)
    }
}
