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

/// Nextest's exit code for a configuration that it cannot use.
const SETUP_ERROR: End = End::Exited(96);

/// Refuses if cargo does not have the subcommand, or if that refuses the project's configuration.
pub fn verify_nextest(workspace: &Workspace) -> Result<()> {
    let version = workspace.cargo(Role::Tool, "nextest").arg("--version");
    if !version.run()?.succeeded() {
        return Err(refuse(
            "the task's `test-runner` is nextest, which is not installed",
            "run `cargo install --locked cargo-nextest`, or remove that key",
        ));
    }
    // No program has this name, so nextest reads its configuration and builds nothing.
    let listing = workspace
        .plain_cargo(Role::Tool, "nextest")
        .args(["list", "--locked", "--color=never", "--bin= "])
        .run()?;
    if listing.end == SETUP_ERROR {
        let complaint = listing.stderr.trim().trim_start_matches("error: ");
        return Err(refuse(
            format!("nextest cannot start: {complaint}"),
            "get `cargo nextest run` to work first",
        ));
    }
    Ok(())
}

/// The request must have only test binaries. The evidence has only their results.
pub fn run(
    workspace: &Workspace,
    selection: &Selection,
    binaries: &PlainRequest,
) -> Result<Evidence> {
    let mut evidence = Evidence::default();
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
                add_results(&mut evidence, workspace, target.clone(), outcomes);
            }
        }
    }
    Ok(evidence)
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
    let defaults = workspace.claim_own_folder().join("nextest.toml");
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
        .args(["--status-level=pass", "--success-output=immediate"])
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
        early_exits: EarlyExits::default(),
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
    for ((binary, label), mut outcome) in events.results {
        if outcome.status == Status::Passed && events.early_exits.has(&label) {
            outcome.status = Status::Exited;
        }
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
    early_exits: EarlyExits,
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
        let output = text::clip(message.trim(), LONGEST_OUTPUT);
        let outcome = TestOutcome { status, output };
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
        } else {
            self.early_exits.read(bytes);
        }
    }

    fn wants_stop(&mut self) -> bool {
        self.last_output.elapsed() > self.patience
    }
}

/// Nextest takes a test that exits with 0 for a pass. Its report on standard error gives that away,
/// since libtest's summary is missing from what the test printed.
#[derive(Default)]
struct EarlyExits {
    lines: Lines,
    /// The line that says `PASS` of the test whose output is being read.
    passing: Option<String>,
    /// The same lines, of the tests that began and have no summary.
    unfinished: BTreeSet<String>,
}

impl EarlyExits {
    fn read(&mut self, bytes: &[u8]) {
        for line in self.lines.push(bytes) {
            if line.contains(" PASS [") || line.contains(" LEAK [") {
                self.passing = Some(line);
            } else if line.trim() == "running 1 test" {
                self.unfinished.extend(self.passing.clone());
            } else if line.contains("test result: ")
                && let Some(passing) = self.passing.take()
            {
                self.unfinished.remove(&passing);
            } else if line.contains("s] (") {
                // Another status has begun, such as `FAIL [ 0.003s] (2/9)`.
                self.passing = None;
            }
        }
    }

    fn has(&self, label: &str) -> bool {
        let ending = format!(" {label}");
        self.unfinished.iter().any(|line| line.ends_with(&ending))
    }
}
