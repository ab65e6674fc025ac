//! The phases of a run, and the events that lead from one to the next.

use crate::model::call::Spent;
use crate::model::event::{Attempt, Closing, Event, Record, Summary};

use crate::util::clock::Millis;

/// In the first three phases a process is at work, or else it has crashed. Only the run's lock can
/// tell which.
#[derive(Clone, Debug, Default)]
pub enum Phase {
    /// The checkout holds the checkpoint, and the next call may begin.
    #[default]
    Ready,
    /// The agent is at work, so the checkout may hold anything.
    Calling(OpenIteration),
    /// The attempt is committed, and is getting its verdict.
    Judging(Unjudged),

    /// The invocation was interrupted before the attempt got its verdict.
    Interrupted(Unjudged, Box<Summary>),
    /// The invocation has ended between two iterations, complete or not.
    Stopped(Box<Summary>),
    /// The run was merged or aborted. It has no summary if it had crashed before that.
    Closed(Closing, Option<Box<Summary>>),
}

/// An iteration that has begun and has no verdict yet.
#[derive(Clone, Debug, Default)]
pub struct OpenIteration {
    pub number: usize,
    pub agent: String,

    pub began: Millis,
    pub spent: Spent,
}

#[derive(Clone, Debug, Default)]
pub struct Unjudged {
    pub iteration: OpenIteration,
    pub attempt: Attempt,
}

impl Phase {
    /// The phase that the event leads to. An event that does not fit this phase changes nothing.
    pub(super) fn after(self, record: &Record) -> Phase {
        match (self, &record.event) {
            (closed @ Phase::Closed(..), _) => closed,
            (phase, Event::RunClosed { how, .. }) => {
                Phase::Closed(*how, phase.summary().cloned().map(Box::new))
            }

            (
                Phase::Judging(unjudged) | Phase::Interrupted(unjudged, _),
                Event::RunStarted(_) | Event::RunRecovered,
            ) => Phase::Judging(unjudged),
            (
                _,
                Event::RunStarted(_) | Event::EditsCommitted { .. } | Event::CallDropped { .. },
            ) => Phase::Ready,
            (_, Event::IterationStarted { iteration, agent }) => Phase::Calling(OpenIteration {
                number: *iteration,
                agent: agent.clone(),

                began: record.time,
                spent: Spent::default(),
            }),
            (Phase::Calling(mut iteration), Event::AttemptSaved { attempt, .. }) => {
                iteration.spent.add(attempt.call.usage);
                Phase::Judging(Unjudged {
                    iteration,
                    attempt: attempt.clone(),
                })
            }
            // A person may have edited the attempt before it got its verdict.
            (
                Phase::Judging(unjudged) | Phase::Interrupted(unjudged, _),
                Event::AttemptSaved { attempt, .. },
            ) => Phase::Judging(Unjudged {
                attempt: attempt.clone(),
                ..unjudged
            }),
            (Phase::Judging(mut unjudged), Event::Reviewed { call, .. }) => {
                unjudged.iteration.spent.add(call.usage);
                Phase::Judging(unjudged)
            }
            (Phase::Judging(_), Event::IterationFinished(_)) => Phase::Ready,

            (Phase::Judging(unjudged), Event::RunFinished(summary)) => {
                Phase::Interrupted(unjudged, summary.clone())
            }
            (_, Event::RunFinished(summary)) => Phase::Stopped(summary.clone()),

            (phase, _) => phase,
        }
    }

    /// How the last invocation ended, if it did.
    pub fn summary(&self) -> Option<&Summary> {
        match self {
            Phase::Interrupted(_, summary) | Phase::Stopped(summary) => Some(summary),
            Phase::Closed(_, summary) => summary.as_deref(),
            Phase::Ready | Phase::Calling(_) | Phase::Judging(_) => None,
        }
    }

    pub fn is_closed(&self) -> bool {
        matches!(self, Phase::Closed(..))
    }

    /// The attempt that waits for its verdict, if there is one.
    pub fn unjudged(&self) -> Option<&Unjudged> {
        match self {
            Phase::Judging(unjudged) | Phase::Interrupted(unjudged, _) => Some(unjudged),
            _ => None,
        }
    }

    /// The iteration without a verdict, whether or not its attempt is saved.
    pub fn open_iteration(&self) -> Option<&OpenIteration> {
        match self {
            Phase::Calling(iteration) => Some(iteration),
            _ => self.unjudged().map(|unjudged| &unjudged.iteration),
        }
    }
}
