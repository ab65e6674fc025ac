//! Runs tests as anyone else would, through `cargo test`. We add only `--no-fail-fast`, flags for
//! cargo's own output, and `--skip`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::messages::Build;
use super::outcome::{Outcomes, TestOutcome, WHOLE_PROCESS, add_results};
use super::plain_output::{Heading, Section, Transcript};
use super::room::verify_room;
use super::workspace::Workspace;
use crate::model::evidence::{Diagnostic, Evidence};
use crate::model::layout::{BuiltAs, TargetId, TargetKind};
use crate::model::task::Selection;
use crate::process::{Command, Lines, Role, Stream, Watcher};

#[derive(Clone)]
pub struct PlainRequest {
    /// The test targets that build.
    pub targets: BTreeSet<TargetId>,
    /// The targets that do not build. Cargo must not be asked for them, or it would run nothing.
    pub broken: BTreeSet<TargetId>,
    /// The labels of tests that are known to hang or to crash, and would cut the others off.
    pub left_out: Vec<String>,
    /// How long a target may go without finishing a test.
    pub patience: Duration,
    pub build_timeout: Duration,
}

impl PlainRequest {
    /// The part that is about one entry of `matrix`, with ids that name no configuration.
    fn of_configuration(&self, configuration: Option<&str>) -> PlainRequest {
        let part = |targets: &BTreeSet<TargetId>| {
            targets
                .iter()
                .filter(|target| target.configuration.as_deref() == configuration)
                .map(|target| target.in_configuration(None))
                .collect()
        };
        PlainRequest {
            targets: part(&self.targets),
            broken: part(&self.broken),
            ..self.clone()
        }
    }
}

/// Runs the tests in each configuration. The evidence has only their results, and any complaint of
/// cargo itself.
pub fn test_plainly(
    workspace: &Workspace,
    selection: &Selection,
    request: &PlainRequest,
) -> Result<Evidence> {
    let mut evidence = Evidence::default();
    for configuration in selection.configurations() {
        let request = request.of_configuration(configuration);
        let found = run(
            workspace,
            &selection.in_configuration(configuration),
            &request,
        )?;
        evidence.add_configuration(configuration, found);
    }
    Ok(evidence)
}

fn run(workspace: &Workspace, selection: &Selection, request: &PlainRequest) -> Result<Evidence> {
    let mut evidence = Evidence::default();
    for flags in choose_flags(workspace, selection, request) {
        let mut follower = Follower {
            workspace,
            lines: Lines::default(),
            build: Build::default(),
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
                let outcomes = outcomes_of(workspace, target, section);
                add_results(&mut evidence, workspace, target.clone(), outcomes);
            }
        }
    }
    Ok(evidence)
}

/// Which target each of cargo's headings stands for.
fn headings<'a>(request: &'a PlainRequest, build: &Build) -> BTreeMap<Heading, &'a TargetId> {
    let mut headings = BTreeMap::new();
    for (built, artifact) in build.artifacts.iter() {
        if let (Some(target), Some(executable)) = (request.targets.get(built), &artifact.executable)
        {
            headings.insert(Heading::of_binary(executable), target);
        }
    }
    for target in request.targets.iter().filter(|target| target.is_doctests()) {
        headings.insert(Heading::Doctests(target.name.replace('-', "_")), target);
    }
    headings
}

/// The flags of each `cargo test` that has to run.
fn choose_flags(
    workspace: &Workspace,
    selection: &Selection,
    request: &PlainRequest,
) -> BTreeSet<Vec<String>> {
    // `--skip` does not reach a target with a harness of its own, so it has to be left unnamed.
    let is_skipped = |name: &str, harness: bool| !harness && selection.skips(name);
    let mut declared = workspace.layout().targets();
    let skips_a_target =
        declared.any(|(_, target)| target.test && is_skipped(&target.name, target.harness));
    if request.broken.is_empty() && !skips_a_target {
        return BTreeSet::from([selection.flags()]);
    }

    let mut commands = BTreeSet::new();
    for target in &request.targets {
        if is_skipped(&target.name, uses_libtest(workspace, target)) {
            continue;
        }
        // Fewer packages may mean fewer features, so they are narrowed only where they must be.
        let mut selection = selection.clone();
        if request
            .broken
            .iter()
            .any(|broken| broken.package != target.package)
        {
            selection.packages = vec![target.package.clone()];
        }
        commands.insert([selection.flags(), vec![target_flag(target)]].concat());
    }
    commands
}

fn target_flag(target: &TargetId) -> String {
    match (target.built_as, target.kind) {
        (BuiltAs::Doctests, _) => "--doc".into(),
        (_, TargetKind::Lib) => "--lib".into(),
        (_, kind) => format!("--{kind}={}", target.name),
    }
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
    let skipped: Vec<&String> = selection.skip.iter().chain(&request.left_out).collect();
    if !skipped.is_empty() {
        command = command.arg("--");
    }
    for filter in skipped {
        command = command.args(["--skip", filter]);
    }
    if selection.skip.is_empty() && !request.left_out.is_empty() {
        command = command.arg("--exact");
    }
    command
}

fn uses_libtest(workspace: &Workspace, target: &TargetId) -> bool {
    target.is_doctests()
        || workspace
            .layout()
            .target(target)
            .is_none_or(|declared| declared.harness)
}

fn outcomes_of(workspace: &Workspace, target: &TargetId, section: Section) -> Outcomes {
    let whole = TestOutcome {
        output: section.last_lines(),
        ..TestOutcome::of(section.status)
    };
    if !uses_libtest(workspace, target) {
        return Outcomes::from([(target.name.clone(), whole)]);
    }
    let mut outcomes = section.into_outcomes();
    if whole.status.is_failure() && !outcomes.values().any(|test| test.status.is_failure()) {
        outcomes.insert(WHOLE_PROCESS.into(), whole);
    }
    outcomes
}

/// Reads cargo's output as it comes, and ends a build or a test that hangs.
struct Follower<'a> {
    workspace: &'a Workspace,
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
            if self.last_result.is_none()
                && let Ok(message) = serde_json::from_str(&line)
            {
                self.build.read(self.workspace, message);
            } else if self.transcript.read(&line) {
                self.last_result = Some(Instant::now());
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
