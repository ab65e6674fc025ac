//! The loop, and the life of a run around it: start, resume, recover, merge, abort.
//!
//! Every step is in the journal before or right after it touches the checkout, in an order from
//! which `recover` can always go on.

mod abort;
mod call;
mod conclude;
mod merge;
mod open;
mod pipeline;
mod recover;
mod review;

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;

pub use abort::abort;
pub use merge::{MergeOptions, merge};
pub use open::{preview, rules_base};
pub use pipeline::{Handover, in_place, in_worktree};
pub use recover::reopen;

use crate::error::Interrupted;
use crate::event::{self, Ending, Event, Finished, Outcome, Score};
use crate::git::{Head, Repo};
use crate::journal::Journal;
use crate::judge::{Assessment, Judge};
use crate::progress::Progress;
use crate::state::State;
use crate::stop::{self, Next};
use crate::task::Agent;
use crate::{files, process, reason};

struct Run<'a> {
    journal: Journal,
    judge: Judge<'a>,
    /// What is known of the checkpoint.
    standing: Assessment,
    roster: Vec<Agent>,
    /// The reviewer's last no, and the tree that it was about.
    veto: Option<(crate::change::Id, reason::Reason)>,
    progress: &'a dyn Progress,
}

fn score(standing: &Assessment) -> Score {
    let evidence = &standing.evidence;
    Score {
        passing: evidence.passing(),
        total: evidence.active(),
        open: standing.remaining.iter().map(|reason| reason.weight).sum(),
    }
}

fn flaky(standing: &Assessment) -> Vec<String> {
    standing.evidence.flaky().map(ToString::to_string).collect()
}

/// The closing word on a run as its journal has it.
fn finished(state: &State, outcome: Outcome, message: String) -> Finished {
    Finished {
        outcome,
        iterations: state.iterations.len(),
        usage: state.spent.usage(),
        message,
        reasons: Vec::new(),
        branch: Some(state.started.branch.clone()).filter(|branch| !branch.is_empty()),
        score: state.score(),
        flaky: state.flaky(),
        remarks: state
            .last_word()
            .map(|last| last.remarks.clone())
            .unwrap_or_default(),
        permits: if outcome == Outcome::Complete {
            Vec::new()
        } else {
            state.permits()
        },
        seconds: if state.began == 0 {
            0.0
        } else {
            event::now().saturating_sub(state.invocation.began) as f64 / 1000.0
        },
    }
}

