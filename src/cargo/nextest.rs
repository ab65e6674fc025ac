//! Runs test binaries through `cargo nextest run`, with the project's own configuration.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Deserialize;

use super::outcome::{LONGEST_OUTPUT, Outcomes, TestOutcome, WHOLE_PROCESS, add_results};
use super::plain_request::PlainRequest;
use super::workspace::Workspace;
use crate::model::evidence::{Evidence, Status};
use crate::model::layout::TargetId;
use crate::model::task::Selection;
use crate::process::{Command, End, Lines, Role, Stream, Watcher};
use crate::util::error::refuse;
use crate::util::{files, text};

pub const NEXTEST_CONFIG: &str = ".config/nextest.toml";

/// Refuses if cargo does not have the subcommand.
pub fn verify_nextest(workspace: &Workspace) -> Result<()> {
    if workspace
        .cargo(Role::Tool, "nextest")
        .arg("--version")
        .run()?
        .succeeded()
    {
        return Ok(());
    }
    Err(refuse(
        "the task's `test-runner` is nextest, which is not installed",
        "run `cargo install --locked cargo-nextest`, or remove that key",
    ))
}

/// Adds the results of the request's binaries to the evidence.
pub fn run(
    workspace: &Workspace,
    selection: &Selection,
    request: &PlainRequest,
    evidence: &mut Evidence,
) -> Result<()> {
    let mut binaries = request.clone();
    binaries.targets.retain(TargetId::is_test_binary);
    // Its events do not tell apart two kinds of target that have one name.
    let names = BTreeSet::from_iter(binaries.targets.iter().map(event_name));
    let mut parts = vec![binaries.clone()];
    if names.len() < binaries.targets.len() {
        let kinds = BTreeSet::from_iter(binaries.targets.iter().map(|it| it.kind));
        let of_kind = |kind| binaries.narrowed_to(|it| it.kind == kind);
        parts = kinds.into_iter().map(of_kind).collect();
    }
    for part in parts.iter().filter(|part| !part.targets.is_empty()) {
        for flags in part.flags(workspace, selection) {
            let mut results = follow(command(workspace, flags, selection, part)?, part)?;
            for target in &part.targets {
                let outcomes = results.remove(&event_name(target)).unwrap_or_default();
                add_results(evidence, workspace, target.clone(), outcomes);
            }
        }
    }
    Ok(())
}

fn event_name(target: &TargetId) -> String {
    format!("{}::{}", target.package, target.name).replace('-', "_")
}

fn command(
    workspace: &Workspace,
    flags: Vec<String>,
    selection: &Selection,
    request: &PlainRequest,
) -> Result<Command> {
    // The project's own `slow-timeout` overrides this one.
    let defaults = workspace.target_folder().join("ralph/nextest.toml");
    let period = request.patience.as_millis().clamp(1, u32::MAX.into());
    let timeout = format!("period = '{period}ms', terminate-after = 1, grace-period = '0s'");
    files::write(
        &defaults,
        format!("profile.default.slow-timeout = {{ {timeout} }}\n"),
    )?;

    // To nextest, `--profile` names one of its own.
    let flags = flags
        .into_iter()
        .map(|flag| match flag.strip_prefix("--profile=") {
            Some(profile) => format!("--cargo-profile={profile}"),
            None => flag,
        });
    let command = workspace
        .plain_cargo(Role::Test, "nextest")
        .env("NEXTEST_EXPERIMENTAL_LIBTEST_JSON", "1")
        .args(["run", "--no-fail-fast", "--no-tests=pass", "--color=never"])
        .args([
            "--message-format=libtest-json",
            "--message-format-version=0.1",
        ])
        .arg(format!(
            "--tool-config-file=cargo-ralph:{}",
            defaults.display()
        ))
        .args(flags)
        .arg("--");
    if request.only.is_empty() {
        return Ok(command.args(request.filters(selection)));
    }
    Ok(command.arg("--exact").args(&request.only))
}

/// Returns the outcomes by `event_name`.
fn follow(command: Command, request: &PlainRequest) -> Result<BTreeMap<String, Outcomes>> {
    let mut events = Events {
        lines: Lines::default(),
        results: BTreeMap::new(),
        last_output: Instant::now(),
        // Nextest ends a test that hangs, unless the project tells it not to.
        patience: request
            .build_timeout
            .max(request.patience.saturating_mul(3)),
    };
    let mut process = command.watch(&mut events)?;
    if process.end == End::Stopped {
        process.end = End::TimedOut;
    }
    process.stdout.clear();

    let mut results: BTreeMap<String, Outcomes> = BTreeMap::new();
    for ((binary, label), outcome) in events.results {
        results.entry(binary).or_default().insert(label, outcome);
    }
    let mut outcomes = results.values().flat_map(Outcomes::values);
    if !process.succeeded() && !outcomes.any(|it| it.status.is_failure()) {
        for target in &request.targets {
            let outcomes = results.entry(event_name(target)).or_default();
            outcomes.insert(WHOLE_PROCESS.into(), TestOutcome::cut_off(&process));
        }
    }
    Ok(results)
}

/// One line of standard output, which no test can write to.
#[derive(Deserialize)]
struct Event {
    event: String,
    /// `PACKAGE::TARGET$LABEL`, and `#2` after that for a second try.
    name: String,
    #[serde(default)]
    stdout: String,
    #[serde(default)]
    reason: String,
}

struct Events {
    lines: Lines,
    /// By binary and label.
    results: BTreeMap<(String, String), TestOutcome>,
    last_output: Instant,
    patience: Duration,
}

impl Events {
    fn read(&mut self, line: &str) -> Option<()> {
        let Event {
            event,
            name,
            stdout,
            reason,
        } = serde_json::from_str(line).ok()?;
        let (binary, mut label) = name.split_once('$')?;
        if let Some((before, attempt)) = label.rsplit_once('#')
            && attempt.parse::<u32>().is_ok()
        {
            label = before;
        }
        let status = match event.as_str() {
            "ok" => Status::Passed,
            // An ignored test is started too, and may get no other event.
            "ignored" | "started" => Status::Ignored,
            _ if reason.contains("time limit") => Status::TimedOut,
            _ => Status::Failed,
        };
        let message = stdout
            .split("\nstack backtrace:")
            .next()
            .unwrap_or_default();
        let outcome = TestOutcome {
            output: text::clip(message.trim(), LONGEST_OUTPUT),
            ..TestOutcome::of(status)
        };
        self.results
            .insert((binary.replace('-', "_"), label.into()), outcome);
        self.last_output = Instant::now();
        Some(())
    }
}

impl Watcher for Events {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        if stream == Stream::Out {
            for line in self.lines.push(bytes) {
                self.read(&line);
            }
        }
    }

    fn wants_stop(&mut self) -> bool {
        self.last_output.elapsed() > self.patience
    }
}
