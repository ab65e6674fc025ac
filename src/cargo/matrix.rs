//! One suite for the task's own flags, and one for each entry of `matrix`.
//!
//! A `Suite` knows nothing of configurations. They are added to the ids that it gives out, and
//! taken off the ids that it is given.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::artifacts::Artifacts;
use super::compile::{self, Onlooker};
use super::outcome::Outcomes;
use super::plan::TestPlan;
use super::run_options::Tests;
use super::suite::Suite;
use super::tally::Tally;
use super::workspace::Workspace;
use crate::model::evidence::Evidence;
use crate::model::layout::{TargetId, TargetKind};
use crate::model::progress::Silent;
use crate::model::task::Task;
use crate::util::files;

#[derive(Default)]
pub struct Suites {
    /// By entry of `matrix`. `None` stands for the task's own flags.
    by_configuration: BTreeMap<Option<String>, Suite>,
}

impl Suites {
    /// Builds every selected target in every configuration, and runs the tests that the plan
    /// wants. The caller fills in the evidence's `tree`.
    pub fn run(
        &mut self,
        workspace: &Workspace,
        task: &Task,
        plan: &TestPlan,
        tally: &Tally,
    ) -> Result<(Evidence, Artifacts)> {
        let mut evidence = Evidence::default();
        let mut artifacts = Artifacts::default();
        for configuration in task.selection.configurations() {
            if plan
                .only
                .is_some_and(|test| test.target.configuration.as_deref() != configuration)
            {
                continue;
            }
            let plan = TestPlan {
                goes_first: &|target| (plan.goes_first)(&target.in_configuration(configuration)),
                only: plan.only,
                wants: &|target| (plan.wants)(&target.in_configuration(configuration)),
                stops_at: &|target, label| {
                    (plan.stops_at)(&target.in_configuration(configuration), label)
                },
            };
            let task = in_configuration(task, configuration);
            let suite = self.suite_mut(configuration);
            let (found, built) = suite.run(workspace, &task, &plan, tally)?;
            evidence.add_configuration(configuration, found);
            artifacts.extend(built);
            if evidence.stopped_early() {
                break;
            }
        }
        Ok((evidence, artifacts))
    }

    /// For another checkout, whose tests then need not wait long for a hang.
    pub fn take_times_from(&mut self, other: &Suites) {
        for (configuration, suite) in &other.by_configuration {
            self.suite_mut(configuration.as_deref())
                .take_times_from(suite);
        }
    }

    /// For when slower tests are to run than before.
    pub fn forget_test_times(&mut self) {
        self.by_configuration
            .values_mut()
            .for_each(Suite::forget_test_times);
    }

    /// When the last build ended.
    pub fn built_at(&self) -> Option<SystemTime> {
        self.by_configuration
            .values()
            .filter_map(Suite::built_at)
            .max()
    }

    /// The limit for one build, lint or check.
    pub fn build_timeout(&self, task: &Task) -> Duration {
        match self.by_configuration.get(&None) {
            Some(suite) => suite.build_timeout(task),
            None => Suite::default().build_timeout(task),
        }
    }

    /// The longest that any target may go without finishing a test.
    pub fn patience(&self, task: &Task) -> Duration {
        self.by_configuration
            .values()
            .map(|suite| suite.patience(task))
            .max()
            .unwrap_or_default()
    }

    /// Runs tests of the last build again, with nothing else running. A target that was not built
    /// gives no outcomes.
    pub fn rerun(
        &mut self,
        workspace: &Workspace,
        task: &Task,
        target: &TargetId,
        tests: Tests,
    ) -> Result<Outcomes> {
        let timeout = self.build_timeout(task);
        let Some(suite) = self.by_configuration.get_mut(&target.configuration) else {
            return Ok(Outcomes::new());
        };
        // All configurations of a profile put their programs in one place, so cargo has to put
        // this one's back.
        if !task.selection.matrix.is_empty()
            && workspace.selects_any(TargetKind::Bin, &task.selection)
        {
            let selection = task
                .selection
                .in_configuration(target.configuration.as_deref());
            compile::build_tests(workspace, &selection, None, timeout, &mut Onlooker(&Silent))?;
        }
        let task = in_configuration(task, target.configuration.as_deref());
        suite.rerun(workspace, &task, &target.in_configuration(None), tests)
    }

    /// Returns whether the target's doctests were being compiled as one program.
    pub fn stop_merging(&mut self, target: &TargetId) -> bool {
        self.suite_mut(target.configuration.as_deref())
            .stop_merging(&target.in_configuration(None))
    }

    /// Like `rerun`, but with the binary that `pin` kept.
    pub fn rerun_pinned(&self, task: &Task, target: &TargetId, tests: Tests) -> Result<Outcomes> {
        match self.by_configuration.get(&target.configuration) {
            Some(suite) => suite.rerun_pinned(task, &target.in_configuration(None), tests),
            None => Ok(Outcomes::new()),
        }
    }

    /// Keeps the last build's test binaries, where later builds do not replace them.
    pub fn pin(&mut self, workspace: &Workspace) -> Result<()> {
        files::remove(&pin_folder(workspace))?;
        for (number, suite) in self.by_configuration.values_mut().enumerate() {
            suite.pin(&pin_folder(workspace).join(number.to_string()))?;
        }
        Ok(())
    }

    fn suite_mut(&mut self, configuration: Option<&str>) -> &mut Suite {
        let key = configuration.map(String::from);
        self.by_configuration.entry(key).or_default()
    }
}

fn in_configuration(task: &Task, configuration: Option<&str>) -> Task {
    Task {
        selection: task.selection.in_configuration(configuration),
        ..task.clone()
    }
}

fn pin_folder(workspace: &Workspace) -> PathBuf {
    workspace.claim_own_folder().join("checkpoint")
}
