//! Runs a test process and reads libtest's `--logfile` as it is written.

use anyhow::Result;

use super::libtest::{self, Labels, Log};
use super::outcome::{LONGEST_OUTPUT, Outcomes, TestOutcome};
use super::tally::Tally;
use crate::process::{Command, Lines, Output, SIDE_CHANNEL, Stream};
use crate::util::text;

pub struct LoggedRun {
    /// The tests that the log has a record of.
    pub outcomes: Outcomes,
    pub process: Output,
}

/// The command must already name `SIDE_CHANNEL` as its log file.
pub fn run(command: Command, labels: Labels, tally: &Tally) -> Result<LoggedRun> {
    let (mut log, mut lines) = (Log::new(labels), Lines::default());
    let command = command.with_side_channel();
    let process = command.watch(&mut |stream, bytes: &[u8]| {
        if stream == Stream::Side {
            for line in lines.push(bytes) {
                tally.add(usize::from(libtest::is_record(&line)));
                log.read(&line);
            }
        }
    })?;

    let printed = libtest::failure_outputs(&process.stdout);
    let mut outcomes = Outcomes::new();
    for (label, status) in log.into_results() {
        let output = printed.get(label.as_str()).copied().unwrap_or_default();
        let output = text::clip(output, LONGEST_OUTPUT);
        outcomes.insert(label, TestOutcome { status, output });
    }
    Ok(LoggedRun { outcomes, process })
}

/// Whether a test binary writes to its log at all. Listing the tests shows it, and runs none that
/// could interfere.
pub fn is_within_reach(binary: Command) -> Result<bool> {
    let list = binary
        .args(["--list", "--logfile", SIDE_CHANNEL])
        .with_side_channel();
    let mut has_log = false;
    list.watch(&mut |stream, _: &[u8]| has_log |= stream == Stream::Side)?;
    Ok(has_log)
}
