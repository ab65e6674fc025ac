//! The steps of the proof: the tests, reruns against luck, the other conditions, the other builds,
//! the conditions that need a second build, and the metric. Each is taken only if all before it hold.

use anyhow::Result;
use strum::VariantArray;

use super::dispute::{self, in_fresh_checkout, known_hangs};
use super::{builds, not_run, slow_tests};
use crate::cargo::{Builds, Wants};
use crate::checks::conditions::{self, Candidate};
use crate::evaluate::baseline::Baseline;
use crate::evaluate::cargo_tester::CargoTester;
use crate::evaluate::evaluation::{Evaluation, ProofState};
use crate::evaluate::parent::Parent;
use crate::evaluate::tester::Tester;
use crate::evaluate::{metric, preparation, reruns};
use crate::model::evidence::Evidence;
use crate::model::id::TreeId;

#[derive(Clone, Copy, VariantArray)]
enum Step {
    Tests,
    Luck,
    Conditions,
    OtherBuilds,
    SecondBuild,
}

fn begin(tester: &CargoTester, step: Step) {
    tester.progress.part(Some(&format!(
        "proof {}/{}",
        step as usize + 1,
        Step::VARIANTS.len()
    )));
}

/// `tester` is the one that gave the quick verdict.
pub fn prove(
    tester: &mut CargoTester,
    baseline: &mut Baseline,
    evaluation: &mut Evaluation,
    checkpoint: Option<&Evidence>,
    builds_at_start: &mut Builds,
) -> Result<()> {
    begin(tester, Step::Tests);
    tester.progress.step("Proving", "in a fresh checkout");
    let mut fresh = tester.fresh(&evaluation.evidence.tree)?;

    let mut results = fresh.test_plainly(
        &|_| true,
        known_hangs(baseline.task(), &evaluation.evidence),
    )?;
    if results.setup_failure.is_some()
        && let Some(failure) = tester.fresh(baseline.tree())?.prepare()?
    {
        let help = "the proof sets up a checkout of its own beside the run's, so take names from `RALPH_CHECKOUT` and choose free ports; then resume the run";
        return Err(preparation::refusal(
            &failure,
            "in a second checkout of the start commit",
            help,
        ));
    }
    slow_tests::settle(&mut fresh, baseline, &mut results, evaluation)?;

    dispute::settle(tester, baseline, results, evaluation, checkpoint)?;
    if let ProofState::Disagreed { untracked } = &mut evaluation.proof {
        *untracked = tester.checkout.ignored_files()?;
    }
    if !evaluation.reasons().is_empty() {
        return Ok(());
    }

    let parent = Parent {
        tester,
        baseline,
        knows_start: true,
    };
    prove_the_rest(&parent, fresh, evaluation, builds_at_start)?;
    if baseline.is_met_by(&evaluation.evidence) {
        metric::prove(&parent, &mut evaluation.evidence)?;
    }
    evaluation.remaining = baseline.remaining(&evaluation.evidence);
    evaluation.add_findings(baseline, baseline.tolerated(&evaluation.evidence));
    Ok(())
}

/// What follows once the tests have passed. Whatever does not hold goes into the evidence.
fn prove_the_rest(
    parent: &Parent,
    mut fresh: CargoTester,
    evaluation: &mut Evaluation,
    builds_at_start: &mut Builds,
) -> Result<()> {
    let (baseline, task) = (parent.baseline, parent.baseline.task());
    let evidence = &mut evaluation.evidence;
    begin(&fresh, Step::Luck);
    reruns::rule_out_luck(&mut fresh, baseline, evidence)?;
    if !baseline.is_met_by(evidence) {
        return Ok(());
    }

    begin(&fresh, Step::Conditions);
    fresh.clean()?;
    let subject = fresh.subject()?;
    let mut unmet = conditions::check_earlier_stages(task, &subject)?;
    unmet.extend(conditions::check_attempt(task, &subject)?);
    if !unmet.is_empty() {
        evidence
            .unmet
            .extend(unmet.into_iter().map(in_fresh_checkout));
        return Ok(());
    }
    let untested = not_run::remark(subject.workspace, &task.selection, evidence);
    begin(parent.tester, Step::OtherBuilds);
    evidence
        .unmet
        .extend(builds::regressions(parent, &subject, builds_at_start)?);
    if !baseline.is_met_by(evidence) {
        return Ok(());
    }

    begin(parent.tester, Step::SecondBuild);

    let candidate = Candidate {
        repo: &fresh.repo().clone(),
        evidence,
        inventory: &evaluation.inventory,
        revisions: &evaluation.revisions,
        start_results: baseline.results(),
        start_tree: baseline.tree(),
        start_inventory: baseline.inventory(),
    };
    let mut probe = |tree: &TreeId, wants: Wants| fresh.probe(tree, wants);
    let judgement = conditions::check_with_second_build(task, &candidate, &mut probe)?;
    evidence.unmet.extend(judgement.unmet);
    evaluation.remarks.splice(..0, judgement.remarks);
    evaluation.remarks.extend(untested);
    Ok(())
}