impl Run<'_> {
    fn state(&self) -> &State {
        &self.journal.state
    }

    fn repo(&self) -> Rc<Repo> {
        self.judge.rig.repo()
    }

    fn emit(&mut self, event: Event) -> Result<()> {
        self.progress.event(&self.journal.append(event)?);
        Ok(())
    }

    /// Puts HEAD, the run's branch and the index at this commit.
    fn attach(&mut self, commit: &crate::change::Id) -> Result<()> {
        let repo = self.repo();
        repo.set_head(&Head {
            branch: Some(self.state().started.branch.clone()),
            commit: commit.clone(),
        })?;
        self.judge.rig.checkout.sync_index(&repo.tree_of(commit)?)
    }

    fn drive(mut self) -> Result<Outcome> {
        files::remove(&self.journal.address.stop_request())?;
        let (outcome, message) = match self.iterate() {
            Err(error) if error.is::<Interrupted>() => {
                (Outcome::Interrupted, "the work so far is saved".into())
            }
            ended => ended?,
        };
        self.finish(outcome, message)
    }

    fn iterate(&mut self) -> Result<(Outcome, String)> {
        let start_tree = self.repo().tree_of(&self.state().started.start)?;
        let mut limit = None;
        loop {
            match stop::next(self.state(), &start_tree, event::now()) {
                Next::Stop(outcome, message) => return Ok((outcome, message)),
                _ if self.is_asked_to_stop() => {
                    return Ok((
                        Outcome::Interrupted,
                        "`cargo ralph stop` asked for it".into(),
                    ));
                }
                Next::Escalate => {
                    let agent = self.roster[self.state().invocation.escalations + 1].to_string();
                    self.emit(Event::Escalated { agent })?;
                }
                Next::Iterate => {}
            }
            if let Some((message, until_reset)) = limit.take() {
                if !self.wait_out(message, until_reset)? {
                    return Ok((
                        Outcome::AgentFailed,
                        "the agent's usage limit did not lift within `max-wait`".into(),
                    ));
                }
                continue;
            }
            process::check_interrupt()?;
            let reply = self.call_agent()?;
            process::check_interrupt()?;
            if self.state().pending.is_some() {
                self.conclude()?;
            } else if reply.call.ending == Ending::LoginFailed {
                return Ok((Outcome::AgentFailed, stop::login_failure(&reply.call)));
            }
            limit = (reply.call.ending == Ending::UsageLimit)
                .then_some((reply.call.error, reply.until_reset));
        }
    }

    fn is_asked_to_stop(&self) -> bool {
        self.journal.address.stop_request().exists()
    }

    /// Waits for a usage limit to lift. False if no more waiting is allowed.
    fn wait_out(&mut self, message: String, until_reset: Option<Duration>) -> Result<bool> {
        let Some(length) = stop::wait(self.state(), until_reset) else {
            return Ok(false);
        };
        let length = length.min(stop::time_left(self.state(), event::now()).unwrap_or(length));
        self.emit(Event::Waiting {
            seconds: length.as_secs().max(1),
            message,
        })?;
        self.progress.step("Waiting", "for the usage limit to lift");
        self.progress.countdown(length);
        let began = Instant::now();
        while began.elapsed() < length && !self.is_asked_to_stop() {
            process::check_interrupt()?;
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(true)
    }

    /// Leaves the checkout to its owner.
    fn release(&mut self) -> Result<()> {
        let rig = &mut self.judge.rig;
        rig.suite.unpin(&rig.workspace)?;
        let Some(untracked) = &mut rig.untracked else {
            return Ok(());
        };
        untracked.note_leftovers(&rig.checkout, false)?;
        untracked.release(&rig.checkout.repo)
    }

    fn finish(mut self, outcome: Outcome, message: String) -> Result<Outcome> {
        self.release()?;
        let mut closing = finished(self.state(), outcome, message);
        closing.flaky = closing
            .flaky
            .into_iter()
            .chain(flaky(&self.standing))
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect();
        if outcome != Outcome::Complete {
            closing.reasons = reason::bounded(&self.left());
        }
        let record = self.journal.append(Event::RunFinished(Box::new(closing)))?;
        self.journal.publish(&self.repo())?;
        self.progress.event(&record);
        Ok(outcome)
    }

    /// What is left to do, with whatever the last iteration still lacked in words.
    fn left(&self) -> Vec<reason::Reason> {
        let last = self
            .state()
            .last_word()
            .into_iter()
            .flat_map(|last| &last.reasons);
        let words = last.filter(|reason| {
            matches!(reason.kind, reason::Kind::Signal | reason::Kind::FixedPoint)
        });
        let vetoes = self
            .state()
            .iterations
            .iter()
            .rev()
            .flat_map(|iteration| &iteration.reasons)
            .filter(|reason| reason.kind == reason::Kind::Reviewer);
        self.standing
            .remaining
            .iter()
            .chain(words)
            .chain(vetoes.take(1))
            .cloned()
            .collect()
    }
}

/// A commit message whose trailers no text from a user or an agent can forge.
fn commit_message(task: &str, subject: &str, body: &str, trailers: &[(&str, String)]) -> String {
    let quoted: String = body
        .lines()
        .map(|line| format!("> {line}").trim_end().to_owned() + "\n")
        .collect();
    let trailers: String = trailers
        .iter()
        .map(|(key, value)| format!("Ralph-{key}: {value}\n"))
        .collect();
    let gap = if quoted.is_empty() { "" } else { "\n" };
    format!("{task}: {subject}\n\n{quoted}{gap}Ralph-Task: {task}\n{trailers}")
}
