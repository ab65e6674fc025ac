//! The result of judging one tree.

use crate::model::evidence::Evidence;
use crate::model::iteration::Score;
use crate::model::reason::Reason;

#[derive(Default)]
pub struct Evaluation {
    /// It is empty if a rule was broken, since nothing is built then.
    pub evidence: Evidence,
    /// The broken rules and the regressions. Any of them rolls an attempt back.
    pub violations: Vec<Reason>,
    /// What is left to do, apart from conditions that take an agent's word.
    pub remaining: Vec<Reason>,
    /// What a person should know even if the task is done.
    pub remarks: Vec<String>,
}

impl Evaluation {
    pub fn rejected(violations: Vec<Reason>) -> Evaluation {
        Evaluation {
            violations,
            ..Evaluation::default()
        }
    }

    pub fn score(&self) -> Score {
        Score::of(&self.evidence, &self.remaining)
    }

    pub fn flaky_tests(&self) -> Vec<String> {
        self.evidence
            .flaky_tests()
            .map(ToString::to_string)
            .collect()
    }

    /// Everything that keeps the tree from being done.
    pub fn reasons(&self) -> Vec<Reason> {
        [self.violations.as_slice(), &self.remaining].concat()
    }
}
