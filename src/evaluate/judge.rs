//! The verdict on a tree. Its steps go from the cheapest up: rules on the diff, rules on the code, the
//! tests, the other conditions, the trial of old tests, the metric, and last the proof.

use std::rc::Rc;

use anyhow::Result;

use super::attempt::Attempt;
use super::baseline::{Baseline, Start};
use super::cargo_tester::CargoTester;
use super::carry_over::carried_over;
use super::evaluation::Evaluation;
use super::parent::Parent;
use super::reruns::ShownToCargo;
use super::reviewers_tests::{self, Attack};
use super::slow::{self, Joined};
use super::tester::Tester;
use super::{confined, metric, old_tests, proof, test_builds};
use crate::cargo::{Builds, Wants, Workspace};
use crate::checkout::Checkout;
use crate::checks::conditions::{self, Subject};
use crate::checks::rules::{self, Diff};
use crate::model::change::Files;
use crate::model::evidence::{Evidence, StartResults};
use crate::model::finding::Grants;
use crate::model::id::{CommitId, TreeId};
use crate::model::progress::Progress;
use crate::model::reason::Kind;
use crate::model::task::Task;
use crate::syntax::{self, Outlines};

/// Judges trees for one task, in one checkout.
pub struct Judge<'a> {
    tester: CargoTester<'a>,
    baseline: Baseline,
    joined: Joined,
    // The rest only makes the next verdict quicker.
    outlines: Outlines,
    shown_to_cargo: ShownToCargo,
    /// How the other builds fared at the start, as far as we have had to ask.
    builds_at_start: Builds,
}

