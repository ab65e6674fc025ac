//! The phases of a run, and the events that lead from one to the next.

use crate::model::call::Spent;
use crate::model::event::{Attempt, Closing, Event, Record, Summary};
use crate::model::id::CommitId;
use crate::util::clock::Millis;

/// In the first four phases a process is at work, or else it has crashed. Only the run's lock can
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
    /// The attempt has its verdict. The person's edits in this commit still have to go on top.
    ApplyingEdits(CommitId),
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
    /// Where the user's branch stood before the call.
    pub users_tip: Option<CommitId>,
    pub began: Millis,
    pub spent: Spent,
}

#[derive(Clone, Debug, Default)]
pub struct Unjudged {
    pub iteration: OpenIteration,
    pub attempt: Attempt,
    /// What a person edited on top of the attempt while the run was interrupted.
    pub held_edits: Option<CommitId>,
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
                _,
                Event::RunStarted(_) | Event::EditsCommitted { .. } | Event::CallDropped { .. },
            ) => Phase::Ready,
            (
                _,
                Event::IterationStarted {
                    iteration,
                    agent,
                    users_tip,
                },
            ) => Phase::Calling(OpenIteration {
                number: *iteration,
                agent: agent.clone(),
                users_tip: users_tip.clone(),
                began: record.time,
                spent: Spent::default(),
            }),
            (Phase::Calling(mut iteration), Event::AttemptSaved { attempt, .. }) => {
                iteration.spent.add(attempt.call.usage);
                Phase::Judging(Unjudged {
                    iteration,
                    attempt: attempt.clone(),
                    held_edits: None,
                })
            }
            // Recovery from a crash saves the attempt a second time.
            (Phase::Judging(unjudged), Event::AttemptSaved { attempt, .. }) => {
                Phase::Judging(Unjudged {
                    attempt: attempt.clone(),
                    ..unjudged
                })
            }
            (Phase::Judging(mut unjudged), Event::Reviewed { call, .. }) => {
                unjudged.iteration.spent.add(call.usage);
                Phase::Judging(unjudged)
            }
            (Phase::Judging(unjudged), Event::IterationFinished(_)) => match unjudged.held_edits {
                Some(edits) => Phase::ApplyingEdits(edits),
                None => Phase::Ready,
            },

            (Phase::Judging(unjudged), Event::RunFinished(summary)) => {
                Phase::Interrupted(unjudged, summary.clone())
            }
            (_, Event::RunFinished(summary)) => Phase::Stopped(summary.clone()),
            (
                Phase::Judging(unjudged) | Phase::Interrupted(unjudged, _),
                Event::RunRecovered { held_edits },
            ) => Phase::Judging(Unjudged {
                held_edits: held_edits.clone(),
                ..unjudged
            }),

            (phase, _) => phase,
        }
    }

    /// How the last invocation ended, if it did.
    pub fn summary(&self) -> Option<&Summary> {
        match self {
            Phase::Interrupted(_, summary) | Phase::Stopped(summary) => Some(summary),
            Phase::Closed(_, summary) => summary.as_deref(),
            Phase::Ready | Phase::Calling(_) | Phase::Judging(_) | Phase::ApplyingEdits(_) => None,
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

    /// Whether an iteration is under way, or was when the process crashed.
    pub fn is_mid_iteration(&self) -> bool {
        matches!(self, Phase::Calling(_) | Phase::Judging(_))
    }

    /// A person's edits that are not part of the checkpoint yet.
    pub fn held_edits(&self) -> Option<&CommitId> {
        match self {
            Phase::ApplyingEdits(edits) => Some(edits),
            _ => self.unjudged()?.held_edits.as_ref(),
        }
    }
}
