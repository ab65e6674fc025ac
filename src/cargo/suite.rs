//! Runs the tests of a tree side by side as its build gives them, and again by themselves on request.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;

use super::feeder::{Feeder, Floor, Plan};
use super::libtest;
use super::unit::{Outcomes, Terms, Unit, stable_names};
use super::workspace::Workspace;
use crate::change::Id;
use crate::evidence::{Evidence, Status, TargetState, TestId, TestResult};
use crate::git::Repo;
use crate::layout::{Role, TargetId};
use crate::progress::Progress;
use crate::task::Task;
use crate::{files, paths};

const FIRST_BUILD: Duration = Duration::from_hours(2);
const LEAST_BUILD: Duration = Duration::from_mins(15);
const FIRST_TEST: Duration = Duration::from_mins(10);
const LEAST_TEST: Duration = Duration::from_secs(20);

/// Remembers the last build's units, for reruns, and how long things take, for deadlines.
#[derive(Default)]
pub struct Suite {
    units: BTreeMap<TargetId, Unit>,
    pinned: BTreeMap<TargetId, Unit>,
    first_build: Option<Duration>,
    longest: BTreeMap<TargetId, Duration>,
    pub built_at: Option<SystemTime>,
}

struct Finished {
    id: TargetId,
    outcomes: Outcomes,
    took: Option<Duration>,
}

impl Suite {
    pub fn build_timeout(&self, task: &Task) -> Duration {
        task.limits.build_timeout.unwrap_or(
            self.first_build
                .map_or(FIRST_BUILD, |first| LEAST_BUILD.max(first * 10)),
        )
    }

    fn terms<'a>(&self, task: &'a Task, id: &TargetId) -> Terms<'a> {
        let derived = self
            .longest
            .get(id)
            .map_or(FIRST_TEST, |longest| LEAST_TEST.max(*longest * 5));
        let (timeout, patience) = task
            .limits
            .test_timeout
            .map_or((derived, derived * 3), |given| (given, given));
        // Doctests are compiled within their run.
        let compiling = self
            .longest
            .get(id)
            .map_or(FIRST_TEST, |longest| *longest * 2);
        let patience = if id.role == Role::Doctests && task.limits.test_timeout.is_some() {
            patience.max(compiling.min(LEAST_TEST))
        } else {
            patience
        };
        Terms {
            skip: &task.selection.skip,
            timeout,
            patience,
            on_failure: &|_| {},
            wants_stop: &|| false,
        }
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
        let jobs = task
            .selection
            .test_jobs
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let ledger = workspace.expire(repo, tree);
        let mut feeder = Feeder::new(workspace, &task.selection, plan, &floor, queue);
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
                    .map(|worker| {
                        worker
                            .join()
                            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                    })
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
                let counts = outcomes
                    .values()
                    .all(|(status, _)| *status != Status::TimedOut);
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
        let next = || {
            queued
                .lock()
                .ok()?
                .recv()
                .ok()
                .filter(|_| !floor.stop.load(Ordering::Relaxed))
        };
        while let Some(unit) = next() {
            let is_binary = unit.id.role == Role::Tests;
            // A binary's failure is the clearer one, and quicker to confirm.
            let on_failure = |name: &str| {
                if (plan.alarm)(&unit.id, name)
                    && (is_binary || floor.binaries_waiting.load(Ordering::Relaxed) == 0)
                {
                    floor.stop.store(true, Ordering::Relaxed);
                }
            };
            // A binary is left to finish: cut short, it could leave a lock or a server behind for the next run.
            let wants_stop = || !is_binary && floor.stop.load(Ordering::Relaxed);
            let began = Instant::now();
            let (outcomes, whole) = unit.run(
                None,
                Terms {
                    on_failure: &on_failure,
                    wants_stop: &wants_stop,
                    ..self.terms(task, &unit.id)
                },
            )?;
            outcomes
                .iter()
                .filter(|(_, (status, _))| status.is_failure())
                .for_each(|(name, _)| on_failure(name));
            floor
                .binaries_waiting
                .fetch_sub(usize::from(is_binary), Ordering::Relaxed);
            finished.push(Finished {
                id: unit.id,
                outcomes,
                took: whole.then(|| began.elapsed()),
            });
        }
        Ok(finished)
    }

    /// Builds the libraries of the tree that is checked out, and makes their doctests ready for `rerun`.
    pub fn find_doctests(&mut self, workspace: &Workspace, task: &Task) -> Result<()> {
        let units = workspace
            .doctest_units(&task.selection, self.build_timeout(task))?
            .unwrap_or_default();
        self.units.retain(|id, _| id.role != Role::Doctests);
        self.units
            .extend(units.into_iter().map(|unit| (unit.id.clone(), unit)));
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

    fn run_unit(
        &self,
        task: &Task,
        unit: Option<&Unit>,
        only: Option<&[String]>,
    ) -> Result<Outcomes> {
        unit.map_or(Ok(Outcomes::new()), |unit| {
            Ok(unit.run(only, self.terms(task, &unit.id))?.0)
        })
    }

    /// Keeps the last build's binaries, so that a regression can be checked against them with no build.
    pub fn pin(&mut self, workspace: &Workspace) -> Result<()> {
        self.unpin(workspace)?;
        let folder = pin_folder(workspace);
        if !self.units.is_empty() {
            std::fs::create_dir_all(&folder)?;
        }
        let pins = self
            .units
            .values()
            .enumerate()
            .filter_map(|(number, unit)| {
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

fn results(
    workspace: &Workspace,
    id: &TargetId,
    outcomes: Outcomes,
) -> impl Iterator<Item = (TestId, TestResult)> {
    let names = if id.role == Role::Doctests {
        stable_names(outcomes.keys().cloned())
    } else {
        BTreeMap::new()
    };
    outcomes.into_iter().map(move |(label, (status, output))| {
        let place = libtest::doctest_parts(&label).filter(|_| id.role == Role::Doctests);
        let file = place
            .map(|(file, ..)| paths::relative(&workspace.root, &workspace.directory().join(file)));
        let test = TestId {
            target: id.clone(),
            name: names.get(&label).unwrap_or(&label).clone(),
        };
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
