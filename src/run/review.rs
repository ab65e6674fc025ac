//! The reviewer: a second agent that can veto and never grant.

use anyhow::Result;

use super::{Run, score};
use crate::agent::markers;
use crate::event::{Call, Ending, Event};
use crate::reason::{Kind, Reason};
use crate::task::Agent;
use crate::{process, prompt, stop, text};

impl Run<'_> {
    /// Gives the objections, if there are any. `worker` is marked if the reviewer cannot log in.
    pub(super) fn review(&mut self, reviewer: &Agent, worker: &mut Call) -> Result<Option<Reason>> {
        let (repo, tree) = (self.repo(), self.standing.evidence.tree.clone());
        // Asking until the answer changes would turn any no into a yes.
        if let Some((_, veto)) = self.veto.as_ref().filter(|(vetoed, _)| *vetoed == tree) {
            return Ok(Some(veto.clone()));
        }
        if let Some((_, why)) = stop::spent_budget(self.state(), self.state().invocation.began) {
            return Ok(Some(Reason::new(
                Kind::Reviewer,
                format!("the reviewer was not called: {why}"),
            )));
        }
        let patch = repo.patch(
            &repo.tree_of(&self.state().started.start)?,
            &tree,
            prompt::REVIEW_PATCH_LIMIT,
        )?;
        let score = score(&self.standing);
        let evidence = format!(
            "{} of {} pass, and cargo has shown all of this to hold:",
            score.passing,
            text::count(score.total, "test")
        );
        let prompt = prompt::for_reviewer(&self.judge.task, &patch, &evidence);
        loop {
            let reply = self.consult(reviewer, "reviewer", &prompt)?;
            self.collect()?;
            self.judge.rig.checkout.switch(&tree)?;
            let verdict = markers::review_passed(&reply.answer)
                .filter(|_| reply.call.ending == Ending::Finished);
            self.emit(Event::Reviewed {
                iteration: self.state().iterations.len() + 1,
                passed: verdict == Some(true),
                call: reply.call.clone(),
            })?;
            process::check_interrupt()?;
            let message = match (verdict, reply.call.ending) {
                (Some(true), _) => return Ok(None),
                (Some(false), _) => "the reviewer objects".into(),
                (_, Ending::Finished) => "the reviewer gave no verdict, which is a no".into(),
                (_, Ending::UsageLimit)
                    if !self.is_out_of_time()
                        && self.wait_out(reply.call.error.clone(), reply.until_reset)? =>
                {
                    continue;
                }
                _ => format!("the reviewer failed, which is a no: {}", reply.call.error),
            };
            if reply.call.ending == Ending::LoginFailed {
                (worker.ending, worker.error) = (
                    Ending::LoginFailed,
                    format!("as the reviewer, {}", reply.call.error),
                );
            }
            let veto = Reason::new(Kind::Reviewer, message).output(&reply.answer);
            self.veto = verdict.map(|_| (tree, veto.clone()));
            return Ok(Some(veto));
        }
    }

    fn is_out_of_time(&self) -> bool {
        self.is_asked_to_stop() || stop::spent_budget(self.state(), crate::event::now()).is_some()
    }
}
