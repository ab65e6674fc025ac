//! Gives a saved attempt its verdict, and keeps it or rolls it back.

use std::time::Instant;

use anyhow::{Context, Result};

use super::blocked_items;
use super::commits::{Message, Work};
use super::driver::Driver;
use super::review::Review;
use crate::evaluate::Evaluation;
use crate::journal::{RunRef, Unjudged};
use crate::model::call::Call;
use crate::model::event::Event;
use crate::model::finding;
use crate::model::id::TreeId;
use crate::model::iteration::{Iteration, Verdict, changed_tests};
use crate::model::reason::{self, Reason};
use crate::util::clock;

/// Takes the run from `Phase::Judging` to `Phase::Ready`. If this is interrupted, the attempt stays
/// unjudged.
pub fn judge_attempt(driver: &mut Driver) -> Result<()> {
    let began = Instant::now();
    let unjudged = driver.session.state().phase.unjudged().cloned();
    let Unjudged { iteration, attempt } = unjudged.context("no attempt was saved")?;
    let (number, mut call) = (iteration.number, attempt.call);
    let before = driver.session.checkpoint_tree()?;
    let mut tree = driver.session.repo.tree_of(&attempt.commit)?;
    let grants = driver
        .session
        .state()
        .findings
        .grants(call.request.as_deref());
    driver.judge.set_grants(grants);

    // Nothing is built if the call has broken a rule already.
    let mut evaluation = Evaluation::rejected(attempt.violations);
    if evaluation.violations.is_empty() {
        evaluation = evaluate(driver, &tree)?;
    }
    let judge_seconds = began.elapsed().as_secs_f64();
    let changed_tests = changed_tests(&driver.checkpoint.evidence, &evaluation.evidence);
    let flaky = evaluation.flaky_tests();
    let reading = evaluation.evidence.metric.clone();
    let measurement = reading.as_ref().map(|reading| reading.measurement);
    let quick_verdict_was_wrong =
        evaluation.quick_verdict_was_wrong() || driver.checkpoint.quick_verdict_was_wrong();

    let (verdict, reasons, findings);
    if !evaluation.violations.is_empty() {
        (verdict, reasons) = (Verdict::RolledBack, evaluation.violations);
        findings = finding::abridged(evaluation.findings);
    } else {
        let kept = (tree != before).then_some(evaluation);
        verdict = if kept.is_some() {
            Verdict::Kept
        } else {
            Verdict::Unchanged
        };
        reasons = left_to_do(driver, kept.as_ref(), verdict, &mut call)?;
        driver.all_holds = reasons.is_empty();
        if let Some(kept) = kept {
            // This tree also has the Cargo.lock that cargo wrote.
            tree = kept.evidence.tree.clone();
            driver.checkpoint = kept;
        }
        findings = driver.checkpoint.findings.clone();
    }

    let Driver {
        session,
        judge,
        checkpoint,
        ..
    } = driver;
    let stats = session.repo.diff(&before, &tree).stats()?;
    let mut commit = session.state().checkpoint.clone();
    if verdict != Verdict::Unchanged {
        let work = Work {
            call: &call,
            files: &stats,
            changed_tests: &changed_tests,
            refusal: reasons.first().filter(|_| verdict == Verdict::RolledBack),
        };
        let mut message = Message::for_work(&session.task().name, number, &work);
        (message.verdict, message.metric) = (Some(verdict), measurement);
        commit = session.commit(&tree, &message)?;
    }
    session.set_ref(RunRef::Attempt(number), &commit)?;
    match verdict {
        Verdict::Kept => judge.keep(&commit)?,
        Verdict::Unchanged => judge.checkout().keep(&commit)?,
        Verdict::RolledBack => judge.checkout().roll_back()?,
    }

    let set_aside = match &call.blocked {
        Some(why) => blocked_items::item_meant(session, &checkpoint.evidence.tree, why)?,
        None => None,
    };
    // We read this again, since a review may have added to it.
    let open = session.state().phase.open_iteration();
    let spent = open.map_or(iteration.spent, |open| open.spent);
    session.announce(Event::IterationFinished(Box::new(Iteration {
        number,
        verdict,
        commit,
        tree,
        done: reasons.is_empty() && !session.task().is_open_ended(),
        reasons: reason::abridged(&reasons),
        findings,
        score: checkpoint.score(),
        measurement,
        has_gained: verdict == Verdict::Kept && reading.is_some_and(|it| it.has_gained),
        set_aside,
        changed_tests,
        flaky,
        remarks: checkpoint.remarks.clone(),
        quick_verdict_was_wrong,
        lines_added: stats.iter().map(|stat| stat.added).sum(),
        lines_removed: stats.iter().map(|stat| stat.removed).sum(),
        agent: iteration.agent,
        call,
        seconds: clock::seconds_since(iteration.began),
        judge_seconds,
        usage: spent.usage(),
    })))?;
    if verdict == Verdict::RolledBack {
        judge.reset()?;
    }
    Ok(())
}

/// The evaluation is empty if the call has changed nothing.
fn evaluate(driver: &mut Driver, tree: &TreeId) -> Result<Evaluation> {
    let Driver {
        session,
        judge,
        checkpoint,
        ..
    } = driver;
    if *tree == session.checkpoint_tree()? {
        if checkpoint.awaits_proof() {
            judge.prove(checkpoint, None)?;
        }
        return Ok(Evaluation::default());
    }
    checkpoint.has_objection = session.state().objection().is_some();
    let mut evaluation = judge.judge(tree, Some(checkpoint))?;
    let is_in_doubt = session.state().distrusts_quick_verdict() && evaluation.violations.is_empty();
    if evaluation.awaits_proof() || is_in_doubt {
        judge.prove(&mut evaluation, Some(checkpoint))?;
    }
    Ok(evaluation)
}

/// What is left to do on the kept attempt, or else on the checkpoint. Once its evidence is complete,
/// that is the exit signal, fixed point or review that is still needed, and this may call the reviewer.
fn left_to_do(
    driver: &mut Driver,
    kept: Option<&Evaluation>,
    verdict: Verdict,
    call: &mut Call,
) -> Result<Vec<Reason>> {
    let evaluation = kept.unwrap_or(&driver.checkpoint);
    if !evaluation.remaining.is_empty() {
        return Ok(evaluation.remaining.clone());
    }
    let review = Review {
        session: &mut driver.session,
        judge: &mut driver.judge,
        evaluation,
        verdict,
        call,
    };
    Ok(Vec::from_iter(review.first_unmet()?))
}
