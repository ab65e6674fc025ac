//! A `Tester` whose results come from a script, so that policy is tested without cargo.

use anyhow::Result;

use super::tester::{By, Tester};
use crate::cargo::{Outcomes, TestPlan, Tests, outcomes_of};
use crate::model::evidence::{Evidence, Status, TargetState, TestResult};
use crate::model::id::TreeId;
use crate::model::layout::{BuiltAs, TargetId, TargetKind};
use crate::model::progress::{Progress, Silent};
use crate::model::test_id::TestId;

/// The tests of the only target.
const LABELS: [&str; 3] = ["goal", "old", "other"];

/// One run of one test.
pub struct Run<'a> {
    /// The tree that its binary was built from.
    pub tree: &'a str,
    pub label: &'a str,
    pub by: By,
    pub is_alone: bool,
    pub is_fresh: bool,
    /// How often the test has run on that tree before.
    pub earlier_runs: usize,
}

pub struct Scripted<'a> {
    /// Says whether a run passes.
    script: &'a dyn Fn(&Run) -> bool,
    built: TreeId,
    pinned: TreeId,
    is_left_to_cargo: bool,
    /// The tree and the label of each run so far.
    pub runs: Vec<(TreeId, String)>,
}

fn test_id(label: &str) -> TestId {
    let target = TargetId {
        package: "shop".into(),
        kind: TargetKind::Test,
        name: "all".into(),
        built_as: BuiltAs::Tests,
        configuration: None,
    };
    TestId {
        target,
        name: label.into(),
    }
}

impl<'a> Scripted<'a> {
    pub fn new(pinned: &TreeId, script: &'a dyn Fn(&Run) -> bool) -> Scripted<'a> {
        Scripted {
            script,
            built: TreeId::default(),
            pinned: pinned.clone(),
            is_left_to_cargo: false,
            runs: Vec::new(),
        }
    }

    fn run(
        &mut self,
        tree: &TreeId,
        label: &str,
        by: By,
        is_alone: bool,
        is_fresh: bool,
    ) -> Status {
        let by = if by == By::Us && self.is_left_to_cargo {
            By::Cargo
        } else {
            by
        };
        let this = (tree.clone(), label.to_owned());
        let earlier_runs = self.runs.iter().filter(|run| **run == this).count();
        self.runs.push(this);
        let run = Run {
            tree: tree.as_str(),
            label,
            by,
            is_alone,
            is_fresh,
            earlier_runs,
        };
        if (self.script)(&run) {
            Status::Passed
        } else {
            Status::Failed
        }
    }

    fn run_all(&mut self, tree: &TreeId, labels: &[&str], by: By, is_fresh: bool) -> Evidence {
        let mut evidence = Evidence {
            tree: tree.clone(),
            ..Evidence::default()
        };
        evidence
            .targets
            .insert(test_id("").target, TargetState::Built);
        for label in labels {
            let status = self.run(tree, label, by, labels.len() == 1, is_fresh);
            evidence.tests.insert(
                test_id(label),
                TestResult {
                    label: label.to_string(),
                    ..TestResult::new(status)
                },
            );
        }
        evidence
    }
}

impl Tester for Scripted<'_> {
    fn put(&mut self, _: &TreeId) -> Result<()> {
        Ok(())
    }

    fn test(&mut self, tree: &TreeId, plan: &TestPlan) -> Result<Evidence> {
        self.built = tree.clone();
        let mut labels = LABELS.to_vec();
        labels.retain(|label| (plan.wants)(&test_id(label).target));
        Ok(self.run_all(tree, &labels, By::Us, false))
    }

    fn rerun(&mut self, by: By, _: &TargetId, tests: Tests) -> Result<Outcomes> {
        let tree = if by == By::PinnedBinary {
            self.pinned.clone()
        } else {
            self.built.clone()
        };
        let labels = match tests {
            Tests::Only(labels) => labels.iter().map(String::as_str).collect(),
            Tests::All => LABELS.to_vec(),
        };
        Ok(outcomes_of(self.run_all(&tree, &labels, by, false)))
    }

    fn clean(&mut self) -> Result<()> {
        Ok(())
    }

    fn test_afresh(&mut self, tree: &TreeId, left_out: Vec<String>) -> Result<Evidence> {
        let mut labels = LABELS.to_vec();
        labels.retain(|label| !left_out.contains(&label.to_string()));
        Ok(self.run_all(tree, &labels, By::Cargo, true))
    }

    fn uses_own_runner(&self) -> bool {
        !self.is_left_to_cargo
    }

    fn leave_to_cargo(&mut self) {
        self.is_left_to_cargo = true;
    }

    fn stop_merging(&mut self, _: &TargetId) -> bool {
        false
    }

    fn progress(&self) -> &dyn Progress {
        &Silent
    }
}
