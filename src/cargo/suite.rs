//! Builds a tree once and runs its tests: each binary as soon as it is linked, with the doctests alongside.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;

use super::compile::Build;
use super::libtest;
use super::unit::{Harness, Outcomes, Terms, Unit, stable_names};
use super::workspace::Workspace;
use crate::change::Id;
use crate::evidence::{Diagnostic, Evidence, TargetState, TestId, TestResult};
use crate::git::Repo;
use crate::layout::{Role, TargetId, TargetKind};
use crate::progress::Progress;
use crate::task::{Selection, Task};
use crate::{files, paths};

const FIRST_BUILD: Duration = Duration::from_hours(2);
const LEAST_BUILD: Duration = Duration::from_mins(15);
const FIRST_TEST: Duration = Duration::from_mins(10);
const LEAST_TEST: Duration = Duration::from_secs(20);
/// After an alarm, running binaries get this long to finish, so that the report has their other failures too.
const WIND_DOWN: Duration = Duration::from_millis(100);

pub struct Plan<'a> {
    pub wants: &'a (dyn Fn(&TargetId) -> bool + Sync),
    /// Whether this test's failure ends the run early. A doctest is given by its label.
    pub alarm: &'a (dyn Fn(&TargetId, &str) -> bool + Sync),
}

/// Remembers the last build's units, for reruns, and how long things take, for deadlines.
#[derive(Default)]
pub struct Suite {
    units: BTreeMap<TargetId, Unit>,
    pinned: BTreeMap<TargetId, Unit>,
    first_build: Option<Duration>,
    longest: BTreeMap<TargetId, Duration>,
    pub built_at: Option<SystemTime>,
}

/// What the building thread and the test threads share.
#[derive(Default)]
struct Floor {
    alarm: OnceLock<Instant>,
    stop: AtomicBool,
    binaries_waiting: AtomicUsize,
}

struct Finished {
    id: TargetId,
    outcomes: Outcomes,
    took: Option<Duration>,
}

impl Suite {
    pub fn build_timeout(&self, task: &Task) -> Duration {
        task.limits.build_timeout.unwrap_or(self.first_build.map_or(FIRST_BUILD, |first| LEAST_BUILD.max(first * 10)))
    }

