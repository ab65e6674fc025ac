//! Builds a tree once, and queues each test program as soon as it is safe to start.

use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;

use super::compile::{self, BuildWatcher};
use super::doctest_cache::DoctestCache;
use super::messages::Build;
use super::plan::TestPlan;
use super::queue::TestQueue;
use super::rustdoc::{self, DoctestSearch};
use super::tally::Tally;
use super::target_states::expected_targets;
use super::test_binary::TestBinary;
use super::test_program::{TestProgram, TestPrograms};
use super::workspace::Workspace;
use crate::model::evidence::Diagnostic;
use crate::model::layout::{TargetId, TargetKind};
use crate::model::progress::Progress;
use crate::model::task::Selection;

pub struct BuiltTests {
    pub build: Build,
    /// These include the programs that the plan does not want, so that they can be run later.
    pub programs: TestPrograms,
    pub took: Duration,
    pub ended_at: SystemTime,
}

pub fn build_and_queue(
    workspace: &Workspace,
    selection: &Selection,
    plan: &TestPlan,
    queue: &TestQueue,
    cache: &DoctestCache,
    timeout: Duration,
    tally: &Tally,
) -> Result<BuiltTests> {
    let progress = tally.progress;
    let expected = expected_targets(workspace.layout(), selection);
    let mut needed_at_run_time = expected.clone();
    needed_at_run_time.retain(|target| target.is_code() && !workspace.is_only_linked(target));
    let mut scheduler = Scheduler {
        workspace,
        selection,
        plan,
        queue,
        cache,
        expected,
        needed_at_run_time,
        progress,
        programs: TestPrograms::new(),
        error: None,
    };
    progress.step("Building", "the tests");
    let began = Instant::now();
    let only = plan.only.map(|test| &test.target);
    let mut build = compile::build_tests(workspace, selection, only, timeout, &mut scheduler)?;
    let took = began.elapsed();
    let ended_at = SystemTime::now();

    if !queue.is_stopped() {
        progress.step("Testing", "");
        tally.add(0);
        scheduler.queue_binaries(&build);
        scheduler.queue_doctests(&mut build, timeout)?;
    }
    if let Some(error) = scheduler.error {
        return Err(error);
    }
    Ok(BuiltTests {
        build,
        programs: scheduler.programs,
        took,
        ended_at,
    })
}

struct Scheduler<'a> {
    workspace: &'a Workspace,
    selection: &'a Selection,
    plan: &'a TestPlan<'a>,
    queue: &'a TestQueue,
    cache: &'a DoctestCache,
    progress: &'a dyn Progress,
    expected: Vec<TargetId>,
    needed_at_run_time: Vec<TargetId>,
    programs: TestPrograms,
    /// A watcher cannot fail, so an error waits here until the build has ended.
    error: Option<anyhow::Error>,
}

impl BuildWatcher for Scheduler<'_> {
    fn artifact_built(&mut self, so_far: &Build) {
        // A test must not find a stale program or shared library, so none starts until all of the
        // workspace's are built.
        let is_built = |target: &TargetId| so_far.artifacts.contains(target);
        if !self.needed_at_run_time.iter().all(is_built) {
            return;
        }
        self.queue_binaries(so_far);
        // A binary shows a regression sooner, so doctests take only the core that its build leaves.
        let binaries = self
            .expected
            .iter()
            .filter(|target| target.is_test_binary());
        if binaries.filter(|target| !is_built(target)).count() <= 1 {
            self.queue_known_doctests(so_far);
        }
    }

    fn wants_stop(&self) -> bool {
        self.queue.is_stopped()
    }

    fn progress(&self) -> &dyn Progress {
        self.progress
    }
}

impl Scheduler<'_> {
    fn queue_binaries(&mut self, build: &Build) {
        let mut artifacts = Vec::from_iter(build.artifacts.iter());
        artifacts.sort_by_key(|(target, _)| !(self.plan.goes_first)(target));
        for (target, artifact) in artifacts {
            let Some(executable) = &artifact.executable else {
                continue;
            };
            if !target.is_test_binary()
                || self.programs.contains_key(target)
                || needs_broken_bin(target, build)
            {
                continue;
            }
            match TestBinary::new(self.workspace, target, executable, build) {
                Ok(binary) => self.add(TestProgram::Binary(Box::new(binary))),
                Err(error) => self.error = Some(error),
            }
        }
    }

    fn queue_known_doctests(&mut self, build: &Build) {
        for doctests in self.cache.ready_after(build, self.workspace) {
            self.add(TestProgram::Doctests(Box::new(doctests.clone())));
        }
    }

    fn queue_doctests(&mut self, build: &mut Build, timeout: Duration) -> Result<()> {
        self.queue_known_doctests(build);
        let buildable: Vec<&TargetId> = self
            .expected
            .iter()
            .filter(|target| target.is_doctests() && build.artifacts.contains(&target.as_code()))
            .collect();
        let is_missing = |target| (self.plan.wants)(target) && !self.programs.contains_key(target);
        if !buildable.iter().copied().any(is_missing) {
            return Ok(());
        }

        let mut search = rustdoc::find_doctests(self.workspace, self.selection, timeout)?;
        if matches!(search, DoctestSearch::CargoFailed { .. }) && !build.succeeded {
            // One broken library would hide the doctests of all the others.
            let without_broken = Selection {
                packages: buildable
                    .iter()
                    .map(|target| target.package.clone())
                    .collect(),
                ..self.selection.clone()
            };
            search = rustdoc::find_doctests(self.workspace, &without_broken, timeout)?;
        }
        match search {
            DoctestSearch::Found(found) => {
                for doctests in found {
                    self.add(TestProgram::Doctests(Box::new(doctests)));
                }
            }
            DoctestSearch::CargoFailed { stderr } => {
                let summary = "`cargo test --doc` failed".to_owned();
                build.succeeded = false;
                build.errors.push(Diagnostic::of_cargo(summary, stderr));
            }
        }
        Ok(())
    }

    fn add(&mut self, program: TestProgram) {
        if self.programs.contains_key(program.target()) {
            return;
        }
        if (self.plan.wants)(program.target()) {
            self.queue.push(program.clone());
        }
        self.programs.insert(program.target().clone(), program);
    }
}

/// An integration test may start its package's programs. If one of those does not build, the test
/// would run a stale copy of it.
fn needs_broken_bin(test: &TargetId, build: &Build) -> bool {
    if test.kind != TargetKind::Test {
        return false;
    }
    let mut with_errors = build
        .errors
        .iter()
        .filter_map(|error| error.target.as_ref());
    with_errors.any(|target| {
        target.kind == TargetKind::Bin
            && target.package == test.package
            && !build.artifacts.contains(target)
    })
}
