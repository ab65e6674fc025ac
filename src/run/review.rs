//! Asks for the agents' word on an attempt whose evidence is complete. The reviewer can veto done,
//! and can never grant it.

use anyhow::Result;

use super::commits::Message;
use super::session::Session;
use super::usage_limit::{self, Wait};
use super::{call, reviewers_tests};
use crate::agent::{Reply, prompt};
use crate::checks::conditions::{self, Word};
use crate::evaluate::{Attack, Evaluation, Judge};
use crate::journal::RunRef;
use crate::model::agent::{Agent, AgentRole};
use crate::model::breakers::budgets;
use crate::model::call::{Call, Ending};
use crate::model::event::Event;
use crate::model::id::{CommitId, TreeId};
use crate::model::iteration::Verdict;
use crate::model::markers;
use crate::model::reason::{Kind, Reason};
use crate::model::review::ReviewedTest;
use crate::process;
use crate::util::{clock, text};

const OBJECTS: &str = "the reviewer objects";

pub struct Review<'a, 'p> {
    pub session: &'a mut Session<'p>,
    pub judge: &'a mut Judge<'p>,
    /// Of the tree that the checkout holds.
    pub evaluation: &'a Evaluation,
    pub verdict: Verdict,
    /// The worker's call. If the reviewer cannot log in, that is noted here, to stop the run.
    pub call: &'a mut Call,
}

impl Review<'_, '_> {
    /// The exit signal, fixed point or review that is still needed, if any.
    pub fn first_unmet(mut self) -> Result<Option<Reason>> {
        let history = &self.session.state().history;
        if !self.verdict.answers_hints(self.call.ending)
            && !self.session.folder().open_hints(history).is_empty()
        {
            let message = "the gates pass, and the call failed before it did anything about a hint";
            return Ok(Some(Reason::new(Kind::Signal, message)));
        }
        let task = self.session.task().clone();
        let word = Word {
            call: self.call,
            verdict: self.verdict,
            checklist: self.session.checklist(self.tree())?,
        };
        // In any task, the agent may say that it has not finished.
        let is_unfinished = self.call.leaves_work();
        let mut unmet = if is_unfinished.unwrap_or_else(|| history.is_unfinished_by_agents_word()) {
            Some(conditions::unfinished(self.call))
        } else {
            conditions::check_agents_word(&task, &word)
        };
        if unmet.is_none()
            && let Some(reviewer) = &task.conditions.reviewer
        {
            unmet = self.ask_reviewer(reviewer)?;
        }
        Ok(unmet.map(|it| it.with_path(&task.manifest())))
    }

    fn tree(&self) -> &TreeId {
        &self.evaluation.evidence.tree
    }

    fn prompt(&self) -> Result<String> {
        let (repo, start) = (&self.session.repo, &self.session.state().start.start);
        let patch = repo
            .diff(start, self.tree())
            .patch(prompt::LONGEST_REVIEWED_PATCH)?;
        let score = self.evaluation.score();
        let test_results = format!(
            "{} of {} pass, and cargo has shown all of this to hold:",
            score.passing,
            text::count(score.total, "test")
        );
        Ok(prompt::for_reviewer(
            self.session.task(),
            start,
            &self.session.state().reviewed_tests,
            &patch,
            &test_results,
            &self.evaluation.findings,
        ))
    }

    /// Of what the reviewer edits, only its tests count.
    fn call_once(&mut self, reviewer: &Agent, prompt: &str) -> Result<(Reply, Attack)> {
        let reply = call::ask(
            self.session,
            self.judge,
            reviewer,
            AgentRole::Reviewer,
            prompt,
        )?;
        let attack = self.run_its_tests();
        let iteration = self.session.state().history.next_number();
        // The call is paid for, however the tests have ended.
        let (tests, failing) = match &attack {
            Ok(Attack { tests, failing, .. }) => (
                tests.clone(),
                failing.as_ref().map(|it| self.save(it)).transpose()?,
            ),
            Err(_) => Default::default(),
        };
        self.session.announce(Event::Reviewed {
            iteration,
            passed: verdict_of(&reply) == Some(true) && attack.is_ok() && failing.is_none(),
            call: reply.call.clone(),
            tests,
            failing,
        })?;
        process::check_interrupt()?;
        Ok((reply, attack?))
    }

    fn run_its_tests(&mut self) -> Result<Attack> {
        let left = call::with_bounds(self.session.task(), &self.session.leaks, |bounds| {
            self.judge.checkout().look(bounds)
        })?;
        self.judge.checkout().discard_changes()?;
        process::check_interrupt()?;
        self.judge.run_reviewers_tests(self.evaluation, &left.tree)
    }

    fn save(&mut self, with_tests: &TreeId) -> Result<CommitId> {
        let (repo, state) = (&self.session.repo, self.session.state());
        let message = Message::new(state.name(), reviewers_tests::SUBJECT).to_string();
        let reviewed = self.session.commit(
            self.tree(),
            &Message::new(state.name(), "what was reviewed"),
        )?;
        let commit = repo.write_commit(with_tests, &[&reviewed], &message)?;
        self.session
            .set_ref(RunRef::Review(state.history.next_number()), &commit)?;
        Ok(commit)
    }

    fn may_wait(&self) -> bool {
        let invocation = self.session.state().history.invocation();
        !self.session.is_asked_to_stop()
            && budgets::exhausted(&self.session.task().limits, invocation, clock::now()).is_none()
    }

    /// Returns the reviewer's objections, if it has any.
    fn ask_reviewer(&mut self, reviewer: &Agent) -> Result<Option<Reason>> {
        // Asking about the same tree until the answer changes would turn any no into a yes.
        if let Some(objections) = self.session.state().veto_of(self.tree()) {
            return Ok(Some(
                Reason::new(Kind::Reviewer, OBJECTS).with_output(objections),
            ));
        }
        let invocation = self.session.state().history.invocation();
        if let Some(stop) = budgets::overspent(&self.session.task().limits, invocation) {
            let message = format!("the reviewer was not called: {}", stop.message);
            return Ok(Some(Reason::new(Kind::Reviewer, message)));
        }

        let prompt = self.prompt()?;
        let (mut reply, mut attack) = self.call_once(reviewer, &prompt)?;
        while reply.call.ending == Ending::UsageLimit
            && attack.failing.is_none()
            && self.may_wait()
            && usage_limit::wait(self.session, &reply)? == Wait::Over
        {
            (reply, attack) = self.call_once(reviewer, &prompt)?;
        }

        let failing = Vec::from_iter(
            attack
                .tests
                .iter()
                .filter(|it| it.fails())
                .map(ReviewedTest::name),
        );
        let message = match verdict_of(&reply) {
            _ if !failing.is_empty() => {
                format!("the reviewer's tests fail: {}", text::listing(failing))
            }
            Some(true) => return Ok(None),
            Some(false) => OBJECTS.into(),
            None if reply.call.ending == Ending::Finished => {
                "the reviewer gave no verdict, which is a no".into()
            }
            None => format!("the reviewer failed, which is a no: {}", reply.call.error),
        };
        if reply.call.ending == Ending::LoginFailed {
            self.call.ending = Ending::LoginFailed;
            self.call.error = format!("as the reviewer, {}", reply.call.error);
        }
        Ok(Some(
            Reason::new(Kind::Reviewer, message).with_output(&reply.answer),
        ))
    }
}

/// Whether the reviewer passed the work, or `None` if it did not say.
fn verdict_of(reply: &Reply) -> Option<bool> {
    if reply.call.ending != Ending::Finished {
        return None;
    }
    markers::review_passed(&reply.answer)
}
