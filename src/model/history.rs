//! The iterations of a run, and what budgets and breakers count of them.

use std::collections::{BTreeMap, BTreeSet};

use super::call::{Ending, Spent, Usage};
use super::evidence::Status;
use super::iteration::{Iteration, Score};
use super::reason::{Kind, Reason};
use crate::util::clock::Millis;

#[derive(Clone, Debug, Default)]
pub struct History {
    iterations: Vec<Iteration>,
    spent: Spent,
    invocation: Invocation,
}

/// One `cargo ralph task` command. Budgets and breakers start afresh with each.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub began: Millis,
    pub opening_score: Score,
    pub spent: Spent,
    /// How many agents of `escalate` have taken over.
    pub escalations: usize,
    /// The waits for a usage limit since a call last got through.
    pub waits_in_a_row: usize,
    pub seconds_waited: u64,
    /// The iterations that count against `max-iterations`.
    pub iterations: usize,
    /// Whether an attempt from before this invocation waits for its verdict.
    carries_an_attempt: bool,
    /// How many iterations came before this invocation, and before its current agent.
    iterations_before: usize,
    iterations_before_agent: usize,
}

impl History {
    pub fn iterations(&self) -> &[Iteration] {
        &self.iterations
    }

    pub fn iterations_of_invocation(&self) -> &[Iteration] {
        &self.iterations[self.invocation.iterations_before..]
    }

    pub fn iterations_of_agent(&self) -> &[Iteration] {
        &self.iterations[self.invocation.iterations_before_agent..]
    }

    pub fn kept(&self) -> impl Iterator<Item = &Iteration> {
        self.iterations.iter().filter(|it| it.was_kept())
    }

    /// The number of the iteration that is under way, or that comes next.
    pub fn next_number(&self) -> usize {
        self.iterations.len() + 1
    }

    /// What the last iteration that stood left to do. The reasons of one that was rolled back are
    /// about its attempt, not about the task.
    pub fn last_left_to_do(&self) -> Option<&[Reason]> {
        let last = self.iterations.iter().rfind(|it| !it.was_rolled_back())?;
        Some(&last.reasons)
    }

    /// What the agent says that it did in the attempts that were kept.
    pub fn summaries(&self) -> impl Iterator<Item = &str> {
        self.kept().filter_map(|it| it.call.summary.as_deref())
    }

    /// The latest result of each test that a kept attempt changed. `None` means that it is gone.
    pub fn changed_tests(&self) -> BTreeMap<&str, Option<Status>> {
        let mut latest = BTreeMap::new();
        for change in self.kept().flat_map(|it| &it.changed_tests) {
            latest.insert(change.test.as_str(), change.after);
        }
        latest
    }

    /// The tests that pass because the kept attempts added or mended them.
    pub fn tests_won(&self) -> BTreeSet<&str> {
        let mut tests = self.changed_tests();
        tests.retain(|_, status| *status == Some(Status::Passed));
        tests.into_keys().collect()
    }

    /// Whether the agent's word that work is left stands. It does until a call ends properly without
    /// it, and is not rolled back. A block does not if the conditions showed what was left.
    pub fn is_unfinished_by_agents_word(&self) -> bool {
        let counted = self.iterations.iter().filter(|it| !it.was_rolled_back());
        for iteration in counted.rev() {
            let lacked_only_the_word = iteration.reasons.iter().any(|it| it.kind == Kind::Signal);
            match iteration.call.leaves_work() {
                Some(true) if iteration.call.says_unfinished || lacked_only_the_word => {
                    return true;
                }
                Some(false) => return false,
                _ => {}
            }
        }
        false
    }

    /// What the whole run has used.
    pub fn usage(&self) -> Usage {
        self.spent.usage()
    }

    pub fn invocation(&self) -> &Invocation {
        &self.invocation
    }

    /// The score of the checkpoint.
    pub fn score(&self) -> Score {
        match self.iterations_of_invocation().last() {
            Some(last) => last.score,
            None => self.invocation.opening_score,
        }
    }

    /// The score that an iteration of this invocation began with.
    pub fn score_before(&self, iteration: &Iteration) -> Score {
        let mut newest_first = self.iterations_of_invocation().iter().rev();
        match newest_first.find(|other| other.number < iteration.number) {
            Some(previous) => previous.score,
            None => self.invocation.opening_score,
        }
    }

    pub fn begin_invocation(&mut self, began: Millis, opening_score: Score) {
        self.invocation = Invocation {
            began,
            opening_score,
            iterations_before: self.iterations.len(),
            iterations_before_agent: self.iterations.len(),
            ..Invocation::default()
        };
    }

    pub fn carry_attempt_over(&mut self) {
        self.invocation.carries_an_attempt = true;
    }

    /// After a person's commits the breakers look afresh, and the budgets stand.
    pub fn go_on(&mut self, score: Score) {
        self.invocation.opening_score = score;
        self.invocation.iterations_before = self.iterations.len();
        self.invocation.iterations_before_agent = self.iterations.len();
    }

    pub fn add_iteration(&mut self, iteration: Iteration) {
        let was_carried_over = std::mem::take(&mut self.invocation.carries_an_attempt);
        // A call that a usage limit cut short costs no iteration.
        if iteration.call.ending != Ending::UsageLimit {
            self.invocation.iterations += usize::from(!was_carried_over);
            self.invocation.waits_in_a_row = 0;
        }
        self.iterations.push(iteration);
    }

    pub fn add_usage(&mut self, usage: Usage) {
        self.spent.add(usage);
        self.invocation.spent.add(usage);
    }

    pub fn add_wait(&mut self, seconds: u64) {
        self.invocation.waits_in_a_row += 1;
        self.invocation.seconds_waited += seconds;
    }

    pub fn escalate(&mut self) {
        self.invocation.escalations += 1;
        self.invocation.iterations_before_agent = self.iterations.len();
    }
}
