//! The steps of the proof: the tests, reruns against luck, the other conditions, the other builds,
//! the conditions that need a second build, and the metric. Each is taken only if all before it hold.

use std::time::Duration;

use anyhow::Result;

use super::builds;
use super::dispute::{Dispute, InPlaceOnly, known_hangs};
use super::preparation::{self, Prepared};
use crate::cargo::{Builds, OtherBuild, Workspace};
use crate::checks::conditions::{self, Candidate};
use crate::evaluate::baseline::Baseline;
use crate::evaluate::debug_branches;
use crate::evaluate::evaluation::{Evaluation, ProofState};
use crate::evaluate::fresh::{Fresh, Source};
use crate::evaluate::{metric, old_tests, reruns};
use crate::model::evidence::Evidence;
use crate::model::progress::Progress;
use crate::model::reason::{Kind, Reason};
use crate::worktree::{Access, WorkingCopy};

/// For a tree whose quick verdict ran no test, and so measured nothing.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);

/// Does all that takes a fresh checkout, for one baseline: the proof, trials and measuring.
pub struct Prover<'a> {
    /// The workspace of the checkout that the fresh ones are made from.
    workspace: Workspace,
    /// How the other builds fared at the start, as far as we have had to ask.
    builds_at_start: Builds,
    is_prepared: bool,
    progress: &'a dyn Progress,
}

impl<'a> Prover<'a> {
    pub fn new(workspace: &Workspace, progress: &'a dyn Progress) -> Prover<'a> {
        Prover {
            workspace: workspace.clone(),
            builds_at_start: Builds::new(),
            is_prepared: false,
            progress,
        }
    }

    /// Gets ready for a proof for as long as `call` takes, unless all is ready.
    pub fn prepare_during<T>(
        &mut self,
        copy: &WorkingCopy<impl Access>,
        baseline: &Baseline,
        call: impl FnOnce() -> T,
    ) -> T {
        let other_builds = OtherBuild::needed(&self.workspace, &baseline.task().selection);
        let has_work = self.workspace.has_external_dependencies() || !other_builds.is_empty();
        if self.is_prepared || !has_work {
            return call();
        }
        let (result, prepared) = preparation::prepare_during(copy, &self.workspace, baseline, call);
        self.is_prepared = !matches!(prepared, Prepared::Partly);
        if let Prepared::Fully(builds) = prepared {
            self.builds_at_start.extend(builds);
        }
        result
    }

    /// Corrects a quick verdict by what a fresh checkout of its tree shows. It can only get worse.
    ///
    /// With a checkpoint, what passes there in a fresh checkout and fails now is a violation.
    pub fn prove(
        &mut self,
        copy: &WorkingCopy<impl Access>,
        baseline: &Baseline,
        evaluation: &mut Evaluation,
        checkpoint: Option<&Evidence>,
    ) -> Result<()> {
        let knows_start = baseline.is_measured() || *baseline.tree() == evaluation.evidence.tree;
        let baseline = &baseline.or_measured_by(&evaluation.evidence);
        let source = self.source(copy, baseline, evaluation, knows_start);

        self.progress.step("Proving", "in a fresh checkout");
        let mut fresh = source.check_out(&evaluation.evidence.tree)?;
        let results = fresh.test_plainly(known_hangs(&source.task, &evaluation.evidence))?;
        let dispute = Dispute::between(&evaluation.evidence, results);
        evaluation.proof = ProofState::Agreed;
        let mut in_place = InPlaceOnly::default();
        if !dispute.is_empty() {
            drop(fresh);
            in_place = settle(&source, dispute, evaluation, checkpoint)?;
            if !evaluation.reasons().is_empty() {
                return Ok(());
            }
            fresh = source.check_out(&evaluation.evidence.tree)?;
            fresh.build()?;
        }
        if evaluation.remaining.is_empty() {
            self.prove_the_rest(&source, fresh, &in_place, evaluation)?;
            if baseline.is_met_by(&evaluation.evidence) {
                metric::prove(&source, &mut evaluation.evidence)?;
            }
            evaluation.remaining = baseline.remaining(&evaluation.evidence);
        }
        evaluation.add_findings(baseline, baseline.tolerated(&evaluation.evidence));
        Ok(())
    }

    /// Adds the findings that only running tests can give: about old tests, and about branches on
    /// `debug_assertions`.
    pub fn confirm_findings(
        &self,
        copy: &WorkingCopy<impl Access>,
        baseline: &Baseline,
        evaluation: &mut Evaluation,
        checkpoint: Option<&Evidence>,
    ) -> Result<()> {
        let source = self.source(copy, baseline, evaluation, baseline.is_measured());
        let mut findings = old_tests::judge(&source, evaluation, checkpoint)?;
        findings.extend(debug_branches::confirm(source, evaluation)?);
        evaluation.add_findings(baseline, findings);
        Ok(())
    }

    /// Measures the start, and the surveyed tree against it.
    pub fn measure_checkpoint(
        &self,
        copy: &WorkingCopy<impl Access>,
        baseline: &Baseline,
        survey: &mut Evaluation,
    ) -> Result<()> {
        if baseline.task().metrics().next().is_none() {
            return Ok(());
        }
        let baseline = &baseline.or_measured_by(&survey.evidence);
        let source = self.source(copy, baseline, survey, true);
        metric::measure_checkpoint(&source, &mut survey.evidence)?;
        survey.remaining = baseline.remaining(&survey.evidence);
        Ok(())
    }

    /// Measures an attempt against its checkpoint's best. `has_objection` says whether the reviewer
    /// has refused that checkpoint.
    pub fn measure_attempt(
        &self,
        copy: &WorkingCopy<impl Access>,
        baseline: &Baseline,
        attempt: &mut Evaluation,
        checkpoint: &Evaluation,
        has_objection: bool,
    ) -> Result<()> {
        if baseline.task().metrics().next().is_none() {
            return Ok(());
        }
        let is_repair = has_objection
            || checkpoint.open_of(&[Kind::Holdout]) > 0
            || attempt.open_of(&[Kind::Test, Kind::Build])
                < checkpoint.open_of(&[Kind::Test, Kind::Build]);
        let source = self.source(copy, baseline, attempt, true);
        metric::measure_attempt(&source, attempt, &checkpoint.evidence, is_repair)?;
        attempt.remaining = baseline.remaining(&attempt.evidence);
        Ok(())
    }

    fn source<'s, A>(
        &self,
        copy: &'s WorkingCopy<A>,
        baseline: &'s Baseline,
        evaluation: &Evaluation,
        knows_start: bool,
    ) -> Source<'s, A>
    where
        'a: 's,
    {
        let mut task = baseline.task().clone();
        if evaluation.evidence.is_left_to_cargo {
            task = task.left_to_cargo();
        }
        task.limits.test_timeout = Some(evaluation.patience.max(LEAST_PATIENCE));
        Source {
            copy,
            workspace: self.workspace.clone(),
            baseline,
            knows_start,
            task,
            progress: self.progress,
        }
    }