    fn terms<'a>(&self, task: &'a Task, id: &TargetId) -> Terms<'a> {
        let derived = self.longest.get(id).map_or(FIRST_TEST, |longest| LEAST_TEST.max(*longest * 5));
        let (timeout, patience) = task.limits.test_timeout.map_or((derived, derived * 3), |given| (given, given));
        // Doctests are compiled within their run.
        let compiling = self.longest.get(id).map_or(FIRST_TEST, |longest| *longest * 2);
        let patience = if id.role == Role::Doctests && task.limits.test_timeout.is_some() {
            patience.max(compiling.min(LEAST_TEST))
        } else {
            patience
        };
        Terms { skip: &task.selection.skip, timeout, patience, on_failure: &|_| {}, wants_stop: &|| false }
    }

    /// A target that is built and not wanted counts as built, with no results.
    pub fn run(
        &mut self,
        workspace: &Workspace,
        repo: &Repo,
        tree: &Id,
        task: &Task,
        plan: &Plan,
        progress: &dyn Progress,
    ) -> Result<Evidence> {
        let (floor, (queue, queued)) = (Floor::default(), mpsc::channel());
        let queued = Mutex::new(queued);
        let jobs =
            task.selection.test_jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let ledger = workspace.expire(repo, tree);
        let mut feeder = Feeder {
            workspace,
            selection: &task.selection,
            plan,
            floor: &floor,
            queue: Some(queue),
            units: BTreeMap::new(),
            error: None,
        };
        let this = &*self;
        let (built, finished) = std::thread::scope(|scope| {
            scope.spawn(|| workspace.toolchain().is_ok());
            let work = || this.work(&queued, task, plan, &floor);
            let workers: Vec<_> = (0..jobs.min(256)).map(|_| scope.spawn(work)).collect();
            let built = feeder.feed(this.build_timeout(task), progress);
            floor.stop.fetch_or(built.is_err(), Ordering::Relaxed);
            feeder.queue = None;
            (
                built,
                workers
                    .into_iter()
                    .map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                    .collect::<Result<Vec<_>>>(),
            )
        });
        let (build, took, built_at) = built?;
        workspace.record(ledger, &build)?;
        let stopped = floor.stop.load(Ordering::Relaxed);
        self.first_build = self.first_build.or(build.succeeded.then_some(took));
        self.built_at = Some(built_at);

        let mut evidence = Evidence {
            tree: tree.clone(),
            targets: feeder.states(&build, stopped),
            errors: build.errors,
            ..Evidence::default()
        };
        self.units = feeder.units;
        for Finished { id, outcomes, took } in finished?.into_iter().flatten() {
            if let Some(took) = took {
                evidence.targets.insert(id.clone(), TargetState::Built);
                // A hang must not stretch the next deadline, nor may a test that failed at once shorten it.
                let counts = outcomes.values().all(|(status, _)| *status != crate::evidence::Status::TimedOut);
                let longest = self.longest.entry(id.clone()).or_default();
                *longest = (*longest).max(if counts { took } else { Duration::ZERO });
            }
            evidence.tests.extend(results(workspace, &id, outcomes));
        }
        Ok(evidence)
    }

    fn work(
        &self,
        queued: &Mutex<mpsc::Receiver<Unit>>,
        task: &Task,
        plan: &Plan,
        floor: &Floor,
    ) -> Result<Vec<Finished>> {
        let mut finished = Vec::new();
        let next = || queued.lock().ok()?.recv().ok().filter(|_| !floor.stop.load(Ordering::Relaxed));
        while let Some(unit) = next() {
            let is_binary = unit.id.role == Role::Tests;
            // A binary's failure is the clearer one, and quicker to confirm.
            let on_failure = |name: &str| {
                if (plan.alarm)(&unit.id, name) && (is_binary || floor.binaries_waiting.load(Ordering::Relaxed) == 0) {
                    floor.alarm.get_or_init(Instant::now);
                    floor.stop.store(true, Ordering::Relaxed);
                }
            };
            let wants_stop = || {
                floor.stop.load(Ordering::Relaxed)
                    && !(is_binary && floor.alarm.get().is_some_and(|since| since.elapsed() < WIND_DOWN))
            };
            let began = Instant::now();
            let (outcomes, whole) = unit
                .run(None, Terms { on_failure: &on_failure, wants_stop: &wants_stop, ..self.terms(task, &unit.id) })?;
            outcomes.iter().filter(|(_, (status, _))| status.is_failure()).for_each(|(name, _)| on_failure(name));
            floor.binaries_waiting.fetch_sub(usize::from(is_binary), Ordering::Relaxed);
            finished.push(Finished { id: unit.id, outcomes, took: whole.then(|| began.elapsed()) });
        }
        Ok(finished)
    }

    /// Makes the last build's doctests ready for `rerun`, after a plan that wanted none.
    pub fn find_doctests(&mut self, workspace: &Workspace, task: &Task) -> Result<()> {
        let units = workspace.doctest_units(&task.selection, self.build_timeout(task))?.unwrap_or_default();
        self.units.extend(units.into_iter().map(|unit| (unit.id.clone(), unit)));
        Ok(())
    }

    /// Runs tests of the last build again, with nothing else running.
    pub fn rerun(&self, task: &Task, id: &TargetId, only: Option<&[String]>) -> Result<Outcomes> {
        self.run_unit(task, self.units.get(id), only)
    }

    /// Runs tests of the checkpoint's binary, if that was kept.
    pub fn rerun_pinned(&self, task: &Task, id: &TargetId, only: &[String]) -> Result<Outcomes> {
        self.run_unit(task, self.pinned.get(id), Some(only))
    }

    fn run_unit(&self, task: &Task, unit: Option<&Unit>, only: Option<&[String]>) -> Result<Outcomes> {
        unit.map_or(Ok(Outcomes::new()), |unit| Ok(unit.run(only, self.terms(task, &unit.id))?.0))
    }

    /// Keeps the last build's binaries, so that a regression can be checked against them with no build.
    pub fn pin(&mut self, workspace: &Workspace) -> Result<()> {
        self.unpin(workspace)?;
        let folder = pin_folder(workspace);
        if !self.units.is_empty() {
            std::fs::create_dir_all(&folder)?;
        }
        let pins =
            self.units.values().enumerate().filter_map(|(number, unit)| {
                unit.pinned(folder.join(format!("{number}{}", std::env::consts::EXE_SUFFIX)))
            });
        self.pinned = pins.map(|unit| (unit.id.clone(), unit)).collect();
        Ok(())
    }

    pub fn unpin(&mut self, workspace: &Workspace) -> Result<()> {
        self.pinned.clear();
        files::remove(&pin_folder(workspace))
    }
}

