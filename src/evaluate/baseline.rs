//! What a tree is judged against.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::Result;

use crate::checks::rules::Yardstick;
use crate::git::Repo;
use crate::model::evidence::{Evidence, StartResults, Status, TestOrigin};
use crate::model::finding::{Finding, Grants};
use crate::model::id::TreeId;
use crate::model::identity::origin::StartTests;
use crate::model::identity::revision::Revision;
use crate::model::inventory::Inventory;
use crate::model::layout::Layout;
use crate::model::metric::Unit;
use crate::model::path::RepoPath;
use crate::model::reason::Reason;
use crate::model::rules::Level;
use crate::model::task::Task;
use crate::model::test_id::TestId;
use crate::model::verdict;

/// The point from which the rules count.
#[derive(Clone, Default)]
pub struct Start {
    pub tree: TreeId,
    /// Its workspace. `None` stands for the one that the judge's checkout has now.
    pub layout: Option<Layout>,
    /// `None` until it has been built and tested.
    pub results: Option<StartResults>,
    /// The same files without the work that the user had not committed, if there was any.
    pub committed: Option<TreeId>,
    /// The trees from which the stages' metrics count, by stage, where that is not `tree`.
    pub metric_starts: BTreeMap<String, TreeId>,
    pub grants: Grants,
    /// The names of the tests that have failed in the run so far.
    pub failed_since: Vec<String>,
    /// Those of a reviewer among them, as their ids are shown. They are goal tests.
    pub reviewers_tests: Vec<String>,
}

impl Start {
    pub fn at(tree: &TreeId) -> Start {
        Start {
            tree: tree.clone(),
            ..Start::default()
        }
    }
}

/// A task and its start, with the start's source read.
#[derive(Clone)]
pub struct Baseline {
    pub(super) task: Task,
    pub(super) start: Start,
    inventory: Rc<Inventory>,
    tests: Rc<StartTests>,
    /// The unit in which each metric's command has printed the start's number, which is measured first.
    pub(super) units: Rc<RefCell<BTreeMap<String, Unit>>>,
}

impl Baseline {
    pub(super) fn new(task: &Task, start: Start, inventory: Inventory) -> Baseline {
        let mut task = task.clone();
        task.conditions
            .reviewers_tests
            .clone_from(&start.reviewers_tests);
        Baseline {
            task,
            start,
            tests: Rc::new(StartTests::of(&inventory)),
            inventory: Rc::new(inventory),
            units: Rc::default(),
        }
    }

    pub(super) fn metric_start(&self, stage: &str) -> Option<&TreeId> {
        self.start.metric_starts.get(stage)
    }

    /// The tracked files by which the stages' metrics measure.
    pub fn yardstick_files(&self, repo: &Repo) -> Result<Vec<RepoPath>> {
        let mut paths = Vec::new();
        for (_, metric) in self.task.metrics() {
            let yardstick = Yardstick::of(metric, &repo.files(self.tree())?, &self.inventory);
            let tracked = repo.entries(self.tree())?.into_iter().map(|(path, _)| path);
            paths.extend(tracked.filter(|path| yardstick.has(path)));
        }
        Ok(paths)
    }

    /// The start's results, with the tests that a person has added, changed or fixed since.
    pub(super) fn results_with_persons_tests(&self, evidence: &Evidence) -> StartResults {
        let old = self.results();
        let mut new = StartResults::of(evidence);
        new.rewritten.extend(old.rewritten.iter().cloned());
        for (test, result) in &evidence.tests {
            if result.origin == TestOrigin::Run && !self.tests.has_source_of(result) {
                new.tests.remove(test);
            } else if let Some(failure) = old.status(test).filter(|status| status.is_failure()) {
                // What failed at the start still has to show that it passes reliably.
                new.tests.insert(test.clone(), failure);
            }
        }
        new
    }

