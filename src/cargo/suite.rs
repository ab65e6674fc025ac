//! Builds and runs the tests of the tree that is checked out, and runs some again on request.

use std::collections::BTreeMap;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;

use super::artifacts::Artifacts;
use super::deadlines::Deadlines;
use super::doctest_cache::DoctestCache;
use super::merging::Merging;
use super::outcome::{Outcomes, TestOutcome, add_results, is_whole_process};
use super::plain_request::PlainRequest;
use super::plain_test::test_plainly;
use super::plan::TestPlan;
use super::queue::TestQueue;
use super::run_options::{RunOptions, Tests, Unwatched};
use super::rustdoc::{self, DoctestSearch};
use super::schedule::{self, BuiltTests};
use super::tally::Tally;
use super::target_states::{self, EndedBuild};
use super::test_binary::TestBinary;
use super::test_program::{TestProgram, TestPrograms};
use super::worker::{self, TargetRun};
use super::workspace::Workspace;
use crate::model::evidence::{Evidence, Status, TargetState};
use crate::model::layout::TargetId;
use crate::model::progress::Silent;
use crate::model::task::{Runner, Task};

const MOST_WORKERS: usize = 256;

#[derive(Default)]
pub struct Suite {
    /// The test programs of the last build.
    programs: TestPrograms,
    /// The test binaries of the build that `pin` kept.
    pinned: BTreeMap<TargetId, TestBinary>,
    deadlines: Deadlines,
    merging: Merging,
    doctest_cache: DoctestCache,
    built_at: Option<SystemTime>,
    /// What cargo or nextest could run of the last build.
    runnable: PlainRequest,
}

impl Suite {
    /// Builds every selected target, and runs the tests that the plan wants. A target that is
    /// built and not wanted counts as built, with no results. The caller fills in the evidence's
    /// `tree`.
    pub fn run(
        &mut self,
        workspace: &Workspace,
        task: &Task,
        plan: &TestPlan,
        tally: &Tally,
    ) -> Result<(Evidence, Artifacts)> {
        if task.selection.runner == Runner::Own {
            return self.build_and_test(workspace, task, plan, tally);
        }
        let only_build = TestPlan::of(&|_| false);
        let (mut evidence, artifacts) = self.build_and_test(workspace, task, &only_build, tally)?;
        let request = self.request(task, plan.wants);
        if !request.targets.is_empty() {
            let began = Instant::now();
            let results = test_plainly(workspace, &task.selection, &request, tally)?;
            for target in &request.targets {
                self.note_test_run(
                    target,
                    began.elapsed(),
                    results.tests.values().map(|it| it.status),
                );
            }
            evidence.tests = results.tests;
            evidence.errors.extend(results.errors);
        }
        Ok((evidence, artifacts))
    }

    fn request(&self, task: &Task, wants: impl Fn(&TargetId) -> bool) -> PlainRequest {
        let mut request = self.runnable.narrowed_to(wants);
        let limits = request
            .targets
            .iter()
            .map(|it| self.deadlines.for_tests(task, it).last);
        request.patience = limits.max().unwrap_or_default();
        request.build_timeout = self.build_timeout(task);
        request
    }

    /// A hang must not stretch the next deadline.
    fn note_test_run(
        &mut self,
        target: &TargetId,
        took: Duration,
        mut results: impl Iterator<Item = Status>,
    ) {
        let hung = results.any(|status| status == Status::TimedOut);
        self.deadlines
            .note_test_run(target, if hung { Duration::ZERO } else { took });
    }

    fn build_and_test(
        &mut self,
        workspace: &Workspace,
        task: &Task,
        plan: &TestPlan,
        tally: &Tally,
    ) -> Result<(Evidence, Artifacts)> {
        let queue = TestQueue::new();
        let (built, runs) = self.build_while_testing(workspace, task, plan, &queue, tally)?;
        if built.build.succeeded {
            self.deadlines.note_successful_build(built.took);
        }
        self.built_at = Some(built.ended_at);
        self.programs = built.programs;
        self.doctest_cache
            .keep(&self.programs, workspace, &built.build);

        let ended = EndedBuild {
            build: &built.build,
            programs: &self.programs,
            was_stopped: queue.is_stopped() || plan.only.is_some(),
        };
        let mut evidence = Evidence {
            targets: target_states::before_results(
                workspace.layout(),
                &task.selection,
                plan,
                &ended,
            ),
            errors: built.build.errors,
            features: built.build.features,
            ..Evidence::default()
        };
        for run in runs {
            // A run for one test alone leaves the rest of the suite to come.
            if let Some(took) = run.took
                && plan.only.is_none()
            {
                evidence
                    .targets
                    .insert(run.target.clone(), TargetState::Built);
                self.note_test_run(&run.target, took, run.outcomes.values().map(|it| it.status));
            }
            if let Some(TestProgram::Doctests(doctests)) = self.programs.get(&run.target)
                && doctests.can_merge()
            {
                self.merging.note_run(&run.target, run.outcomes.len());
            }
            add_results(&mut evidence, workspace, run.target, run.outcomes);
        }
        let targets = evidence.targets.keys();
        let beyond_cargo = targets.filter(|it| workspace.is_beyond_cargo(it, &task.selection));
        evidence.beyond_cargo = beyond_cargo.cloned().collect();
        self.runnable = PlainRequest::for_all_of(&evidence);
        Ok((evidence, built.build.artifacts))
    }

