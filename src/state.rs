//! Events folded into where a run stands. Serves the loop, resuming and every view. Pure.

use std::collections::BTreeSet;

use crate::change::Id;
use crate::event::{
    Call, Closing, Event, Finished, Iteration, Outcome, Record, Score, Started, Terms, Usage, word,
};
use crate::reason::{Kind, Reason};
use crate::verdict::Verdict;

#[derive(Clone, Debug, Default)]
pub struct State {
    /// The latest invocation's opening.
    pub started: Started,
    pub first_score: Score,
    pub began: u64,
    pub last_event: u64,
    pub checkpoint: Id,
    pub iterations: Vec<Iteration>,
    /// For each time that a person edited, the checkpoint before and after.
    pub edits: Vec<(Id, Id)>,
    pub held: Option<Id>,
    pub pending: Option<Pending>,
    pub finished: Option<Finished>,
    pub closed: Option<Closing>,
    pub spent: Spent,
    pub invocation: Invocation,
}

/// An iteration that has no verdict yet.
#[derive(Clone, Debug)]
pub struct Pending {
    pub iteration: usize,
    pub agent: String,
    pub user_tip: Option<Id>,
    pub began: u64,
    pub attempt: Option<Attempt>,
    pub spent: Spent,
}

#[derive(Clone, Debug)]
pub struct Attempt {
    pub commit: Id,
    pub call: Call,
    /// Rules broken outside the tree, such as an edit to a protected file that git ignores.
    pub violations: Vec<Reason>,
}

/// What budgets and breakers count, all of which starts afresh when a run is resumed.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub began: u64,
    /// Index of its first iteration.
    pub first: usize,
    /// Index of the current agent's first iteration.
    pub agent_first: usize,
    pub escalations: usize,
    pub spent: Spent,
    /// Waits for a usage limit since a call last got through, and their total in seconds.
    pub waits: usize,
    pub waited: u64,
}

/// A sum of usage that remembers whether any part was unknown.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spent {
    pub tokens: u64,
    pub cost: f64,
    pub tokens_unknown: bool,
    pub cost_unknown: bool,
}

impl Spent {
    fn add(&mut self, usage: Usage) {
        self.tokens = self.tokens.saturating_add(usage.tokens.unwrap_or(0));
        self.cost += usage.cost.unwrap_or(0.0);
        self.tokens_unknown |= usage.tokens.is_none();
        self.cost_unknown |= usage.cost.is_none();
    }

    /// Never 0, which would read as a measurement.
    pub fn usage(&self) -> Usage {
        Usage {
            tokens: (!self.tokens_unknown && self.tokens > 0).then_some(self.tokens),
            cost: (!self.cost_unknown && self.cost > 0.0).then_some(self.cost),
        }
    }
}

impl State {
    /// `None` if the records do not open with the start of a run.
    pub fn replay(records: &[Record]) -> Option<State> {
        matches!(records.first()?.event, Event::RunStarted(_)).then(|| {
            let mut state = State::default();
            records.iter().for_each(|record| state.apply(record));
            state
        })
    }

