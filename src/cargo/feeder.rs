//! Builds a tree once, and queues each test binary and each library's doctests as soon as it is safe to start.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;

use super::compile::Build;
use super::unit::{Harness, Unit};
use super::workspace::Workspace;
use crate::evidence::{Diagnostic, TargetState};
use crate::layout::{Role, TargetId, TargetKind};
use crate::progress::Progress;
use crate::task::Selection;

pub struct Plan<'a> {
    pub wants: &'a (dyn Fn(&TargetId) -> bool + Sync),
    /// Whether this test's failure ends the run early. A doctest is given by its label.
    pub alarm: &'a (dyn Fn(&TargetId, &str) -> bool + Sync),
}

/// What the building thread and the test threads share.
#[derive(Default)]
pub(super) struct Floor {
    pub stop: AtomicBool,
    pub binaries_waiting: AtomicUsize,
}

pub(super) struct Feeder<'a> {
    workspace: &'a Workspace,
    selection: &'a Selection,
    plan: &'a Plan<'a>,
    floor: &'a Floor,
    pub queue: Option<mpsc::Sender<Unit>>,
    pub units: BTreeMap<TargetId, Unit>,
    error: Option<anyhow::Error>,
}

impl<'a> Feeder<'a> {
    pub fn new(
        workspace: &'a Workspace,
        selection: &'a Selection,
        plan: &'a Plan<'a>,
        floor: &'a Floor,
        queue: mpsc::Sender<Unit>,
    ) -> Feeder<'a> {
        Feeder {
            workspace,
            selection,
            plan,
            floor,
            queue: Some(queue),
            units: BTreeMap::new(),
            error: None,
        }
    }

    /// Everything that the selection should give, each with whether it depends on features.
    fn expected(&self) -> Vec<(TargetId, bool)> {
        let selected = self
            .workspace
            .layout
            .targets()
            .filter(|(package, _)| self.selection.includes(&package.name));
        let each = selected.flat_map(|(package, target)| {
            let is_code = matches!(
                target.kind,
                TargetKind::Lib | TargetKind::Bin | TargetKind::Example
            );
            let roles = [
                (Role::Code, is_code),
                (Role::Tests, target.test),
                (Role::Doctests, target.doctest),
            ];
            roles.into_iter().filter(|(_, has)| *has).map(|(role, _)| {
                (
                    package.id(target, role),
                    !target.required_features.is_empty(),
                )
            })
        });
        each.collect()
    }

    pub fn feed(
        &mut self,
        timeout: Duration,
        progress: &dyn Progress,
    ) -> Result<(Build, Duration, SystemTime)> {
        progress.step("Building", "the tests");
        // A test may start any program or load any library of the workspace, and must not find a stale one.
        let code: Vec<_> = self
            .expected()
            .into_iter()
            .map(|(id, _)| id)
            .filter(|id| id.role == Role::Code)
            .collect();
        let (workspace, selection, stop, began) = (
            self.workspace,
            self.selection,
            &self.floor.stop,
            Instant::now(),
        );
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
            let mut broken = build
                .errors
                .iter()
                .filter_map(|error| error.target.as_ref());
            test.kind == TargetKind::Test
                && broken.any(|bin| {
                    bin.kind == TargetKind::Bin
                        && bin.package == test.package
                        && !build.artifacts.contains_key(bin)
                })
        };
        for (id, artifact) in &build.artifacts {
            let Some(executable) = artifact.executable.clone().filter(|_| {
                id.role == Role::Tests && !self.units.contains_key(id) && !lacks_bin(id)
            }) else {
                continue;
            };
            let libtest = self
                .workspace
                .layout
                .target(id)
                .is_none_or(|target| target.harness);
            let has_runner = self
                .workspace
                .toolchain()
                .is_ok_and(|toolchain| !toolchain.runner.is_empty());
            match self.workspace.test_command(id, &executable, build) {
                Ok(command) => self.add(Unit {
                    id: id.clone(),
                    harness: Harness::Binary {
                        executable,
                        command: Arc::new(command),
                        libtest,
                        has_runner,
                    },
                }),
                Err(error) => self.error = Some(error),
            }
        }
    }

    fn queue_doctests(&mut self, build: &mut Build, timeout: Duration) -> Result<()> {
        let libraries = self
            .expected()
            .into_iter()
            .map(|(id, _)| id)
            .filter(|id| id.role == Role::Doctests);
        let built: Vec<_> = libraries
            .filter(|id| build.artifacts.contains_key(&id.in_role(Role::Code)))
            .collect();
        if !built.iter().any(self.plan.wants) {
            return Ok(());
        }
        let mut found = self.workspace.doctest_units(self.selection, timeout)?;
        if found.is_err() && !build.succeeded {
            // One broken library would hide the doctests of all the others.
            found = self.workspace.doctest_units(
                &Selection {
                    packages: built.into_iter().map(|id| id.package).collect(),
                    ..self.selection.clone()
                },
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
            self.floor
                .binaries_waiting
                .fetch_add(usize::from(unit.id.role == Role::Tests), Ordering::Relaxed);
            queue.send(unit.clone()).ok();
        }
        self.units.insert(unit.id.clone(), unit);
    }

    /// The state of each target before any results are in.
    pub fn states(&self, build: &Build, stopped: bool) -> BTreeMap<TargetId, TargetState> {
        let has_errors: BTreeSet<_> = build
            .errors
            .iter()
            .filter_map(|error| error.target.clone())
            .collect();
        let state = |(id, optional): (TargetId, bool)| {
            let wanted = id.role != Role::Code && (self.plan.wants)(&id);
            let is_built = self.units.contains_key(&id)
                || (id.role == Role::Code || id.role == Role::Doctests && !wanted)
                    && build.artifacts.contains_key(&id.in_role(Role::Code));
            let state = match (is_built, stopped) {
                (true, _) if !wanted => TargetState::Built,
                (true, _) | (false, true) => TargetState::NotRun,
                _ if build.succeeded
                    || optional && !has_errors.contains(&id.in_role(Role::Code)) =>
                {
                    return None;
                }
                _ => TargetState::Broken,
            };
            Some((id, state))
        };
        self.expected().into_iter().filter_map(state).collect()
    }
}
