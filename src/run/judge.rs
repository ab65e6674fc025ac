//! Gives a saved attempt its verdict, and keeps it or rolls it back.

use std::time::Instant;

use anyhow::{Context, Result};

use super::blocked_items;
use super::commits::{self, Message};
use super::review::Review;
use super::session::Session;
use crate::cargo::Workspace;
use crate::evaluate::{Baseline, Evaluation, Evaluator, Prover};
use crate::journal::{RunRef, Unjudged};
use crate::model::agent::AgentRole;
use crate::model::call::Call;
use crate::model::change::Change;
use crate::model::event::Event;
use crate::model::finding;
use crate::model::id::{CommitId, TreeId};
use crate::model::iteration::{Iteration, Verdict, changed_tests};
use crate::model::reason::{self, Reason};
use crate::model::verdict;
use crate::util::{clock, text};
use crate::worktree::notices;

/// Remembers what the next attempt is compared with.
pub struct Judge<'a> {
    evaluator: Evaluator<'a>,
    prover: Prover<'a>,
    baseline: Baseline,
    checkpoint: Evaluation,
    /// Whether the checkpoint is known to meet every condition. Only a metric without a target
    /// keeps a run going then.
    pub all_holds: bool,
}

impl<'a> Judge<'a> {
    pub fn new(evaluator: Evaluator<'a>, baseline: Baseline, checkpoint: Evaluation) -> Judge<'a> {
        Judge {
            prover: evaluator.prover(),
            evaluator,
            baseline,
            checkpoint,
            all_holds: false,
        }
    }

    pub fn checkpoint(&self) -> &Evaluation {
        &self.checkpoint
    }

    pub fn baseline(&self) -> &Baseline {
        &self.baseline
    }

    pub fn workspace(&self) -> &Workspace {
        self.evaluator.workspace()
    }

    /// Makes the proof ready for as long as `call` takes.
    pub fn prepare_during<T>(
        &mut self,
        session: &Session,
        call: impl FnOnce(&Workspace) -> T,
    ) -> T {
        let workspace = self.evaluator.workspace();
        self.prover
            .prepare_during(session.working_copy(), &self.baseline, || call(workspace))
    }

    /// To be called while the last build is the checkpoint's.
    pub fn pin_checkpoint(&mut self) -> Result<()> {
        self.evaluator.pin_checkpoint()
    }

    pub fn unpin_checkpoint(&mut self) -> Result<()> {
        self.evaluator.unpin_checkpoint()
    }

    /// Takes the run from `Phase::Judging` to the next phase. If this is interrupted, the attempt
    /// stays unjudged.
    pub fn judge_attempt(&mut self, session: &mut Session) -> Result<()> {
        let began = Instant::now();
        let unjudged = session.state().phase().unjudged().cloned();
        let Unjudged {
            iteration, attempt, ..
        } = unjudged.context("no attempt was saved")?;
        let before = session.checkpoint_tree()?;
        let attempted = session.repo().tree_of(&attempt.commit)?;

        let request = attempt.call.request.as_deref();
        self.baseline
            .set_grants(session.state().findings().grants(request));
        let mut outside_diff = Evaluation::rejected(attempt.violations);
        let changed_settings = session
            .settings(AgentRole::Worker)
            .findings([&before, &attempted])?;
        if changed_settings.is_empty() {
            session.settings(AgentRole::Worker).forget()?;
        }
        outside_diff.add_findings(&self.baseline, changed_settings);
        let evaluation = self.evaluate(session, &attempted, outside_diff)?;
        let judge_seconds = began.elapsed().as_secs_f64();
        let changed_tests = changed_tests(&self.checkpoint.evidence, &evaluation.evidence);
        let flaky = evaluation.flaky_tests();
        let reading = evaluation.evidence.metric.clone();
        let measurement = reading.as_ref().map(|reading| reading.measurement);
        let quick_verdict_was_wrong =
            evaluation.quick_verdict_was_wrong() || self.checkpoint.quick_verdict_was_wrong();

        let mut call = attempt.call;
        let number = iteration.number;
        let mut refused_findings = None;
        let (verdict, tree, reasons) = if !evaluation.violations.is_empty() {
            refused_findings = Some(finding::abridged(evaluation.findings));
            (Verdict::RolledBack, attempted, evaluation.violations)
        } else if attempted == before {
            self.checkpoint.findings.extend(evaluation.findings);
            let reasons = self.review(session, Verdict::Unchanged, &mut call)?;
            (Verdict::Unchanged, attempted, reasons)
        } else {
            // This tree also has the Cargo.lock that cargo wrote.
            let tree = evaluation.evidence.tree.clone();
            session.working_copy_mut().switch(&tree)?;
            let reasons = self.adopt(session, evaluation, &mut call)?;
            (Verdict::Kept, tree, reasons)
        };

        if verdict != Verdict::RolledBack {
            self.all_holds = reasons.is_empty();
        }

        let stats = session.repo().diff(&before, &tree).stats()?;
        let old_checkpoint = session.state().checkpoint().clone();
        let commit = if verdict == Verdict::Unchanged {
            old_checkpoint.clone()
        } else {
            let work = commits::Work {
                call: &call,
                files: &stats,
                changed_tests: &changed_tests,
                refusal: reasons.first().filter(|_| verdict == Verdict::RolledBack),
            };
            let message = Message::for_work(&session.task().name, number, &work);
            session.commit(
                &tree,
                &message.with_verdict(verdict).with_metric(measurement),
            )?
        };
        session.set_ref(RunRef::Attempt(number), &commit)?;
        if verdict == Verdict::Kept {
            session.working_copy_mut().accept_ignore_rules();
            session.check_out(&commit)?;
            self.pin_checkpoint()?;
        } else {
            name_new_files(session, &tree, &commit)?;
            session.check_out(&old_checkpoint)?;
        }
        if verdict == Verdict::RolledBack {
            session
                .settings(AgentRole::Worker)
                .restore(session.progress())?;
        }

        let set_aside = match &call.blocked {
            Some(why) => blocked_items::item_meant(session, &self.checkpoint.evidence.tree, why)?,
            None => None,
        };
        // We read this again, since a review may have added to it.
        let spent = session
            .state()
            .phase()
            .open_iteration()
            .map_or(iteration.spent, |open| open.spent);
        session.announce(Event::IterationFinished(Box::new(Iteration {
            number,
            verdict,
            commit,
            tree,
            done: reasons.is_empty() && !session.task().is_open_ended(),
            reasons: reason::abridged(&reasons),
            findings: refused_findings.unwrap_or_else(|| self.checkpoint.findings.clone()),
            score: self.checkpoint.score(),
            measurement,
            has_gained: verdict == Verdict::Kept && reading.is_some_and(|it| it.has_gained),
            set_aside,
            changed_tests,
            flaky,
            remarks: self.checkpoint.remarks.clone(),
            quick_verdict_was_wrong,
            lines_added: stats.iter().map(|stat| stat.added).sum(),
            lines_removed: stats.iter().map(|stat| stat.removed).sum(),
            agent: iteration.agent,
            call,
            seconds: clock::seconds_since(iteration.began),
            judge_seconds,
            usage: spent.usage(),
        })))
    }

    /// Builds nothing if the call has broken a rule already, or has changed nothing.
    fn evaluate(
        &mut self,
        session: &mut Session,
        tree: &TreeId,
        outside_diff: Evaluation,
    ) -> Result<Evaluation> {
        if !outside_diff.violations.is_empty() {
            return Ok(outside_diff);
        }
        if *tree == session.checkpoint_tree()? {
            if self.checkpoint.awaits_proof() {
                let copy = session.working_copy();
                self.prover
                    .prove(copy, &self.baseline, &mut self.checkpoint, None)?;
            }
            return Ok(outside_diff);
        }

        let has_objection = session.state().objection().is_some();
        let checkpoint = &self.checkpoint.evidence;
        let copy = session.working_copy_mut();
        let mut evaluation = self
            .evaluator
            .evaluate(&self.baseline, copy, tree, checkpoint)?;
        // The rewrite may have been a person's save, which is no fault of the attempt. It has been
        // undone, so a second verdict will tell.
        let rewritten = verdict::newly_rewritten(self.baseline.results(), &evaluation.evidence);
        if !evaluation.violations.is_empty() && !rewritten.is_empty() {
            evaluation = self
                .evaluator
                .evaluate(&self.baseline, copy, tree, checkpoint)?;
        }
        evaluation.add_findings(&self.baseline, outside_diff.findings);
        if evaluation.violations.is_empty() {
            self.prover.confirm_findings(
                copy,
                &self.baseline,
                &mut evaluation,
                Some(checkpoint),
            )?;
        }
        if evaluation.violations.is_empty() {
            self.prover.measure_attempt(
                copy,
                &self.baseline,
                &mut evaluation,
                &self.checkpoint,
                has_objection,
            )?;
        }
        let is_in_doubt =
            session.state().distrusts_quick_verdict() && evaluation.violations.is_empty();
        if evaluation.awaits_proof() || is_in_doubt {
            let copy = session.working_copy();
            self.prover
                .prove(copy, &self.baseline, &mut evaluation, Some(checkpoint))?;
        }
        Ok(evaluation)
    }

    /// Makes a kept attempt the checkpoint, and returns what is left to do.
    fn adopt(
        &mut self,
        session: &mut Session,
        attempt: Evaluation,
        call: &mut Call,
    ) -> Result<Vec<Reason>> {
        let previous = std::mem::replace(&mut self.checkpoint, attempt);
        let reasons = self.review(session, Verdict::Kept, call);
        // An interrupt during the review leaves the attempt unjudged.
        if reasons.is_err() {
            self.checkpoint = previous;
        }
        reasons
    }

    /// What is left to do on the checkpoint. Once its evidence is complete, that is the exit
    /// signal, fixed point or review that is still needed, and this may call the reviewer.
    fn review(
        &self,
        session: &mut Session,
        verdict: Verdict,
        call: &mut Call,
    ) -> Result<Vec<Reason>> {
        if !self.checkpoint.remaining.is_empty() {
            return Ok(self.checkpoint.remaining.clone());
        }
        let review = Review {
            session,
            workspace: self.evaluator.workspace(),
            evaluation: &self.checkpoint,
            verdict,
            call,
        };
        Ok(Vec::from_iter(review.first_unmet()?))
    }
}

/// A person may have made a file during the call, and would not look for it in an attempt.
fn name_new_files(session: &Session, rolled_back: &TreeId, saved_as: &CommitId) -> Result<()> {
    let checkpoint = session.checkpoint_tree()?;
    let mut changes = session.repo().diff(&checkpoint, rolled_back).changes()?;
    changes.retain(Change::is_addition);
    if changes.is_empty() {
        return Ok(());
    }
    let message = format!(
        "the rollback takes the new {} away; `git restore -s {} FILE` brings a file back",
        text::listing(changes.iter().map(|change| &change.path)),
        saved_as.short()
    );
    notices::add(session.repo(), message)
}
