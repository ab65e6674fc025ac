//! An invocation of a run: what it has open, how it begins, and how it ends.

use anyhow::Result;

use super::opening;
use super::session::Session;
use crate::evaluate::{Evaluation, Judge};
use crate::model::event::{Event, Outcome, RunStart, Setup, Stop};
use crate::model::reason::{self, Kind, Reason};
use crate::model::task::Task;
use crate::process::Sandbox;
use crate::util::error::Interrupted;
use crate::util::files;

/// This stands in for a request, where the present terms deny something in the checkpoint.
const KEPT_EARLIER: &str = "it was kept before the terms or the files were changed";

pub struct Driver<'a> {
    pub session: Session<'a>,
    pub judge: Judge<'a>,
    pub checkpoint: Evaluation,
    /// Whether the checkpoint is known to meet every condition. Only a metric without a target
    /// keeps a run going then.
    pub all_holds: bool,
}

impl Driver<'_> {
    /// Finds out where the checkpoint stands under these terms, and announces that the run goes on.
    ///
    /// That work has been kept already. So what the terms deny in it becomes a question for a person,
    /// and what they forbid is left for the agent to undo.
    pub fn survey_checkpoint(&mut self, task: &Task, goes_on: bool) -> Result<()> {
        let (state, judge) = (self.session.state(), &mut self.judge);
        judge.set_grants(state.findings.grants(Some(KEPT_EARLIER)));
        let mut survey = opening::survey(judge, &self.session.checkpoint_tree()?)?;
        survey.evidence.unmet.append(&mut survey.violations);
        if state.has_new_edits || !state.task().means_same_by_done(task) {
            judge.count_persons_tests(&survey.evidence);
        }
        judge.reassess(&mut survey);
        // What a waiting attempt wrote outside git has to go if that is rolled back.
        match state.phase.unjudged() {
            Some(_) => judge.pin_checkpoint()?,
            None => judge.keep(&state.checkpoint)?,
        }

        let start = RunStart {
            resumed: true,
            goes_on,
            included: Vec::new(),
            left_out: judge
                .checkout()
                .project()
                .left_out
                .iter()
                .cloned()
                .collect(),
            score: survey.score(),
            findings: survey.findings.clone(),
            setup: Setup {
                task: task.clone(),
                layout: judge.baseline().inventory().layout.clone(),
                start_results: judge.baseline().results().clone(),
                ..state.setup().clone()
            },
            ..state.start.clone()
        };
        self.checkpoint = survey;
        self.session.announce(Event::RunStarted(Box::new(start)))
    }

    /// Does the work of one invocation, and ends that with its summary.
    pub fn invoke(mut self, work: impl FnOnce(&mut Self) -> Result<Stop>) -> Result<Outcome> {
        files::remove(&self.session.folder().stop_request())?;
        let stop = match work(&mut self) {
            Err(error) if error.is::<Interrupted>() => {
                Stop::new(Outcome::Interrupted, "the work so far is saved")
            }
            result => result?,
        };

        let state = self.session.state();
        let is_finished = stop.outcome == Outcome::Complete;
        let mut summary = state.summarize(stop);
        summary.flaky.extend(self.checkpoint.flaky_tests());
        summary.flaky.sort();
        summary.flaky.dedup();
        if state
            .last_current_iteration()
            .is_none_or(|it| it.remarks.is_empty())
        {
            summary.remarks.splice(..0, self.checkpoint.remarks.clone());
        }
        let sandbox = self.judge.workspace().sandbox();
        summary.remarks.extend(sandbox.and_then(Sandbox::refusal));
        if !is_finished {
            summary.reasons = reason::abridged(&self.left_to_do());
        }

        let latest = self.session.repo.tree_of(state.latest_commit())?;
        self.judge.leave(&latest)?;
        if !self.session.move_branch()? {
            summary.remarks.push(format!(
                "`{}` was not moved, since you were at work on it; the next `task` or `merge` joins your commits and the run's",
                self.session.state().branch()
            ));
        }
        let outcome = summary.outcome;
        self.session.finish(summary)?;
        Ok(outcome)
    }

    /// What the checkpoint's evidence lacks, and any exit signal, fixed point or review still needed.
    pub fn left_to_do(&self) -> Vec<Reason> {
        let state = self.session.state();
        let mut left = self.checkpoint.remaining.clone();
        if let Some(last) = state.last_current_iteration() {
            let own_word = last
                .reasons
                .iter()
                .filter(|reason| matches!(reason.kind, Kind::Signal | Kind::FixedPoint));
            left.extend(own_word.cloned());
        }
        left.extend(state.objection().cloned());
        left
    }
}
