//! What a tree is judged against.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::Result;

use crate::checks::rules::Yardstick;
use crate::git::Repo;
use crate::model::change::Change;
use crate::model::event::Origin;
use crate::model::evidence::{Evidence, StartResults, Status, TestOrigin};
use crate::model::finding::{Finding, Grants};
use crate::model::id::TreeId;
use crate::model::identity::origin::StartTests;
use crate::model::identity::revision::Revision;
use crate::model::inventory::Inventory;
use crate::model::path::RepoPath;
use crate::model::reason::Reason;
use crate::model::rules::Level;
use crate::model::task::Task;
use crate::model::test_id::TestId;
use crate::model::verdict;

/// A task, and the tree from which its rules count.
#[derive(Clone)]
pub struct Baseline {
    task: Task,
    tree: TreeId,
    /// The tree of the user's last commit, if they began the run with uncommitted work.
    committed: Option<TreeId>,
    inventory: Rc<Inventory>,
    tests: Rc<StartTests>,
    /// `None` until the start has been built and tested.
    results: Option<StartResults>,
    grants: Grants,
    /// The trees from which the stages' metrics count, by stage, where that is not `tree`.
    metric_starts: BTreeMap<String, TreeId>,
}

impl Baseline {
    pub(super) fn new(task: &Task, tree: &TreeId, inventory: Inventory) -> Baseline {
        Baseline {
            task: task.clone(),
            tree: tree.clone(),
            committed: None,
            tests: Rc::new(StartTests::of(&inventory)),
            inventory: Rc::new(inventory),
            results: None,
            grants: Grants::default(),
            metric_starts: BTreeMap::new(),
        }
    }

    pub fn with_results(self, results: StartResults) -> Baseline {
        Baseline {
            results: Some(results),
            ..self
        }
    }

    /// From now on, an attempt that undoes the user's uncommitted work is noticed.
    pub fn begun_at(mut self, repo: &Repo, origin: &Origin) -> Result<Baseline> {
        if origin.work != origin.commit {
            let work = repo.tree_of(&origin.work)?;
            let changes = repo.diff(&repo.tree_of(&origin.commit)?, &work).changes()?;
            // The start may have more on top of that work, such as an earlier stage.
            let undo = changes.iter().map(Change::to_undo);
            self.committed = Some(repo.objects().edit_tree(&self.tree, undo)?);
        }
        Ok(self)
    }

    pub(super) fn committed(&self) -> Option<&TreeId> {
        self.committed.as_ref()
    }

    pub fn with_metric_starts(self, metric_starts: BTreeMap<String, TreeId>) -> Baseline {
        Baseline {
            metric_starts,
            ..self
        }
    }

    pub(super) fn metric_start(&self, stage: &str) -> Option<&TreeId> {
        self.metric_starts.get(stage)
    }

    /// One for each stage that has a metric.
    pub fn yardsticks(&self, repo: &Repo) -> Result<Vec<Yardstick>> {
        let files = repo.files(&self.tree)?;
        let metrics = self.task.metrics();
        Ok(metrics
            .map(|(_, metric)| Yardstick::of(metric, &files, &self.inventory))
            .collect())
    }

    /// The tracked files of those.
    pub fn yardstick_files(&self, repo: &Repo) -> Result<Vec<RepoPath>> {
        let mut paths = Vec::new();
        for yardstick in self.yardsticks(repo)? {
            let tracked = repo.entries(&self.tree)?.into_iter().map(|(path, _)| path);
            paths.extend(tracked.filter(|path| yardstick.has(path)));
        }
        Ok(paths)
    }

    pub fn set_grants(&mut self, grants: Grants) {
        self.grants = grants;
    }

    /// If the start has no results yet, takes them from this evidence.
    pub(super) fn or_measured_by(&self, evidence: &Evidence) -> Baseline {
        if self.results.is_some() {
            return self.clone();
        }
        // If nothing else is wrong, a flaky test is what the task is about. Counting it as failed
        // makes it prove that it passes reliably.
        let mut results = StartResults::of(evidence);
        for test in evidence.flaky_tests() {
            results.tests.insert(test.clone(), Status::Failed);
        }
        self.clone().with_results(results)
    }

    /// Takes in the tests that a person has added, changed or fixed since the start.
    pub fn with_persons_tests(self, evidence: &Evidence) -> Baseline {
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
        self.with_results(new)
    }

    pub(super) fn is_measured(&self) -> bool {
        self.results.is_some()
    }

    pub fn task(&self) -> &Task {
        &self.task
    }

    pub fn tree(&self) -> &TreeId {
        &self.tree
    }

    pub fn inventory(&self) -> &Inventory {
        &self.inventory
    }

    /// Empty while the start has not been measured.
    pub fn results(&self) -> &StartResults {
        static UNMEASURED: LazyLock<StartResults> = LazyLock::new(StartResults::default);
        self.results.as_ref().unwrap_or(&UNMEASURED)
    }

    /// Ties each test to its source in `now`, and lists the tests of targets that do not build.
    pub(super) fn identify_tests(
        &self,
        now: &Inventory,
        revisions: &[Revision],
        evidence: &mut Evidence,
    ) {
        self.tests
            .identify(self.results.as_ref(), revisions, now, evidence);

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
        self.grants.weigh(&self.task, findings)
    }

    /// The findings that the checkpoint hands on, less those about a test that runs again.
    pub(super) fn carried_findings(&self, evidence: &Evidence) -> Vec<Finding> {
        let mut carried = self.grants.standing.clone();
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
