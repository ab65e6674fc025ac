//! Gives a saved attempt its verdict, and keeps it or rolls it back.

use std::time::Instant;

use anyhow::{Context, Result};

use super::commits::Message;
use super::review::{Review, Veto};
use super::session::Session;
use crate::cargo::Workspace;
use crate::evaluate::{Baseline, Evaluation, Evaluator};
use crate::journal::{RunRef, Unjudged};
use crate::model::call::Call;
use crate::model::event::Event;
use crate::model::id::TreeId;
use crate::model::iteration::{Iteration, Verdict, changed_tests};
use crate::model::reason::{self, Reason};
use crate::util::{clock, text};

/// Remembers what the next attempt is compared with.
pub struct Judge<'a> {
    evaluator: Evaluator<'a>,
    baseline: Baseline,
    checkpoint: Evaluation,
    last_veto: Option<Veto>,
}

impl<'a> Judge<'a> {
    pub fn new(evaluator: Evaluator<'a>, baseline: Baseline, checkpoint: Evaluation) -> Judge<'a> {
        Judge {
            evaluator,
            baseline,
            checkpoint,
            last_veto: None,
        }
    }

    pub fn checkpoint(&self) -> &Evaluation {
        &self.checkpoint
    }

    pub fn workspace(&self) -> &Workspace {
        self.evaluator.workspace()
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
        let mut tree = session.repo().tree_of(&attempt.commit)?;

        let evaluation = self.evaluate(session, &tree, attempt.violations)?;
        let verdict = if !evaluation.violations.is_empty() {
            Verdict::RolledBack
        } else if tree == before {
            Verdict::Unchanged
        } else {
            Verdict::Kept
        };
        let judge_seconds = began.elapsed().as_secs_f64();
        let changed_tests = changed_tests(&self.checkpoint.evidence, &evaluation.evidence);
        let flaky = evaluation.flaky_tests();

        if verdict == Verdict::Kept {
            // This tree also has the Cargo.lock that cargo wrote.
            tree = evaluation.evidence.tree.clone();
            session.working_copy_mut().switch(&tree)?;
        }
        let mut call = attempt.call;
        let reasons = self.reasons(session, verdict, &evaluation, &mut call)?;
        if verdict == Verdict::Kept {
            self.checkpoint = evaluation;
        }

        let old_checkpoint = session.state().checkpoint().clone();
        let commit = match verdict {
            Verdict::Unchanged => old_checkpoint.clone(),
            _ => session.commit(
                &tree,
                &self.commit_message(iteration.number, verdict, &reasons, &call),
            )?,
        };
        session.set_ref(RunRef::Attempt(iteration.number), &commit)?;
        if verdict == Verdict::Kept {
            session.check_out(&commit)?;
            self.pin_checkpoint()?;
        } else {
            session.check_out(&old_checkpoint)?;
        }

        let stats = session.repo().diff(&before, &tree).stats()?;
        // We read this again, since a review may have added to it.
        let spent = session
            .state()
            .phase()
            .open_iteration()
            .map_or(iteration.spent, |open| open.spent);
        session.announce(Event::IterationFinished(Box::new(Iteration {
            number: iteration.number,
            verdict,
            commit,
            tree,
            done: reasons.is_empty(),
            reasons: reason::abridged(&reasons),
            score: self.checkpoint.score(),
            changed_tests,
            flaky,
            remarks: self.checkpoint.remarks.clone(),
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
        violations: Vec<Reason>,
    ) -> Result<Evaluation> {
        if !violations.is_empty() {
            return Ok(Evaluation::rejected(violations));
        }
        if *tree == session.checkpoint_tree()? {
            return Ok(Evaluation::default());
        }
        self.evaluator.evaluate(
            &self.baseline,
            session.working_copy_mut(),
            tree,
            &self.checkpoint.evidence,
        )
    }

    /// Why the attempt is rolled back, or else what is left to do. Once the evidence is complete,
    /// that is the exit signal, fixed point or review that is still needed.
    fn reasons(
        &mut self,
        session: &mut Session,
        verdict: Verdict,
        attempt: &Evaluation,
        call: &mut Call,
    ) -> Result<Vec<Reason>> {
        let evaluation = match verdict {
            Verdict::RolledBack => return Ok(attempt.violations.clone()),
            Verdict::Kept => attempt,
            Verdict::Unchanged => &self.checkpoint,
        };
        if !evaluation.remaining.is_empty() {
            return Ok(evaluation.remaining.clone());
        }
        let review = Review {
            session,
            workspace: self.evaluator.workspace(),
            evaluation,
            verdict,
            call,
            last_veto: &mut self.last_veto,
        };
        Ok(Vec::from_iter(review.first_unmet()?))
    }

    fn commit_message(
        &self,
        iteration: usize,
        verdict: Verdict,
        reasons: &[Reason],
        call: &Call,
    ) -> Message {
        let (gist, body) = match (verdict, reasons) {
            (Verdict::RolledBack, [first, ..]) => {
                ("rolled back".into(), text::one_line(&first.message, 400))
            }
            _ => {
                let score = self.checkpoint.score();
                let gist = format!(
                    "{} of {} pass",
                    score.passing,
                    text::count(score.total, "test")
                );
                (gist, text::clip(&call.answer, 800))
            }
        };
        Message::for_iteration(&self.baseline.task().name, iteration, &gist)
            .with_body(&body)
            .with_verdict(verdict)
    }
}