    /// What follows once the tests have passed. Whatever does not hold goes into the evidence.
    fn prove_the_rest<A: Access>(
        &mut self,
        source: &Source<A>,
        mut fresh: Fresh,
        in_place: &InPlaceOnly,
        evaluation: &mut Evaluation,
    ) -> Result<()> {
        let (baseline, task) = (source.baseline, &source.task);
        let evidence = &mut evaluation.evidence;
        let mut to_repeat = Vec::new();
        for (test, result) in &evidence.tests {
            if reruns::must_be_repeated(baseline, test, result) && !in_place.covers(test) {
                to_repeat.push(test.clone());
            }
        }
        reruns::rule_out_luck(&mut fresh.tester, task, &to_repeat, evidence)?;
        if !baseline.is_met_by(evidence) {
            return Ok(());
        }

        let checkout = fresh.for_conditions()?;
        let untested = builds::untested_features(checkout.workspace, &task.selection, evidence);
        if !in_place.covers_the_code() {
            let mut unmet = conditions::check_earlier_stages(task, &checkout)?;
            unmet.extend(conditions::check_attempt(task, &checkout)?);
            if !unmet.is_empty() {
                evidence
                    .unmet
                    .extend(unmet.into_iter().map(in_fresh_checkout));
                return Ok(());
            }
        }
        let failing_builds = builds::find_failing(task, &checkout)?;

        let candidate = Candidate {
            repo: source.copy.repo(),
            evidence,
            inventory: &evaluation.inventory,
            revisions: &evaluation.revisions,
            start_results: baseline.results(),
            start_tree: baseline.tree(),
            start_inventory: baseline.inventory(),
        };
        let judgement = conditions::check_with_second_build(task, &candidate, &mut fresh)?;
        drop(fresh);
        let layout = &evaluation.inventory.layout;
        let lost = builds::regressions(source, &failing_builds, layout, &mut self.builds_at_start)?;
        evidence
            .unmet
            .extend(lost.into_iter().chain(judgement.unmet));
        evaluation.remarks = [
            judgement.remarks,
            in_place.remarks(),
            Vec::from_iter(untested),
        ]
        .concat();
        Ok(())
    }
}

/// Writes what is left of the dispute into the evaluation, and returns what was excused.
fn settle(
    source: &Source<impl Access>,
    mut dispute: Dispute,
    evaluation: &mut Evaluation,
    checkpoint: Option<&Evidence>,
) -> Result<InPlaceOnly> {
    dispute.retry(source, &mut evaluation.evidence)?;
    let in_place = dispute.excuse(source, &evaluation.evidence)?;
    if dispute.is_empty() {
        return Ok(in_place);
    }

    let checkpoint = match checkpoint {
        Some(claimed) => Some(dispute.verify_checkpoint(source, claimed)?),
        None => None,
    };
    dispute.write_into(&mut evaluation.evidence);
    evaluation.proof = ProofState::Disagreed {
        untracked: source.copy.agents_untracked_files(),
    };
    if let Some(checkpoint) = checkpoint {
        let regressions = source
            .baseline
            .regressions(&checkpoint, &evaluation.evidence);
        evaluation.violations = regressions.into_iter().map(in_fresh_checkout).collect();
    }
    let known = std::mem::take(&mut evaluation.remaining);
    for reason in source.baseline.remaining(&evaluation.evidence) {
        let is_new = !known.contains(&reason);
        evaluation.remaining.push(if is_new {
            in_fresh_checkout(reason)
        } else {
            reason
        });
    }
    Ok(in_place)
}

fn in_fresh_checkout(mut reason: Reason) -> Reason {
    reason.message.insert_str(0, "in a fresh checkout, ");
    reason
}