    pub fn apply(&mut self, record: &Record) {
        self.last_event = record.time;
        match &record.event {
            Event::RunStarted(started) => {
                if !started.resumed {
                    self.checkpoint = started.start.clone();
                    self.first_score = started.score;
                    self.began = record.time;
                }
                self.started = (**started).clone();
                self.finished = None;
                let first = self.iterations.len();
                self.invocation = Invocation {
                    began: record.time,
                    first,
                    agent_first: first,
                    ..Invocation::default()
                };
            }
            Event::RunRecovered { held } => {
                self.held = held.clone();
                self.finished = None;
            }
            Event::EditsCommitted { commit } => {
                if *commit != self.checkpoint {
                    self.edits.push((self.checkpoint.clone(), commit.clone()));
                }
                self.checkpoint = commit.clone();
                self.held = None;
                self.finished = None;
            }
            Event::IterationStarted {
                iteration,
                agent,
                user_tip,
            } => {
                self.pending = Some(Pending {
                    iteration: *iteration,
                    agent: agent.clone(),
                    user_tip: user_tip.clone(),
                    began: record.time,
                    attempt: None,
                    spent: Spent::default(),
                });
            }
            Event::CallDropped { call } => {
                self.spend(call.usage);
                self.pending = None;
            }
            Event::Waiting { seconds, .. } => {
                self.invocation.waits += 1;
                self.invocation.waited += seconds;
            }
            Event::AttemptSaved {
                commit,
                call,
                violations,
                ..
            } => {
                // Recovery saves an attempt a second time, and its call is paid for once.
                if self
                    .pending
                    .as_ref()
                    .is_some_and(|pending| pending.attempt.is_none())
                {
                    self.spend(call.usage);
                }
                if let Some(pending) = &mut self.pending {
                    pending.attempt = Some(Attempt {
                        commit: commit.clone(),
                        call: call.clone(),
                        violations: violations.clone(),
                    });
                }
            }
            Event::Reviewed { call, .. } => self.spend(call.usage),
            Event::IterationFinished(iteration) => {
                if iteration.verdict == Verdict::Kept {
                    self.checkpoint = iteration.commit.clone();
                }
                if iteration.call.ending != crate::event::Ending::UsageLimit {
                    self.invocation.waits = 0;
                }
                self.iterations.push((**iteration).clone());
                self.pending = None;
            }
            Event::Escalated { .. } => {
                self.invocation.escalations += 1;
                self.invocation.agent_first = self.iterations.len();
            }
            Event::RunFinished(finished) => self.finished = Some((**finished).clone()),
            Event::RunClosed { how, .. } => self.closed = Some(*how),
            Event::CheckFinished { .. } | Event::BisectFinished { .. } => {}
        }
    }

    fn spend(&mut self, usage: Usage) {
        self.spent.add(usage);
        self.invocation.spent.add(usage);
        if let Some(pending) = &mut self.pending {
            pending.spent.add(usage);
        }
    }

    pub fn terms(&self) -> &Terms {
        &self.started.terms
    }

    pub fn name(&self) -> &str {
        &self.terms().task.name
    }

    /// Whether the last invocation ended without saying so, or is still going.
    pub fn is_unfinished(&self) -> bool {
        self.finished.is_none()
    }

    pub fn is_complete(&self) -> bool {
        self.finished
            .as_ref()
            .is_some_and(|finished| finished.outcome == Outcome::Complete)
    }

    pub fn score(&self) -> Score {
        self.iterations[self.invocation.first..]
            .last()
            .map_or(self.started.score, |last| last.score)
    }

    /// The last iteration, unless a person has changed the tree since.
    pub fn last_word(&self) -> Option<&Iteration> {
        let kept = self
            .iterations
            .iter()
            .rev()
            .find(|iteration| iteration.verdict == Verdict::Kept);
        let untouched = match self.iterations.last()? {
            last if last.verdict == Verdict::Unchanged => last.commit == self.checkpoint,
            _ => *kept.map_or(&self.started.start, |kept| &kept.commit) == self.checkpoint,
        };
        self.iterations.last().filter(|_| untouched)
    }

    /// One word for where the run stands. `live` says whether a process is working on it.
    pub fn standing(&self, live: bool) -> String {
        match (&self.closed, &self.finished) {
            (Some(how), _) => word(how),
            _ if live => "running".into(),
            (None, Some(finished)) => word(finished.outcome),
            (None, None) => "crashed".into(),
        }
    }

    pub fn flaky(&self) -> Vec<String> {
        let names: BTreeSet<_> = self
            .iterations
            .iter()
            .flat_map(|iteration| &iteration.flaky)
            .collect();
        names.into_iter().cloned().collect()
    }

    /// The lines that would allow what was rolled back, with all test files gathered into one.
    pub fn permits(&self) -> Vec<String> {
        let rejected = self.iterations[self.invocation.first..]
            .iter()
            .flat_map(|iteration| &iteration.reasons);
        let (tests, others): (Vec<_>, Vec<_>) = rejected
            .filter(|reason| reason.permit.is_some())
            .partition(|reason| matches!(reason.kind, Kind::TestEdited | Kind::TestGone));
        let files: BTreeSet<_> = tests
            .iter()
            .filter_map(|reason| reason.path.as_deref())
            .collect();
        let mut lines: BTreeSet<_> = others
            .iter()
            .filter_map(|reason| reason.permit.clone())
            .collect();
        if !files.is_empty() {
            lines.insert(self.terms().task.edit_tests_line(files));
        }
        lines.into_iter().collect()
    }
}
