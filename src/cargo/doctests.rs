//! Runs the doctests of one library.

use anyhow::Result;

use super::libtest::{self, Labels};
use super::logfile::{self, LoggedRun};
use super::outcome::{self, Outcomes, TestOutcome};
use super::run_options::{RunOptions, Tests};
use crate::model::layout::TargetId;
use crate::model::test_id::{DoctestLabel, TestId};
use crate::process::{Command, End, SideChannel};

#[derive(Clone)]
pub struct Doctests {
    target: TargetId,
    /// The call of rustdoc exactly as cargo would make it.
    exact: Command,
    /// The same call with flags that link sooner. A failure is always confirmed by the exact call.
    quick: Command,
    /// The quick call for edition 2024, or `None` if the project has a say in how doctests are built.
    merged: Option<Command>,
    /// The files that the doctests link to, each without its folder and extension.
    libraries: Vec<String>,
}

pub struct DoctestRun {
    pub outcomes: Outcomes,
    /// Whether the watcher ended the run before all the doctests had their turn.
    pub was_stopped: bool,
}

impl Doctests {
    pub fn new(
        target: TargetId,
        exact: Command,
        quick: Command,
        merged: Option<Command>,
        libraries: Vec<String>,
    ) -> Doctests {
        Doctests {
            target,
            exact,
            quick,
            merged,
            libraries,
        }
    }

    pub fn target(&self) -> &TargetId {
        &self.target
    }

    /// Runs the doctests of the item that this one documents, wherever they have shifted to.
    pub fn run_item_of(&self, test: &TestId, options: RunOptions) -> Result<DoctestRun> {
        let item = test.as_filter().rsplit(' ').next().unwrap_or_default();
        run_rustdoc(
            self.quick.clone().arg(format!("--test-args={item}")),
            options,
        )
    }

    pub fn libraries(&self) -> &[String] {
        &self.libraries
    }

    pub fn can_merge(&self) -> bool {
        self.merged.is_some()
    }

    /// Runs all the doctests, compiled as one program if that can be done.
    pub fn run_merged(&self, options: RunOptions) -> Result<DoctestRun> {
        if let Some(merged) = &self.merged {
            let run = run_rustdoc(merged.clone(), options)?;
            // rustdoc reads the library too in edition 2024, and gives up on a `try!` or a `gen`.
            if !run.outcomes.contains_key(outcome::WHOLE_PROCESS) {
                return Ok(run);
            }
        }
        self.run(Tests::All, options)
    }

    pub fn run(&self, tests: Tests, options: RunOptions) -> Result<DoctestRun> {
        let Tests::Only(labels) = tests else {
            return run_rustdoc(self.quick.clone(), options);
        };
        // A failure of the whole process can only be repeated by running all of it.
        if labels
            .iter()
            .any(|label| DoctestLabel::parse(label).is_none())
        {
            return run_rustdoc(self.exact.clone(), options);
        }
        // rustdoc splits test arguments at spaces, so a doctest is picked by the `9)` that ends
        // its label. That may pick others too, whose outcomes are then dropped.
        let mut command = self.exact.clone();
        for label in labels {
            let last_word = label.rsplit(' ').next().unwrap_or(label);
            command = command.arg(format!("--test-args={last_word}"));
        }
        let mut run = run_rustdoc(command, options)?;
        run.outcomes.retain(|label, _| labels.contains(label));
        Ok(run)
    }
}

fn run_rustdoc(mut command: Command, options: RunOptions) -> Result<DoctestRun> {
    // A filter with a space cannot be passed, so its doctests run and are dropped at the end.
    for filter in &options.selection.skip {
        if !filter.contains(char::is_whitespace) {
            command = command.arg(format!("--test-args=--skip={filter}"));
        }
    }
    let command = command.timeout(options.timeouts.last);

    let side = SideChannel::new()?;
    let logging = command
        .clone()
        .arg(format!("--test-args=--logfile={}", side.path()));
    let LoggedRun {
        mut outcomes,
        process,
    } = logfile::run(&logging, side, Labels::OfDoctests, options.watcher)?;

    if process.end == End::TimedOut {
        let listing = command.arg("--test-args=--list").run_with_full_stdout()?;
        for label in libtest::listed(&listing.stdout) {
            outcomes
                .entry(label)
                .or_insert_with(|| TestOutcome::cut_off(&process));
        }
    }
    let was_stopped = process.end == End::Stopped;
    if !was_stopped {
        outcome::add_process_failure(&mut outcomes, &process);
    }
    outcomes.retain(|label, _| !options.selection.skips(label));
    Ok(DoctestRun {
        outcomes,
        was_stopped,
    })
}
