//! Runs tests as anyone else would, through `cargo test`. We add only `--no-fail-fast`, flags for
//! cargo's own output, and `--skip`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::messages::Build;
use super::nextest;
use super::outcome::{add_results, is_whole_process};
use super::plain_output::{Heading, Transcript};
use super::plain_request::PlainRequest;
use super::room::verify_room;
use super::tally::Tally;
use super::workspace::Workspace;
use crate::model::evidence::{Diagnostic, Evidence, Status};
use crate::model::layout::TargetId;
use crate::model::task::{Runner, Selection};
use crate::process::{Command, Lines, Role, Stream, Watcher};

/// Runs the tests in each configuration. The evidence has only their results, and any complaint of
/// cargo itself.
pub fn test_plainly(
    workspace: &Workspace,
    selection: &Selection,
    request: &PlainRequest,
    tally: &Tally,
) -> Result<Evidence> {
    let mut evidence = Evidence::default();
    for configuration in selection.configurations() {
        let selection = selection.in_configuration(configuration);
        let request = request.of_configuration(&selection.configuration);
        if request.targets.is_empty() {
            continue;
        }
        let found = if selection.runner == Runner::Nextest {
            run_with_nextest(workspace, &selection, &request, tally)?
        } else {
            run(workspace, &selection, &request, tally)?
        };
        evidence.extend(found);
    }
    Ok(evidence)
}

/// Cargo runs what nextest cannot: doctests, and a harness that lists no cases for it.
fn run_with_nextest(
    workspace: &Workspace,
    selection: &Selection,
    request: &PlainRequest,
    tally: &Tally,
) -> Result<Evidence> {
    let is_harness = |it: &TargetId| it.is_test_binary() && !workspace.uses_libtest(it);
    let mut libtest = request.narrowed_to(|it| !is_harness(it));
    libtest.targets.retain(TargetId::is_test_binary);
    let mut evidence = nextest::run(workspace, selection, &libtest)?;
    tally.add(evidence.tests.len());

    let mut for_cargo = request.narrowed_to(TargetId::is_doctests);
    for_cargo.is_whole_suite = false;
    for harness in request.targets.iter().filter(|it| is_harness(it)) {
        let cases = nextest::run(
            workspace,
            selection,
            &request.narrowed_to(|it| it == harness),
        )?;
        if cases.tests.values().all(|it| is_whole_process(&it.label)) {
            for_cargo.targets.insert(harness.clone());
        } else {
            evidence.extend(cases);
        }
    }
    evidence.extend(run(workspace, selection, &for_cargo, tally)?);
    Ok(evidence)
}

fn run(
    workspace: &Workspace,
    selection: &Selection,
    request: &PlainRequest,
    tally: &Tally,
) -> Result<Evidence> {
    let mut evidence = Evidence::default();
    let mut reached = BTreeSet::new();
    let mut has_hung = false;
    for flags in request.flags(workspace, selection) {
        let mut follower = Follower {
            workspace,
            tally,
            lines: Lines::default(),
            build: Build::of(selection),
            transcript: Transcript::default(),
            last_result: None,
            patience: request.patience,
            build_deadline: Instant::now().checked_add(request.build_timeout),
        };
        let output = command(workspace, flags, selection, request).watch(&mut follower)?;
        let sections = follower.transcript.finish(output.end);
        if sections.is_empty() && !output.succeeded() {
            verify_room(workspace)?;
            let summary = "`cargo test` ran no test".into();
            let said = output.stdout.lines().filter(|line| !line.starts_with('{'));
            evidence.errors.push(Diagnostic::of_cargo(
                summary,
                Vec::from_iter(said).join("\n"),
            ));
        }
        let headings = headings(request, &follower.build);
        for section in sections {
            if let Some(&target) = headings.get(&section.heading) {
                reached.insert(target);
                has_hung |= section.status == Status::TimedOut;
                let outcomes = if workspace.uses_libtest(target) {
                    section.into_outcomes()
                } else {
                    section.into_outcomes_of_harness(&target.name)
                };
                add_results(&mut evidence, workspace, target.clone(), outcomes);
            }
        }
    }
    // Ending the hang has ended cargo too, before it got to the later targets.
    if has_hung {
        let rest = request.narrowed_to(|target| !reached.contains(target));
        evidence.extend(run(workspace, selection, &rest, tally)?);
    }
    Ok(evidence)
}

/// Which target each of cargo's headings stands for.
fn headings<'a>(request: &'a PlainRequest, build: &Build) -> BTreeMap<Heading, &'a TargetId> {
    let mut headings = BTreeMap::new();
    for (built, artifact) in &build.artifacts {
        if let (Some(target), Some(executable)) = (request.targets.get(built), &artifact.executable)
        {
            headings.insert(Heading::of_binary(executable), target);
        }
    }
    for target in request.targets.iter().filter(|target| target.is_doctests()) {
        headings.insert(Heading::of_doctests(&target.name), target);
    }
    headings
}

fn is_of_workspace(heading: &Heading, workspace: &Workspace, build: &Build) -> bool {
    let mut executables = build
        .artifacts
        .values()
        .filter_map(|it| it.executable.as_deref());
    let mut targets = workspace.layout().targets();
    executables.any(|it| Heading::of_binary(it) == *heading)
        || targets.any(|(_, it)| Heading::of_doctests(&it.name) == *heading)
}

fn command(
    workspace: &Workspace,
    flags: Vec<String>,
    selection: &Selection,
    request: &PlainRequest,
) -> Command {
    // The first four flags only make cargo say which target it is running.
    let mut command = workspace
        .plain_cargo(Role::Test, "test")
        .args([
            "--message-format=json-render-diagnostics",
            "--color=never",
            "--config=term.quiet=false",
            "--config=term.verbose=false",
        ])
        .arg("--no-fail-fast")
        .args(flags)
        .merge_outputs();
    let filters = request.filters(selection);
    if !filters.is_empty() {
        command = command.arg("--").args(filters);
    }
    command
}

/// Reads cargo's output as it comes, and ends a build or a test that hangs.
struct Follower<'a> {
    workspace: &'a Workspace,
    tally: &'a Tally<'a>,
    lines: Lines,
    build: Build,
    transcript: Transcript,
    /// `None` while cargo is still building.
    last_result: Option<Instant>,
    patience: Duration,
    build_deadline: Option<Instant>,
}

impl Watcher for Follower<'_> {
    fn output(&mut self, _: Stream, bytes: &[u8]) {
        for line in self.lines.push(bytes) {
            let is_message = self.last_result.is_none() && self.build.read(self.workspace, &line);
            if !is_message
                && self
                    .transcript
                    .read(&line, |it| is_of_workspace(it, self.workspace, &self.build))
            {
                self.last_result = Some(Instant::now());
                self.tally.add(usize::from(
                    line.starts_with("test ") && line.contains(" ... "),
                ));
            }
        }
    }

    fn wants_stop(&mut self) -> bool {
        match self.last_result {
            Some(last) => last.elapsed() > self.patience,
            None => self
                .build_deadline
                .is_some_and(|deadline| Instant::now() > deadline),
        }
    }
}