fn pin_folder(workspace: &Workspace) -> PathBuf {
    workspace.target.join("ralph/checkpoint")
}

fn results(workspace: &Workspace, id: &TargetId, outcomes: Outcomes) -> impl Iterator<Item = (TestId, TestResult)> {
    let names = if id.role == Role::Doctests { stable_names(outcomes.keys().cloned()) } else { BTreeMap::new() };
    outcomes.into_iter().map(move |(label, (status, output))| {
        let place = libtest::doctest_parts(&label).filter(|_| id.role == Role::Doctests);
        let file = place.map(|(file, ..)| paths::relative(&workspace.root, &workspace.directory().join(file)));
        let test = TestId { target: id.clone(), name: names.get(&label).unwrap_or(&label).clone() };
        (
            test,
            TestResult {
                file,
                line: place.map(|(.., line)| line),
                label: label.clone(),
                output,
                ..TestResult::new(status)
            },
        )
    })
}

/// Runs the build, and queues each unit once it is safe to start.
struct Feeder<'a> {
    workspace: &'a Workspace,
    selection: &'a Selection,
    plan: &'a Plan<'a>,
    floor: &'a Floor,
    queue: Option<mpsc::Sender<Unit>>,
    units: BTreeMap<TargetId, Unit>,
    error: Option<anyhow::Error>,
}

