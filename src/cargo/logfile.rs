//! Runs a test process and reads libtest's `--logfile` as it is written.

use anyhow::Result;

use super::libtest::{self, Labels, Log};
use super::outcome::{LONGEST_OUTPUT, Outcomes, TestOutcome};
use super::run_options::TestWatcher;
use crate::process::{Command, Lines, Output, SideChannel, Stream, Watcher};
use crate::util::text;

pub struct LoggedRun {
    /// The tests that the log has a record of.
    pub outcomes: Outcomes,
    pub process: Output,
}

/// The command must already name the side channel's path as its log file.
pub fn run(
    command: &Command,
    side: SideChannel,
    labels: Labels,
    watcher: &dyn TestWatcher,
) -> Result<LoggedRun> {
    let mut reader = LogReader {
        log: Log::new(labels),
        lines: Lines::default(),
        watcher,
    };
    let process = command.watch_with_side_channel(&mut reader, side)?;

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
    let side = SideChannel::new()?;
    let list = binary.args(["--list", "--logfile"]).arg(side.path());
    let mut log = AnyLog(false);
    list.watch_with_side_channel(&mut log, side)?;
    Ok(log.0)
}

struct AnyLog(bool);

impl Watcher for AnyLog {
    fn output(&mut self, stream: Stream, _: &[u8]) {
        self.0 |= stream == Stream::Side;
    }

    fn wants_stop(&mut self) -> bool {
        false
    }
}

struct LogReader<'a> {
    log: Log<'a>,
    lines: Lines,
    watcher: &'a dyn TestWatcher,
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
                self.watcher.test_finished();
            }
            if let Some(failed) = self.log.read(&line) {
                self.watcher.test_failed(failed);
            }
        }
    }

    fn wants_stop(&mut self) -> bool {
        self.watcher.wants_stop()
    }
}
