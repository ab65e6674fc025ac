//! Runs a test binary that has `harness = false`. As under cargo it gets no arguments of ours, so
//! its results are those that it prints.

use std::path::Path;

use anyhow::Result;

use super::libtest;
use super::outcome::{Outcomes, TestOutcome};
use super::plain_output::{Heading, Section};
use super::run_options::RunOptions;
use crate::process::{Command, Lines};

pub fn run(command: Command, target_name: &str, options: RunOptions) -> Result<Outcomes> {
    if options.selection.skips(target_name) {
        return Ok(Outcomes::new());
    }
    let mut command = command.timeout(options.timeouts.last);
    if !options.selection.skip.is_empty() && speaks_libtest(&command)? {
        for filter in &options.selection.skip {
            command = command.args(["--skip", filter]);
        }
    }
    let mut lines = Lines::default();
    let mut section = Section::new(Heading::of_binary(Path::new(target_name)));
    let process = command.merge_outputs().watch(&mut |_, bytes: &[u8]| {
        for line in lines.push(bytes) {
            section.read(&line);
        }
    })?;
    if process.succeeded() {
        return Ok(section.into_outcomes_of_harness(target_name));
    }
    let whole = TestOutcome::cut_off(&process);
    section.status = whole.status;
    let mut outcomes = section.into_outcomes_of_harness(target_name);
    outcomes.insert(target_name.into(), whole);
    Ok(outcomes)
}

fn speaks_libtest(command: &Command) -> Result<bool> {
    let list = command.clone().args(["--list", "--format", "terse"]);
    Ok(!libtest::listed(&list.run()?.stdout).is_empty())
}
