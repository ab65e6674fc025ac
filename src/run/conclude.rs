//! Gives the saved attempt its verdict, and keeps it or rolls it back.

use std::time::Instant;

use anyhow::{Context, Result};

use super::{Run, commit_message, flaky, score};
use crate::agent::markers;
use crate::change::{Files, Id};
use crate::event::{self, Call, Ending, Event, Iteration, TestChange};
use crate::evidence::{Evidence, TargetState};
use crate::judge::Assessment;
use crate::reason::{self, Kind, Reason};
use crate::verdict::Verdict;
use crate::{checklist, paths, text};

impl Run<'_> {
    /// The checkout holds the attempt.
    pub(super) fn conclude(&mut self) -> Result<()> {
        let (repo, began) = (self.repo(), Instant::now());
        let pending = self
            .state()
            .pending
            .clone()
            .context("no iteration is under way")?;
        let mut attempt = pending.attempt.context("no attempt was saved")?;
        let parent = self.state().checkpoint.clone();
        let (before, mut tree) = (repo.tree_of(&parent)?, repo.tree_of(&attempt.commit)?);

        let mut assessment = match tree == before || !attempt.violations.is_empty() {
            true => Assessment {
                violations: attempt.violations,
                ..Assessment::default()
            },
            false => self.judge.assess(&self.standing.evidence)?,
        };
        let verdict = match (assessment.violations.is_empty(), tree == before) {
            (false, _) => Verdict::RolledBack,
            (true, true) => Verdict::Unchanged,
            (true, false) => Verdict::Kept,
        };
        let judge_seconds = began.elapsed().as_secs_f64();
        let (changed_tests, flaky) = (
            changed_tests(&self.standing.evidence, &assessment.evidence),
            flaky(&assessment),
        );
        let mut reasons = std::mem::take(&mut assessment.violations);
        if verdict == Verdict::Kept {
            tree = assessment.evidence.tree.clone();
            self.judge.rig.checkout.switch(&tree)?;
            std::mem::swap(&mut self.standing, &mut assessment);
        }
        if verdict != Verdict::RolledBack {
            let left = self.still_missing(verdict, &mut attempt.call);
            // An interrupted review leaves the iteration unjudged.
            if left.is_err() && verdict == Verdict::Kept {
                self.standing = assessment;
            }
            reasons = left?;
        }

        let commit = if verdict == Verdict::Unchanged {
            parent.clone()
        } else {
            self.commit_attempt(&tree, verdict, &reasons, &attempt.call)?
        };
        repo.set_reference(
            &self
                .journal
                .address
                .reference(&format!("attempts/{}", pending.iteration)),
            &commit,
        )?;
        self.settle(if verdict == Verdict::Kept {
            &commit
        } else {
            &parent
        })?;
        if verdict == Verdict::Kept {
            self.pin()?;
        }
        let stats = repo.stats(&before, &tree)?;
        self.emit(Event::IterationFinished(Box::new(Iteration {
            iteration: pending.iteration,
            verdict,
            commit,
            tree,
            done: reasons.is_empty(),
            reasons: reason::bounded(&reasons),
            score: score(&self.standing),
            changed_tests,
            flaky,
            remarks: self.standing.remarks.clone(),
            added: stats.iter().map(|stat| stat.added).sum(),
            removed: stats.iter().map(|stat| stat.removed).sum(),
            agent: pending.agent,
            call: attempt.call,
            seconds: event::now().saturating_sub(pending.began) as f64 / 1000.0,
            judge_seconds,
            usage: self
                .state()
                .pending
                .as_ref()
                .map(|pending| pending.spent.usage())
                .unwrap_or_default(),
        })))
    }

    /// What the evidence lacks, or once that is complete, whose word is missing.
    fn still_missing(&mut self, verdict: Verdict, call: &mut Call) -> Result<Vec<Reason>> {
        let (goal, manifest) = (
            &self.judge.task.conditions,
            paths::join(&self.judge.task.folder, "Cargo.toml"),
        );
        let mut missing = self.standing.remaining.clone();
        if missing.is_empty()
            && goal.require_signal
            && !call.signalled
            && !self.checklist_signals()?
        {
            missing.push(
                Reason::new(
                    Kind::Signal,
                    "the gates pass, and the agent has not said `EXIT_SIGNAL: true` on a line of its own",
                )
                .at(&manifest),
            );
        }
        if missing.is_empty()
            && goal.fixed_point
            && !(verdict == Verdict::Unchanged
                && call.ending == Ending::Finished
                && call.denials.is_empty()
                && call.blocked.is_none())
        {
            missing.push(
                Reason::new(
                    Kind::FixedPoint,
                    "the gates pass, and no whole pass has yet left everything as it was",
                )
                .at(&manifest),
            );
        }
        if let Some(reviewer) = goal.reviewer.clone().filter(|_| missing.is_empty()) {
            missing.extend(self.review(&reviewer, call)?.map(|veto| veto.at(&manifest)));
        }
        Ok(missing)
    }

    fn checklist_signals(&self) -> Result<bool> {
        let repo = self.repo();
        let files = repo.files(&self.standing.evidence.tree)?;
        let markdown = self
            .judge
            .task
            .conditions
            .checklist
            .as_ref()
            .and_then(|path| files.text(path))
            .unwrap_or_default();
        let is_ticked = checklist::entries(&markdown)
            .iter()
            .any(|entry| entry.ticked && entry.text == checklist::COMPLETE);
        Ok(is_ticked || !markdown.contains("```") && markers::signals_exit(&markdown))
    }

    fn commit_attempt(
        &self,
        tree: &Id,
        verdict: Verdict,
        reasons: &[Reason],
        call: &Call,
    ) -> Result<Id> {
        let (state, score) = (self.state(), score(&self.standing));
        let iteration = state.iterations.len() + 1;
        let (gist, body) = match reasons.first().filter(|_| verdict == Verdict::RolledBack) {
            Some(first) => ("rolled back".into(), text::one_line(&first.message, 400)),
            None => (
                format!(
                    "{} of {} pass",
                    score.passing,
                    text::count(score.total, "test")
                ),
                text::clip(&call.answer, 800),
            ),
        };
        let trailers = [
            ("Iteration", iteration.to_string()),
            ("Verdict", verdict.name().into()),
        ];
        self.repo().commit(
            tree,
            &[&state.checkpoint],
            &commit_message(
                state.name(),
                &format!("iteration {iteration}, {gist}"),
                &body,
                &trailers,
            ),
        )
    }

    /// Makes this commit the checkout, and remembers what that leaves behind.
    pub(super) fn settle(&mut self, commit: &Id) -> Result<()> {
        let (repo, rig) = (self.repo(), &mut self.judge.rig);
        let tree = repo.tree_of(commit)?;
        let exposes = repo
            .changes(rig.checkout.tree(), &tree)?
            .iter()
            .any(|change| paths::file_name(&change.path) == ".gitignore");
        rig.untracked
            .iter_mut()
            .try_for_each(|untracked| untracked.note_leftovers(&rig.checkout, exposes))?;
        rig.checkout.switch(&tree)?;
        self.attach(commit)
    }

    pub(super) fn pin(&mut self) -> Result<()> {
        self.judge.rig.suite.pin(&self.judge.rig.workspace)
    }
}

fn changed_tests(before: &Evidence, after: &Evidence) -> Vec<TestChange> {
    const MOST: usize = 500;
    let gone = before.tests.keys().filter(|id| {
        !after.tests.contains_key(id) && after.targets.get(&id.target) == Some(&TargetState::Built)
    });
    let status = |evidence: &Evidence, id| evidence.tests.get(id).map(|result| result.status);
    let changed = after
        .tests
        .keys()
        .chain(gone)
        .filter(|id| status(before, id) != status(after, id));
    changed
        .take(MOST)
        .map(|id| TestChange {
            test: id.to_string(),
            before: status(before, id),
            after: status(after, id),
        })
        .collect()
}
