//! The steps of the proof: the tests, reruns against luck, the other conditions, the other builds,
//! the conditions that need a second build, and the metric. Each is taken only if all before it hold.

use anyhow::Result;

use super::builds;
use super::dispute::{self, in_fresh_checkout, known_hangs};
use crate::cargo::Builds;
use crate::checks::conditions::{self, Candidate};
use crate::evaluate::baseline::Baseline;
use crate::evaluate::cargo_tester::CargoTester;
use crate::evaluate::evaluation::{Evaluation, ProofState};
use crate::evaluate::parent::Parent;
use crate::evaluate::tester::Tester;
use crate::evaluate::{metric, reruns};
use crate::model::evidence::Evidence;

/// `tester` is the one that gave the quick verdict.
pub fn prove(
    tester: &mut CargoTester,
    baseline: &Baseline,
    evaluation: &mut Evaluation,
    checkpoint: Option<&Evidence>,
    builds_at_start: &mut Builds,
) -> Result<()> {
    tester.progress.step("Proving", "in a fresh checkout");
    let mut fresh = tester.fresh(&evaluation.evidence.tree)?;
    let results = fresh.test_plainly(known_hangs(baseline.task(), &evaluation.evidence))?;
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
    reruns::rule_out_luck(&mut fresh, baseline, evidence)?;
    if !baseline.is_met_by(evidence) {
        return Ok(());
    }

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
    let untested = builds::untested_features(subject.workspace, &task.selection, evidence);
    let failing_builds = builds::find_failing(task, &subject)?;

    let candidate = Candidate {
        repo: parent.tester.repo(),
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
    let lost = builds::regressions(parent, &failing_builds, layout, builds_at_start)?;
    evidence
        .unmet
        .extend(lost.into_iter().chain(judgement.unmet));
    evaluation.remarks = judgement.remarks;
    evaluation.remarks.extend(untested);
    Ok(())
}
