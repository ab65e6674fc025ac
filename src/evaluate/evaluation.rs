//! The result of judging one tree.

use std::rc::Rc;

use anyhow::Result;

use super::baseline::Baseline;
use super::preparation;
use crate::checks::rules::TestFeatures;
use crate::model::evidence::Evidence;
use crate::model::finding::Finding;
use crate::model::identity::revision::Revision;
use crate::model::inventory::Inventory;
use crate::model::iteration::Score;
use crate::model::path::RepoPath;
use crate::model::reason::{Kind, Reason};

#[derive(Default)]
pub struct Evaluation {
    /// It is empty if a rule was broken, since nothing is built then.
    pub evidence: Evidence,
    /// The broken rules and the regressions. Any of them rolls an attempt back.
    pub violations: Vec<Reason>,
    /// What the rules see, of any level above `allow`. Those that are refused are violations too.
    pub findings: Vec<Finding>,
    /// What is left to do, apart from conditions that take an agent's word.
    pub remaining: Vec<Reason>,
    /// What a person should know even if the task is done.
    pub remarks: Vec<String>,
    /// The tree's source.
    pub(super) inventory: Rc<Inventory>,
    /// How its tests differ from those of the start commit.
    pub(super) revisions: Vec<Revision>,
    /// Findings that count only if a goal test fails once debug assertions are off.
    pub(super) debug_branches: Vec<Finding>,
    pub(super) test_features: Vec<TestFeatures>,
    /// Whether the reviewer has refused this tree, so that the next may cost some of a metric.
    pub has_objection: bool,
    pub proof: ProofState,
}

#[derive(Default, PartialEq)]
pub enum ProofState {
    #[default]
    NotTried,
    /// The tests and their build fared as in the quick verdict.
    Agreed,
    /// They fared worse. A fresh checkout lacks these untracked files, which may be why.
    Disagreed { untracked: Vec<RepoPath> },
}

impl Evaluation {
    pub fn rejected(violations: Vec<Reason>) -> Evaluation {
        Evaluation {
            violations,
            ..Evaluation::default()
        }
    }

    /// Takes in those that it does not have yet.
    pub(super) fn add_findings(&mut self, baseline: &Baseline, mut findings: Vec<Finding>) {
        findings.retain(|new| !self.findings.iter().any(|known| known.is_same_change(new)));
        for finding in baseline.weigh(findings) {
            if finding.is_refused() {
                self.violations.push(finding.refusal(baseline.task()));
            }
            self.findings.push(finding);
        }
    }

    /// Refuses a tree that no attempt has touched, if `setup` or `reset` fails on it.
    pub fn verify_set_up(&self) -> Result<()> {
        let Some(failure) = &self.evidence.setup_failure else {
            return Ok(());
        };
        let help = match failure.output.as_deref().is_some_and(|it| {
            it.contains("Read-only") || it.contains("denied") || it.contains("docker")
        }) {
            true => {
                "correct the command; if it writes outside the checkout or uses Docker, name that path or socket in `writable`"
            }
            false => "correct the command, and run the task again",
        };
        Err(preparation::refusal(failure, "before any attempt", help))
    }

    /// Whether the quick verdict says done, and the proof has yet to.
    pub fn awaits_proof(&self) -> bool {
        self.violations.is_empty()
            && self.remaining.is_empty()
            && self.proof == ProofState::NotTried
    }

    pub fn quick_verdict_was_wrong(&self) -> bool {
        matches!(self.proof, ProofState::Disagreed { .. })
    }

    /// The untracked files that may explain a failed proof.
    pub fn missing_in_proof(&self) -> &[RepoPath] {
        match &self.proof {
            ProofState::Disagreed { untracked } => untracked,
            ProofState::NotTried | ProofState::Agreed => &[],
        }
    }

    /// How much of these kinds is left to do.
    pub(super) fn open_of(&self, kinds: &[Kind]) -> usize {
        let reasons = self.remaining.iter().filter(|it| kinds.contains(&it.kind));
        reasons.map(|reason| reason.weight).sum()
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