impl Feeder<'_> {
    /// Everything that the selection should give, each with whether it depends on features.
    fn expected(&self) -> Vec<(TargetId, bool)> {
        let selected = self.workspace.layout.targets().filter(|(package, _)| self.selection.includes(&package.name));
        let each = selected.flat_map(|(package, target)| {
            let is_code = matches!(target.kind, TargetKind::Lib | TargetKind::Bin | TargetKind::Example);
            let roles = [(Role::Code, is_code), (Role::Tests, target.test), (Role::Doctests, target.doctest)];
            roles
                .into_iter()
                .filter(|(_, has)| *has)
                .map(|(role, _)| (package.id(target, role), !target.required_features.is_empty()))
        });
        each.collect()
    }

    fn feed(&mut self, timeout: Duration, progress: &dyn Progress) -> Result<(Build, Duration, SystemTime)> {
        progress.step("Building", "the tests");
        // A test may start any program or load any library of the workspace, and must not find a stale one.
        let code: Vec<_> = self.expected().into_iter().map(|(id, _)| id).filter(|id| id.role == Role::Code).collect();
        let (workspace, selection, stop, began) = (self.workspace, self.selection, &self.floor.stop, Instant::now());
        let mut on_artifact = |build: &Build| {
            if code.iter().all(|id| build.artifacts.contains_key(id)) {
                self.queue_binaries(build);
            }
        };
        let mut build = workspace.build_tests(selection, timeout, stop, &mut on_artifact)?;
        let (took, built_at) = (began.elapsed(), SystemTime::now());
        if !stop.load(Ordering::Relaxed) {
            progress.step("Testing", "");
            self.queue_binaries(&build);
            self.queue_doctests(&mut build, timeout)?;
        }
        self.error.take().map_or(Ok((build, took, built_at)), Err)
    }

    fn queue_binaries(&mut self, build: &Build) {
        let lacks_bin = |test: &TargetId| {
            let mut broken = build.errors.iter().filter_map(|error| error.target.as_ref());
            test.kind == TargetKind::Test
                && broken.any(|bin| {
                    bin.kind == TargetKind::Bin && bin.package == test.package && !build.artifacts.contains_key(bin)
                })
        };
        for (id, artifact) in &build.artifacts {
            let Some(executable) = artifact
                .executable
                .clone()
                .filter(|_| id.role == Role::Tests && !self.units.contains_key(id) && !lacks_bin(id))
            else {
                continue;
            };
            let libtest = self.workspace.layout.target(id).is_none_or(|target| target.harness);
            let has_runner = self.workspace.toolchain().is_ok_and(|toolchain| !toolchain.runner.is_empty());
            match self.workspace.test_command(id, &executable, build) {
                Ok(command) => self.add(Unit {
                    id: id.clone(),
                    harness: Harness::Binary { executable, command: Arc::new(command), libtest, has_runner },
                }),
                Err(error) => self.error = Some(error),
            }
        }
    }

    fn queue_doctests(&mut self, build: &mut Build, timeout: Duration) -> Result<()> {
        let libraries = self.expected().into_iter().map(|(id, _)| id).filter(|id| id.role == Role::Doctests);
        let built: Vec<_> = libraries.filter(|id| build.artifacts.contains_key(&id.in_role(Role::Code))).collect();
        if !built.iter().any(self.plan.wants) {
            return Ok(());
        }
        let mut found = self.workspace.doctest_units(self.selection, timeout)?;
        if found.is_err() && !build.succeeded {
            // One broken library would hide the doctests of all the others.
            found = self.workspace.doctest_units(
                &Selection { packages: built.into_iter().map(|id| id.package).collect(), ..self.selection.clone() },
                timeout,
            )?;
        }
        match found {
            Ok(units) => units.into_iter().for_each(|unit| self.add(unit)),
            Err(rendered) => {
                build.succeeded = false;
                build.errors.push(Diagnostic {
                    target: None,
                    file: None,
                    line: None,
                    summary: "`cargo test --doc` failed".into(),
                    rendered,
                });
            }
        }
        Ok(())
    }

    fn add(&mut self, unit: Unit) {
        if let Some(queue) = self.queue.as_ref().filter(|_| (self.plan.wants)(&unit.id)) {
            self.floor.binaries_waiting.fetch_add(usize::from(unit.id.role == Role::Tests), Ordering::Relaxed);
            queue.send(unit.clone()).ok();
        }
        self.units.insert(unit.id.clone(), unit);
    }

    /// The state of each target before any results are in.
    fn states(&self, build: &Build, stopped: bool) -> BTreeMap<TargetId, TargetState> {
        let has_errors: BTreeSet<_> = build.errors.iter().filter_map(|error| error.target.clone()).collect();
        let state = |(id, optional): (TargetId, bool)| {
            let wanted = id.role != Role::Code && (self.plan.wants)(&id);
            let is_built = self.units.contains_key(&id)
                || (id.role == Role::Code || id.role == Role::Doctests && !wanted)
                    && build.artifacts.contains_key(&id.in_role(Role::Code));
            let state = match (is_built, stopped) {
                (true, _) if !wanted => TargetState::Built,
                (true, _) | (false, true) => TargetState::NotRun,
                _ if build.succeeded || optional && !has_errors.contains(&id.in_role(Role::Code)) => return None,
                _ => TargetState::Broken,
            };
            Some((id, state))
        };
        self.expected().into_iter().filter_map(state).collect()
    }
}
