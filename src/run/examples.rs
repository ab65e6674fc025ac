//! A run in each phase, for testing decisions without a repository.

use crate::journal::State;
use crate::model::event::{Attempt, Event, Outcome, Stop, Summary};
use crate::model::id::CommitId;
use crate::model::iteration::{Iteration, Verdict};

pub fn commit(name: &str) -> CommitId {
    CommitId::new(name)
}

fn call_began() -> Event {
    Event::IterationStarted {
        iteration: 1,
        agent: "fix".into(),
    }
}

fn attempt_saved() -> Event {
    let attempt = Attempt {
        commit: commit("attempt"),
        ..Attempt::default()
    };
    Event::AttemptSaved {
        iteration: 1,
        attempt,
    }
}

fn kept() -> Event {
    let iteration = Iteration {
        commit: commit("kept"),
        ..Iteration::example(Verdict::Kept, "")
    };
    Event::IterationFinished(Box::new(iteration))
}

fn ended(outcome: Outcome) -> Event {
    Event::RunFinished(Box::new(Summary::without_run(Stop::new(outcome, ""))))
}

pub fn ready() -> State {
    State::example([])
}

pub fn calling() -> State {
    State::example([call_began()])
}

pub fn judging() -> State {
    State::example([call_began(), attempt_saved()])
}

pub fn interrupted() -> State {
    State::example([call_began(), attempt_saved(), ended(Outcome::Interrupted)])
}

/// Its checkpoint is the commit `kept`.
pub fn stopped(outcome: Outcome) -> State {
    State::example([call_began(), attempt_saved(), kept(), ended(outcome)])
}
