//! Runs a test process and reads libtest's `--logfile` as it is written.

use std::sync::atomic::Ordering;

use anyhow::Result;

use super::libtest::{self, Labels, Log};
use super::outcome::{LONGEST_OUTPUT, Outcomes, TestOutcome};
use super::run_options::RunOptions;
use crate::process::{Command, Lines, Output, SIDE_CHANNEL, Stream, Watcher};
use crate::util::text;

pub struct LoggedRun {
    /// The tests that the log has a record of.
    pub outcomes: Outcomes,
    pub process: Output,
}

/// The command must already name `SIDE_CHANNEL` as its log file.
pub fn run(command: Command, labels: Labels, options: RunOptions) -> Result<LoggedRun> {
    let mut reader = LogReader {
        log: Log::new(labels),
        lines: Lines::default(),
        options,
    };
    let process = command.with_side_channel().watch(&mut reader)?;

    let printed = libtest::failure_outputs(&process.stdout);
    let mut outcomes = Outcomes::new();
    for (label, (status, finished_as)) in reader.log.into_results() {
        let output = printed.get(label.as_str()).copied().unwrap_or_default();
        let output = text::clip(output, LONGEST_OUTPUT);
        outcomes.insert(
            label,
            TestOutcome {
                status,
                output,
                finished_as,
            },
        );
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

struct LogReader<'a> {
    log: Log<'a>,
    lines: Lines,
    options: RunOptions<'a>,
}

impl Watcher for LogReader<'_> {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        if stream != Stream::Side {
            return;
        }
        for line in self.lines.push(bytes) {
            if ["ok ", "failed", "ignored"]
                .iter()
                .any(|it| line.starts_with(it))
            {
                self.options.tally.add(1);
            }
            self.log.read(&line);
        }
    }

    fn wants_stop(&mut self) -> bool {
        self.options.is_cut_short.load(Ordering::Relaxed)
    }
}