impl<'a> Judge<'a> {
    /// Refuses a checkout whose workspace cargo cannot read.
    pub fn new(
        checkout: Checkout,
        task: &Task,
        start: Start,
        progress: &'a dyn Progress,
    ) -> Result<Judge<'a>> {
        let tester = CargoTester::new(checkout, task, progress)?;
        let mut outlines = Outlines::default();
        Ok(Judge {
            baseline: read_baseline(&tester, task, start, &mut outlines)?,
            tester,
            outlines,
            joined: Joined::default(),
            shown_to_cargo: ShownToCargo::new(),
            builds_at_start: Builds::new(),
        })
    }

    /// From now on the rules count from there.
    pub fn count_from(&mut self, start: Start) -> Result<()> {
        // The checkout may have been given another tree since cargo last read it.
        self.tester.put(&self.tester.checkout.tree().clone())?;
        self.baseline = read_baseline(
            &self.tester,
            self.baseline.task(),
            start,
            &mut self.outlines,
        )?;
        self.builds_at_start.clear();
        Ok(())
    }

    pub fn baseline(&self) -> &Baseline {
        &self.baseline
    }

    pub fn checkout(&mut self) -> &mut Checkout {
        &mut self.tester.checkout
    }

    /// The last version of the workspace that cargo could read.
    pub fn workspace(&self) -> &Workspace {
        &self.tester.workspace
    }

    pub fn set_grants(&mut self, grants: Grants) {
        self.baseline.start.grants = grants;
    }

    /// The quick verdict. Against a checkpoint, it ends at the first broken rule or regression.
    /// Without one it is a *survey*, which finds out where the tree stands whatever it breaks.
    ///
    /// Afterwards the checkout holds the tree, unless that has a violation.
    pub fn judge(&mut self, tree: &TreeId, checkpoint: Option<&Evaluation>) -> Result<Evaluation> {
        let mut evaluation = self.check_rules(tree, checkpoint.is_some())?;
        if checkpoint.is_some() && !evaluation.violations.is_empty() {
            return Ok(evaluation);
        }
        let before = checkpoint.map(|it| &it.evidence);
        let tested = self.test(tree, before, &mut evaluation);
        // The checkout is cleaned however the tests ended.
        let rewritten = self.tester.finish();
        tested?;
        evaluation.evidence.rewritten = rewritten?;

        let Some(checkpoint) = checkpoint else {
            // A survey leaves even a stale Cargo.lock as it found it.
            self.tester.put(tree)?;
            self.confirm_findings(&mut evaluation, None)?;
            return Ok(evaluation);
        };
        if evaluation.violations.is_empty() {
            evaluation.evidence.tree = self.tester.checkout.tree().clone();
            self.compare(&mut evaluation, checkpoint)?;
        }
        Ok(evaluation)
    }

    /// What every rule says to the tree. Nothing is built. With `stops_early`, cargo is not even asked
    /// about a tree whose diff breaks a rule.
    pub fn check_rules(&mut self, tree: &TreeId, stops_early: bool) -> Result<Evaluation> {
        let (baseline, repo) = (&self.baseline, self.tester.repo().clone());
        let (task, trees) = (baseline.task(), repo.diff(baseline.tree(), tree));
        // Counting lines reads every changed file, so it is done only for a limit.
        let rules = &task.rules;
        let stats = if rules.max_changed_lines.is_some() || rules.max_new_files.is_some() {
            trees.stats()?
        } else {
            Vec::new()
        };
        let committed = baseline.start.committed.as_ref();
        let committed = committed.map(|it| repo.files(it)).transpose()?;
        let diff = Diff {
            changes: &trees.changes()?,
            stats: &stats,
            before: &repo.files(baseline.tree())?,
            after: &repo.files(tree)?,
            committed: committed.as_ref().map(|files| files as &dyn Files),
            run_by_git: repo.places_of_commands(),
        };
        let mut evaluation = Evaluation::default();
        evaluation.add_findings(baseline, rules::check_diff(task, &diff));
        if stops_early && !evaluation.violations.is_empty() {
            return Ok(evaluation);
        }
        self.tester.put(tree)?;
        let layout = self.tester.workspace.layout();
        let now = syntax::read_inventory(layout, diff.after, &mut self.outlines);
        // The build reports a workspace that cannot be read, with cargo's own message.
        if self.tester.can_read_workspace() {
            let report =
                rules::check_code(task, &diff, baseline.inventory(), &now, &mut self.outlines);
            evaluation.add_findings(baseline, report.findings);
            evaluation.revisions = report.revisions;
            evaluation.debug_branches = report.debug_branches;
            evaluation.test_features = report.test_features;
        }
        evaluation.inventory = Rc::new(now);
        Ok(evaluation)
    }

    /// Adds the tests' results and, unless they show a regression, the other conditions.
    fn test(
        &mut self,
        tree: &TreeId,
        checkpoint: Option<&Evidence>,
        evaluation: &mut Evaluation,
    ) -> Result<()> {
        self.choose_tests(evaluation);
        let mut known = Evidence::default();
        if let Some(checkpoint) = checkpoint {
            let changes = self.tester.repo().changes(&checkpoint.tree, tree)?;
            let (start, now) = (self.baseline.inventory(), &evaluation.inventory);
            known = carried_over(checkpoint, &changes, start, now, self.workspace());
        }
        let nothing = Evidence::default();
        let attempt = Attempt {
            tree,
            source: evaluation,
            baseline: &self.baseline,
            checkpoint: checkpoint.unwrap_or(&nothing),
            known: &known,
            shown_to_cargo: &mut self.shown_to_cargo,
        };
        let (evidence, regressions) = attempt.test(&mut self.tester)?;
        evaluation.evidence = evidence;
        if checkpoint.is_some() && !regressions.is_empty() {
            evaluation.violations = regressions;
            return Ok(());
        }

        let (task, subject) = (self.baseline.task(), self.tester.subject()?);
        evaluation.evidence.unmet_earlier = conditions::check_earlier_stages(task, &subject)?;
        evaluation.evidence.unmet = conditions::check_attempt(task, &subject)?;
        self.conclude(evaluation);
        Ok(())
    }

    fn choose_tests(&mut self, source: &Evaluation) {
        let (tests, selection) = (
            slow::tests_in(&source.inventory),
            &self.baseline.task().selection,
        );
        if !selection.slow.is_empty() {
            self.joined.add_those_needed(&self.baseline, source);
            self.tester
                .skip(self.joined.filters_to_skip(selection, &tests));
        }
        self.tester.expect_tests(tests.iter());
    }

    /// Says what is left to do, going by the evidence.
    fn conclude(&self, evaluation: &mut Evaluation) {
        let evidence = &mut evaluation.evidence;
        let baseline = &self.baseline.or_measured_by(evidence);
        evidence.unmet.retain(|it| it.kind != Kind::Reproduce);
        if baseline.task().conditions.reproduce && baseline.is_met_by(evidence) {
            let unmet =
                conditions::plainly_unmet(baseline.results(), evidence, &evaluation.revisions);
            evidence.unmet.extend(unmet);
        }
        evaluation.remaining = baseline.remaining(evidence);
        evaluation.add_findings(baseline, baseline.tolerated(&evaluation.evidence));
        evaluation.add_findings(baseline, baseline.carried_findings(&evaluation.evidence));
    }

    /// Holds a tested tree against the checkpoint: its tests and invariants, and then its metric.
    pub fn compare(&mut self, attempt: &mut Evaluation, checkpoint: &Evaluation) -> Result<()> {
        let regressions = self
            .baseline
            .regressions(&checkpoint.evidence, &attempt.evidence);
        if !regressions.is_empty() {
            attempt.violations.extend(regressions);
            attempt.remaining.clear();
            return Ok(());
        }
        self.confirm_findings(attempt, Some(&checkpoint.evidence))?;
        if attempt.violations.is_empty() && self.baseline.task().metrics().next().is_some() {
            let broken = [Kind::Test, Kind::Build];
            let is_repair = checkpoint.has_objection
                || checkpoint.open_of(&[Kind::Holdout]) > 0
                || attempt.open_of(&broken) < checkpoint.open_of(&broken);
            metric::measure_attempt(&self.parent(), attempt, &checkpoint.evidence, is_repair)?;
            attempt.remaining = self.baseline.remaining(&attempt.evidence);
        }
        Ok(())
    }

    /// Adds the findings that only running tests can give: about old tests, and about code that only
    /// test builds get.
    fn confirm_findings(
        &self,
        evaluation: &mut Evaluation,
        checkpoint: Option<&Evidence>,
    ) -> Result<()> {
        let mut findings = old_tests::judge(&self.parent(), evaluation, checkpoint)?;
        findings.extend(test_builds::confirm(&self.parent(), evaluation)?);
        evaluation.add_findings(&self.baseline, findings);
        Ok(())
    }

    fn parent(&self) -> Parent<'_> {
        Parent {
            tester: &self.tester,
            baseline: &self.baseline,
            knows_start: self.baseline.is_measured(),
        }
    }

    /// Measures the start, and the surveyed tree against it.
    pub fn measure(&self, survey: &mut Evaluation) -> Result<()> {
        metric::measure_checkpoint(&self.parent(), &mut survey.evidence)?;
        self.conclude(survey);
        Ok(())
    }

    /// Corrects a quick verdict by what a fresh checkout of its tree shows. It can only get worse.
    /// With a checkpoint, what passes there in a fresh checkout and fails now is a violation.
    pub fn prove(
        &mut self,
        evaluation: &mut Evaluation,
        checkpoint: Option<&Evaluation>,
    ) -> Result<()> {
        let mut baseline = self.baseline.or_measured_by(&evaluation.evidence);
        let checkpoint = checkpoint.map(|it| &it.evidence);
        let proved = proof::prove(
            &mut self.tester,
            &mut baseline,
            evaluation,
            checkpoint,
            &mut self.builds_at_start,
        );
        self.tester.progress.part(None);
        if self.baseline.is_measured() {
            // The proof may have found out how slow tests fared at the start.
            self.baseline = baseline;
        }
        self.joined.add_failures(evaluation);
        proved
    }

    /// Refuses a task that could never be judged, as far as that shows before any test has run.
    pub fn validate_task(&self) -> Result<()> {
        conditions::validate(self.baseline.task(), self.workspace())
    }

    /// Refuses a goal whose tests cannot exist, going by a survey.
    pub fn validate_goal(&self, survey: &Evaluation) -> Result<()> {
        let (task, layout) = (self.baseline.task(), self.workspace().layout());
        conditions::validate_goal_tests(task, &survey.evidence, layout, self.baseline.inventory())
    }

    /// Refuses a start that fails only because it is confined. It must be the user's own code.
    pub fn verify_sandbox_is_no_obstacle(&mut self, survey: &Evaluation) -> Result<()> {
        let verified = confined::verify_no_obstacle(&mut self.tester, &survey.evidence);
        self.tester.finish()?;
        self.tester.put(&survey.evidence.tree)?;
        verified
    }

    /// Takes this evidence for the start's own.
    pub fn set_start_results(&mut self, evidence: &Evidence) {
        self.baseline.start.results = Some(StartResults::of(evidence));
    }

    /// Takes in the tests that a person has added, changed or fixed since the start.
    pub fn count_persons_tests(&mut self, evidence: &Evidence) {
        self.baseline.start.results = Some(self.baseline.results_with_persons_tests(evidence));
    }

    /// For a task that asks for more or less, and builds and tests the same.
    pub fn set_task(&mut self, task: &Task, survey: &mut Evaluation) {
        self.baseline.task = task.clone();
        self.reassess(survey);
    }

    /// Brings a survey up to date with a baseline that has changed since.
    pub fn reassess(&self, survey: &mut Evaluation) {
        let Evaluation {
            inventory,
            revisions,
            evidence,
            ..
        } = survey;
        self.baseline.identify_tests(inventory, revisions, evidence);
        self.conclude(survey);
    }

    /// Makes the commit the checkout's checkpoint. The last build must be of its tree.
    pub fn keep(&mut self, commit: &CommitId) -> Result<()> {
        self.checkout().keep(commit)?;
        self.pin_checkpoint()
    }

    /// Clears from the services what an attempt has left there, once it is rolled back.
    pub fn reset(&mut self) -> Result<()> {
        self.tester.prepare_again()?;
        self.tester.finish().map(drop)
    }

    /// Runs the teardown, and leaves the checkout with this tree to any person who visits it.
    pub fn leave(&mut self, tree: &TreeId) -> Result<()> {
        self.tester.tear_down();
        self.checkout().leave(tree)
    }

    /// Keeps the last build as the checkpoint's, so that a regression can be confirmed without
    /// building the checkpoint again.
    pub fn pin_checkpoint(&mut self) -> Result<()> {
        self.tester.pin()
    }

    /// Runs some tests of any tree, with no rules and no verdict.
    pub fn probe(&mut self, tree: &TreeId, wants: Wants) -> Result<Evidence> {
        let mut evidence = self.tester.probe(tree, wants)?;
        if !evidence.everything_builds() {
            // Only the source can tell which tests are in the targets that do not build.
            let own = read_baseline(
                &self.tester,
                self.baseline.task(),
                Start::at(tree),
                &mut self.outlines,
            )?;
            own.identify_tests(own.inventory(), &[], &mut evidence);
        }
        Ok(evidence)
    }

    /// Runs the tests that a reviewer has added to the reviewed tree.
    pub fn run_reviewers_tests(&mut self, reviewed: &Evaluation, left: &TreeId) -> Result<Attack> {
        let tree = &reviewed.evidence.tree;
        if left == tree {
            return Ok(Attack::default());
        }
        self.tester
            .progress
            .step("Testing", "what the reviewer has added");
        // The reviewer may have added slow tests too.
        let task = self.baseline.task();
        self.tester.skip(task.selection.skip.clone());
        let attack = reviewers_tests::run(
            &mut self.tester,
            reviewed,
            left,
            &task.conditions.reviewers_tests,
            &mut self.outlines,
        );

        self.tester.put(tree)?;
        self.tester.finish()?;
        attack
    }

    /// The checkout as the last probe left it, for running a command.
    pub fn subject(&mut self) -> Result<Subject<'_>> {
        self.tester.subject()
    }
}

fn read_baseline(
    tester: &CargoTester,
    task: &Task,
    mut start: Start,
    outlines: &mut Outlines,
) -> Result<Baseline> {
    let layout = start.layout.take();
    let layout = layout.as_ref().unwrap_or(tester.workspace.layout());
    let inventory = syntax::read_inventory(layout, &tester.repo().files(&start.tree)?, outlines);
    Ok(Baseline::new(task, start, inventory))
}
