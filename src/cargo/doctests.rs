//! Runs the doctests of one library.

use anyhow::Result;

use super::libtest::{self, Labels};
use super::logfile::{self, LoggedRun};
use super::outcome::{self, Outcomes, TestOutcome};
use super::run_options::{RunOptions, Tests};
use crate::model::layout::TargetId;
use crate::model::test_id::DoctestLabel;
use crate::process::{Command, End, SIDE_CHANNEL};

#[derive(Clone)]
pub struct Doctests {
    pub target: TargetId,
    /// The call of rustdoc exactly as cargo would make it.
    pub exact: Command,
    /// The same call with flags that link sooner. A failure is always confirmed by the exact call.
    pub quick: Command,
    /// The quick call for edition 2024, or `None` if the project has a say in how doctests are built.
    pub merged: Option<Command>,
}

impl Doctests {
    /// Runs all the doctests, compiled as one program if that can be done.
    ///
    /// rustdoc does that only for edition 2024, and nearly all doctests mean the same there. A failure is
    /// confirmed in the crate's own edition, and so is every pass in the proof.
    pub fn run_merged(&self, options: RunOptions) -> Result<Outcomes> {
        if let Some(merged) = &self.merged {
            let outcomes = run_rustdoc(merged.clone(), options)?;
            // rustdoc reads the library too in edition 2024, and gives up on a `try!` or a `gen`.
            if !outcomes.contains_key(outcome::WHOLE_PROCESS) {
                return Ok(outcomes);
            }
        }
        self.run(Tests::All, options)
    }

    pub fn run(&self, tests: Tests, options: RunOptions) -> Result<Outcomes> {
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
        Ok(tests.pick_from(run_rustdoc(command, options)?))
    }
}

fn run_rustdoc(mut command: Command, options: RunOptions) -> Result<Outcomes> {
    // A filter with a space cannot be passed, so its doctests run and are dropped at the end.
    for filter in &options.selection.skip {
        if !filter.contains(char::is_whitespace) {
            command = command.arg(format!("--test-args=--skip={filter}"));
        }
    }
    let command = command.timeout(options.timeouts.last);

    let logging = command
        .clone()
        .arg(format!("--test-args=--logfile={SIDE_CHANNEL}"));
    let LoggedRun {
        mut outcomes,
        process,
    } = logfile::run(logging, Labels::OfDoctests, options.tally)?;

    if process.end == End::TimedOut {
        let listing = command.arg("--test-args=--list").run_with_full_stdout()?;
        for label in libtest::listed(&listing.stdout) {
            outcomes
                .entry(label)
                .or_insert_with(|| TestOutcome::cut_off(&process));
        }
    }
    outcome::add_process_failure(&mut outcomes, &process);
    outcomes.retain(|label, _| !options.selection.skips(label));
    Ok(outcomes)
}
