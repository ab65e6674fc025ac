//! One turn of the loop: a call of the agent, and the verdict on what it left.

use strum::{Display, EnumString};

use super::call::{Call, Ending, Usage};
use super::evidence::{Evidence, Status, TargetState};
use super::finding::Finding;
use super::id::{CommitId, TreeId};
use super::metric::{Measurement, Standing};
use super::reason::{self, Reason};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    Kept,
    RolledBack,
    #[default]
    Unchanged,
}

#[derive(Clone, Debug, Default)]
pub struct Iteration {
    /// Counts from 1, over the whole run.
    pub number: usize,
    pub verdict: Verdict,
    /// The attempt, whether it was kept or not.
    pub commit: CommitId,
    pub tree: TreeId,
    /// Why the attempt was rolled back, or else what is left to do.
    pub reasons: Vec<Reason>,
    /// What the rules see in the attempt, counted from the start commit.
    pub findings: Vec<Finding>,
    /// Whether nothing is left for an agent to do. A finding may still wait for a person.
    pub done: bool,
    /// The score of the checkpoint after this iteration.
    pub score: Score,
    /// The attempt's own number, if it came as far as being measured.
    pub measurement: Option<Measurement>,
    /// Whether that number beat the best before it.
    pub has_gained: bool,
    /// The item of the checklist on which the agent said that it is blocked.
    pub set_aside: Option<String>,
    pub changed_tests: Vec<TestChange>,
    pub flaky: Vec<String>,
    /// What a person should know even if the task is done.
    pub remarks: Vec<String>,
    /// Whether a test or a build fared worse in the proof than in the quick verdict.
    pub quick_verdict_was_wrong: bool,
    pub lines_added: usize,
    pub lines_removed: usize,
    /// The agent's name, as people read it.
    pub agent: String,
    pub call: Call,
    pub seconds: f64,
    /// The part of `seconds` that the verdict took.
    pub judge_seconds: f64,
    /// What the agent and the reviewer used together.
    pub usage: Usage,
}

impl Verdict {
    /// What was done about a hint is gone with a rollback. A call that failed and changed nothing
    /// may never have read it.
    pub fn answers_hints(self, ending: Ending) -> bool {
        self == Verdict::Kept || (self == Verdict::Unchanged && ending == Ending::Finished)
    }
}

impl Iteration {
    pub fn was_kept(&self) -> bool {
        self.verdict == Verdict::Kept
    }

    pub fn was_rolled_back(&self) -> bool {
        self.verdict == Verdict::RolledBack
    }

    /// This differs from `done` only where a metric without a target keeps the run going.
    pub fn leaves_nothing_to_do(&self) -> bool {
        !self.was_rolled_back() && self.reasons.is_empty()
    }

    pub fn answers_hints(&self) -> bool {
        self.verdict.answers_hints(self.call.ending)
    }

    /// An iteration whose call finished with this answer, and in which nothing else happened.
    #[cfg(test)]
    pub fn example(verdict: Verdict, answer: &str) -> Iteration {
        Iteration {
            verdict,
            agent: "claude:haiku".into(),
            call: Call {
                ending: super::call::Ending::Finished,
                answer: answer.into(),
                ..Call::default()
            },
            ..Iteration::default()
        }
    }
}

/// How close a tree is to done.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Score {
    pub passing: usize,
    /// The tests that ran. Ignored tests do not count.
    pub total: usize,
    /// The failing tests, errors, warnings and open items that are left.
    pub open: usize,
    /// The targets that do not build, whose tests are missing from `total`.
    pub unbuilt: usize,
    pub metric: Option<Standing>,
}

impl Score {
    pub fn of(evidence: &Evidence, remaining: &[Reason]) -> Score {
        Score {
            passing: evidence
                .tests
                .values()
                .filter(|result| result.passed())
                .count(),
            total: evidence
                .tests
                .values()
                .filter(|result| result.ran())
                .count(),
            open: reason::total_weight(remaining),
            unbuilt: evidence.broken_targets().count(),
            metric: evidence.metric.as_ref().map(|reading| reading.standing),
        }
    }

    pub fn improves_on(self, before: Score) -> bool {
        self.passing > before.passing || self.open < before.open
    }
}

/// A test whose status differs from the last checkpoint's. `None` means that it did not exist.
#[derive(Clone, Debug, PartialEq)]
pub struct TestChange {
    pub test: String,
    pub before: Option<Status>,
    pub after: Option<Status>,
}

pub fn changed_tests(before: &Evidence, after: &Evidence) -> Vec<TestChange> {
    const MOST_CHANGES: usize = 500;

    // A test without a result is gone only if its target ran.
    let gone = before.tests.keys().filter(|test| {
        !after.tests.contains_key(test) && after.state(&test.target) == Some(TargetState::Built)
    });
    let mut changes = Vec::new();
    for test in after.tests.keys().chain(gone) {
        if before.status(test) != after.status(test) && changes.len() < MOST_CHANGES {
            changes.push(TestChange {
                test: test.to_string(),
                before: before.status(test),
                after: after.status(test),
            });
        }
    }
    changes
}
