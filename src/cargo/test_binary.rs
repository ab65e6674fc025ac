//! Runs one test binary as `cargo test` would, and gets a result for each of its tests even if the
//! process crashes or hangs.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::libtest::{self, Labels};
use super::logfile::{self, LoggedRun};
use super::messages::Build;
use super::outcome::{self, Outcomes, TestOutcome, WHOLE_PROCESS, is_whole_process};
use super::own_harness;
use super::run_options::{RunOptions, Tests};
use super::test_env::{self, Variables};
use super::workspace::Workspace;
use crate::model::evidence::Status;
use crate::model::layout::TargetId;
use crate::process::{self, Command, End, Launcher, Role, SIDE_CHANNEL};

/// This keeps a command line within every system's limit.
const LABELS_AT_ONCE: usize = 100;
/// Each hang costs a whole timeout, so after this many the remaining tests are not tried.
const MOST_HANGS: usize = 3;

#[derive(Clone)]
pub struct TestBinary {
    pub target: TargetId,
    executable: PathBuf,
    /// This is false for a target with `harness = false`.
    uses_libtest: bool,
    runner: Vec<OsString>,
    folder: PathBuf,
    variables: Variables,
    launcher: Launcher,
}

impl TestBinary {
    pub fn new(
        workspace: &Workspace,
        target: &TargetId,
        executable: &Path,
        build: &Build,
    ) -> Result<TestBinary> {
        let package = workspace
            .member(&target.package)
            .context("no such package")?;
        Ok(TestBinary {
            target: target.clone(),
            executable: executable.into(),
            uses_libtest: workspace.uses_libtest(target),
            runner: workspace.toolchain()?.runner.clone(),
            folder: test_env::package_folder(package)?,
            variables: test_env::variables(workspace, package, target, executable, build)?,
            launcher: workspace.launcher().clone(),
        })
    }

    /// The same binary under a second name, which a later build leaves alone.
    pub fn linked_at(&self, path: PathBuf) -> Option<TestBinary> {
        std::fs::hard_link(&self.executable, &path).ok()?;
        Some(TestBinary {
            executable: path,
            ..self.clone()
        })
    }

    pub fn run(&self, tests: Tests, options: RunOptions) -> Result<Outcomes> {
        if !self.uses_libtest {
            let outcomes = own_harness::run(self.command(), &self.target.name, options)?;
            return Ok(tests.pick_from(outcomes));
        }
        match tests {
            Tests::Only(labels) if !labels.iter().any(|label| is_whole_process(label)) => {
                let mut outcomes = Outcomes::new();
                self.run_in_turn(&labels.iter().cloned().collect(), &mut outcomes, options)?;
                Ok(outcomes)
            }
            // A failure of the whole process can only be repeated by running all of it.
            Tests::Only(_) | Tests::All => self.run_all(options),
        }
    }

    fn run_all(&self, options: RunOptions) -> Result<Outcomes> {
        let mut skip_flags = Vec::new();
        for filter in &options.selection.skip {
            skip_flags.extend(["--skip", filter]);
        }
        let list = self
            .command()
            .args(["--list", "--format", "terse"])
            .args(&skip_flags)
            .timeout(options.timeouts.last);
        let listed = LazyCell::new(|| match list.run_with_full_stdout() {
            Ok(listing) => libtest::listed(&listing.stdout),
            Err(_) => BTreeSet::new(),
        });

        let command = self
            .command()
            .args(&skip_flags)
            .timeout(options.timeouts.first);
        let LoggedRun {
            mut outcomes,
            process,
        } = run_logged(command, &|label| listed.contains(label), options)?;
        let announced = libtest::announced(&process.stdout);
        let has_summary = process.stdout.contains("\ntest result: ");
        let has_refused = announced.is_none() && matches!(process.end, End::Exited(1..));
        if outcomes.is_empty()
            && announced != Some(0)
            && (has_summary || has_refused)
            && !logfile::is_within_reach(self.command().timeout(options.timeouts.last))?
        {
            // The log is out of reach, as behind an emulator. Cargo will be asked instead.
            let mut whole = TestOutcome::cut_off(&process);
            whole.status = Status::Failed;
            return Ok(Outcomes::from([(WHOLE_PROCESS.into(), whole)]));
        }
        let mut blamed = 0;
        if announced != Some(outcomes.len()) {
            outcomes.retain(|label, _| listed.contains(label));
            blamed = self.run_in_turn(&listed, &mut outcomes, options)?;
        }
        process::check_interrupt()?;
        if blamed == 0 {
            outcome::add_process_failure(&mut outcomes, &process);
        }
        Ok(outcomes)
    }

    /// Runs the tests that have no outcome yet on a single thread. Then the first test without a
    /// record is the one to blame for the end of the process. Returns how many were blamed.
    fn run_in_turn(
        &self,
        labels: &BTreeSet<String>,
        outcomes: &mut Outcomes,
        options: RunOptions,
    ) -> Result<usize> {
        let single_thread = self
            .command()
            .args(["--test-threads=1", "--exact"])
            .timeout(options.timeouts.last);
        let mut blamed = 0;
        let mut hangs = 0;
        while hangs < MOST_HANGS {
            let missing = labels.iter().filter(|label| !outcomes.contains_key(*label));
            let batch: Vec<&String> = missing.take(LABELS_AT_ONCE).collect();
            if batch.is_empty() {
                return Ok(blamed);
            }
            let command = single_thread.clone().args(&batch);
            let mut run = run_logged(command, &|label| labels.contains(label), options)?;
            run.outcomes.retain(|label, _| labels.contains(label));
            outcomes.extend(run.outcomes);

            let Some(culprit) = batch
                .into_iter()
                .find(|label| !outcomes.contains_key(*label))
            else {
                continue;
            };
            let outcome = TestOutcome::cut_off(&run.process);
            if outcome.status == Status::TimedOut {
                hangs += 1;
            }
            blamed += 1;
            outcomes.insert(culprit.clone(), outcome);
        }

        for label in labels {
            outcomes.entry(label.clone()).or_insert(TestOutcome {
                output: "not reached: earlier tests hang".into(),
                ..TestOutcome::of(Status::TimedOut)
            });
        }
        Ok(blamed)
    }

    fn command(&self) -> Command {
        let mut words = self.runner.clone();
        words.push(self.executable.clone().into());
        self.launcher
            .command(Role::Test, &words[0], &self.folder)
            .args(&words[1..])
            .envs(self.variables.clone())
    }
}

fn run_logged(
    command: Command,
    is_label: &dyn Fn(&str) -> bool,
    options: RunOptions,
) -> Result<LoggedRun> {
    let command = command.args(["--logfile", SIDE_CHANNEL]);
    logfile::run(command, Labels::OfBinary(is_label), options.tally)
}