    fn build_while_testing(
        &self,
        workspace: &Workspace,
        task: &Task,
        plan: &TestPlan,
        queue: &TestQueue,
        tally: &Tally,
    ) -> Result<(BuiltTests, Vec<TargetRun>)> {
        thread::scope(|scope| {
            // The first test needs the toolchain, so it is loaded during the build. Any error
            // comes up again then.
            scope.spawn(|| workspace.toolchain().ok());
            let mut workers = Vec::new();
            for _ in 0..worker_count(task) {
                workers.push(scope.spawn(|| {
                    worker::work(queue, task, plan, &self.deadlines, &self.merging, tally)
                }));
            }

            let timeout = self.build_timeout(task);
            let built = schedule::build_and_queue(
                workspace,
                &task.selection,
                plan,
                queue,
                &self.doctest_cache,
                timeout,
                tally,
            );
            if built.is_err() {
                queue.stop();
            }
            queue.close();

            let built = built?;
            let mut runs = Vec::new();
            for worker in workers {
                match worker.join() {
                    Ok(finished) => runs.extend(finished?),
                    Err(panic) => std::panic::resume_unwind(panic),
                }
            }
            Ok((built, runs))
        })
    }

    pub fn take_times_from(&mut self, other: &Suite) {
        self.deadlines.take_test_runs_from(&other.deadlines);
    }

    pub fn forget_test_times(&mut self) {
        self.deadlines.forget_test_runs();
    }

    /// When the last build ended.
    pub fn built_at(&self) -> Option<SystemTime> {
        self.built_at
    }

    /// The limit for one build, lint or check.
    pub fn build_timeout(&self, task: &Task) -> Duration {
        self.deadlines.for_build(task)
    }

    /// Builds the libraries of the tree that is checked out, and makes their doctests ready to run.
    fn find_doctests(&mut self, workspace: &Workspace, task: &Task) -> Result<()> {
        let search = rustdoc::find_doctests(workspace, &task.selection, self.build_timeout(task))?;
        self.programs.retain(|target, _| !target.is_doctests());
        if let DoctestSearch::Found(found) = search {
            for doctests in found {
                let target = doctests.target().clone();
                self.programs
                    .insert(target, TestProgram::Doctests(Box::new(doctests)));
            }
        }
        Ok(())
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
        if task.selection.runner != Runner::Own {
            return self.rerun_plainly(workspace, task, target, tests);
        }
        if target.is_doctests() && !self.programs.contains_key(target) {
            self.find_doctests(workspace, task)?;
        }
        let options = self.rerun_options(task, target);
        match self.programs.get(target) {
            Some(TestProgram::Binary(binary)) => binary.run(tests, options),
            Some(TestProgram::Doctests(doctests)) => Ok(doctests.run(tests, options)?.outcomes),
            None => Ok(Outcomes::new()),
        }
    }

    fn rerun_plainly(
        &self,
        workspace: &Workspace,
        task: &Task,
        target: &TargetId,
        tests: Tests,
    ) -> Result<Outcomes> {
        let mut request = self.request(task, |other| other == target);
        request.is_whole_suite = false;
        if let Tests::Only(labels) = tests
            && !labels.iter().any(|label| is_whole_process(label))
        {
            request.only = labels.into();
        }
        let mut outcomes = Outcomes::new();
        for result in test_plainly(
            workspace,
            &task.selection,
            &request,
            &Tally::new(&Silent, 0),
        )?
        .tests
        .into_values()
        {
            let outcome = TestOutcome {
                output: result.output,
                ..TestOutcome::of(result.status)
            };
            outcomes.insert(result.label, outcome);
        }
        Ok(tests.pick_from(outcomes))
    }

    /// Returns whether the target's doctests were being merged.
    pub fn stop_merging(&mut self, target: &TargetId) -> bool {
        self.merging.turn_off(target)
    }

    /// Like `rerun`, but with the binary that `pin` kept.
    pub fn rerun_pinned(&self, task: &Task, target: &TargetId, tests: Tests) -> Result<Outcomes> {
        match self.pinned.get(target) {
            Some(binary) if task.selection.runner == Runner::Own => {
                binary.run(tests, self.rerun_options(task, target))
            }
            _ => Ok(Outcomes::new()),
        }
    }

    fn rerun_options<'a>(&self, task: &'a Task, target: &TargetId) -> RunOptions<'a> {
        RunOptions {
            selection: &task.selection,
            timeouts: self.deadlines.for_tests(task, target),
            watcher: &Unwatched,
        }
    }

    /// Keeps the last build's test binaries, so that a later failure can be tried on the
    /// checkpoint's code without building it again.
    pub fn pin(&mut self, folder: &Path) -> Result<()> {
        self.pinned.clear();
        if self.programs.is_empty() {
            return Ok(());
        }
        fs_err::create_dir_all(folder)?;
        for (number, (target, program)) in self.programs.iter().enumerate() {
            let path = folder.join(format!("{number}{}", std::env::consts::EXE_SUFFIX));
            if let TestProgram::Binary(binary) = program
                && let Some(linked) = binary.linked_at(path)
            {
                self.pinned.insert(target.clone(), linked);
            }
        }
        Ok(())
    }

    /// The longest that any target may go without finishing a test.
    pub fn patience(&self, task: &Task) -> Duration {
        let limits = self
            .deadlines
            .measured_targets()
            .map(|target| self.deadlines.for_tests(task, target).last);
        limits.max().unwrap_or_default()
    }
}

fn worker_count(task: &Task) -> usize {
    let wanted = match task.selection.test_jobs {
        Some(jobs) => jobs,
        None => thread::available_parallelism().map_or(1, usize::from),
    };
    wanted.min(MOST_WORKERS)
}