    /// If the start has no results yet, takes them from this evidence.
    pub(super) fn or_measured_by(&self, evidence: &Evidence) -> Baseline {
        if self.start.results.is_some() {
            return self.clone();
        }
        // If nothing else is wrong, a flaky test is what the task is about. Counting it as failed
        // makes it prove that it passes reliably.
        let mut results = StartResults::of(evidence);
        for test in evidence.flaky_tests() {
            results.tests.insert(test.clone(), Status::Failed);
        }
        let mut measured = self.clone();
        measured.start.results = Some(results);
        measured
    }

    pub(super) fn is_measured(&self) -> bool {
        self.start.results.is_some()
    }

    pub fn task(&self) -> &Task {
        &self.task
    }

    pub fn tree(&self) -> &TreeId {
        &self.start.tree
    }

    pub fn inventory(&self) -> &Inventory {
        &self.inventory
    }

    /// Empty while the start has not been measured.
    pub fn results(&self) -> &StartResults {
        static UNMEASURED: LazyLock<StartResults> = LazyLock::new(StartResults::default);
        self.start.results.as_ref().unwrap_or(&UNMEASURED)
    }

    /// Ties each test to its source in `now`, and lists the tests of targets that do not build.
    pub(super) fn identify_tests(
        &self,
        now: &Inventory,
        revisions: &[Revision],
        evidence: &mut Evidence,
    ) {
        self.tests
            .identify(self.start.results.as_ref(), revisions, now, evidence);

        let mut unbuilt = Vec::new();
        for (package, target) in now.layout.targets() {
            if evidence
                .broken_targets()
                .any(|broken| broken.package == package.name)
            {
                for test in now.tests_of(package, target) {
                    unbuilt.extend(self.task.selection.configurations().map(|configuration| {
                        TestId {
                            target: test.target.in_configuration(configuration),
                            name: test.name.clone(),
                        }
                    }));
                }
            }
        }
        unbuilt.retain(|test| {
            evidence.is_broken(&test.target) && !self.task.selection.skips(&test.name)
        });
        evidence.unbuilt_tests = unbuilt.into_iter().collect();
    }

    /// Gives each finding its level, and drops those that are allowed.
    pub(super) fn weigh(&self, findings: Vec<Finding>) -> Vec<Finding> {
        self.start.grants.weigh(&self.task, findings)
    }

    /// The findings that the checkpoint hands on, less those about a test that runs again.
    pub(super) fn carried_findings(&self, evidence: &Evidence) -> Vec<Finding> {
        let mut carried = self.start.grants.standing.clone();
        carried.retain(|finding| {
            let mut tests = evidence.tests.iter();
            finding.is_carried
                && !tests.any(|(test, result)| {
                    let is_as_it_was =
                        result.fingerprint.is_none() || self.tests.has_source_of(result);
                    result.ran() && is_as_it_was && test.to_string() == finding.key
                })
        });
        carried
    }

    pub fn regressions(&self, checkpoint: &Evidence, attempt: &Evidence) -> Vec<Reason> {
        let mut reasons = verdict::regressions(self.results(), checkpoint, attempt);
        reasons.retain(|reason| !self.tolerates(reason));
        reasons
    }

    pub(super) fn remaining(&self, evidence: &Evidence) -> Vec<Reason> {
        let mut reasons = verdict::remaining(&self.task, self.results(), evidence);
        reasons.retain(|reason| !self.tolerates(reason));
        reasons
    }

    /// What would be left to do, if its level had not been lowered.
    pub(super) fn tolerated(&self, evidence: &Evidence) -> Vec<Finding> {
        let reasons = verdict::remaining(&self.task, self.results(), evidence).into_iter();
        let tolerated = reasons.filter(|reason| self.tolerates(reason));
        tolerated.map(|reason| Finding::of(reason, "")).collect()
    }

    fn tolerates(&self, reason: &Reason) -> bool {
        self.task.rules.level(reason.kind, None) < Level::Deny
    }

    pub(super) fn is_met_by(&self, evidence: &Evidence) -> bool {
        self.remaining(evidence).is_empty()
    }
}
