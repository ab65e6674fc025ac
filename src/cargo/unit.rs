//! Runs one test binary, or one library's doctests, and gives a result for each test.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::libtest::{self, Log};
use crate::evidence::Status;
use crate::layout::TargetId;
use crate::process::{Command, End, Lines, Output, SideChannel, Stream, Watcher};
use crate::text;

/// Stands for a process that failed though none of its tests did.
const WHOLE_PROCESS: &str = "(the test process)";
/// Keeps a command line within every system's limit.
const NAMES_AT_ONCE: usize = 100;
const MOST_HANGS: usize = 3;
const OUTPUT_LIMIT: usize = 8_000;

pub fn is_whole_process(label: &str) -> bool {
    label == WHOLE_PROCESS
}

/// By the name that the harness uses: the status, and the output of a failure.
pub type Outcomes = BTreeMap<String, (Status, String)>;

#[derive(Clone)]
pub struct Unit {
    pub id: TargetId,
    pub(super) harness: Harness,
}

#[derive(Clone)]
pub(super) enum Harness {
    Binary {
        executable: PathBuf,
        command: Arc<dyn Fn(&Path) -> Command + Send + Sync>,
        libtest: bool,
        has_runner: bool,
    },
    /// `quick` gives the same results sooner, and is never believed when it fails.
    Rustdoc {
        plain: Box<Command>,
        quick: Box<Command>,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Terms<'a> {
    pub skip: &'a [String],
    pub timeout: Duration,
    /// The limit when a test that seems to hang is run by itself.
    pub patience: Duration,
    pub on_failure: &'a (dyn Fn(&str) + Sync),
    pub wants_stop: &'a (dyn Fn() -> bool + Sync),
}

impl Unit {
    /// Runs all tests, or only those named. The flag is false if doctests were stopped halfway.
    pub(super) fn run(&self, only: Option<&[String]>, terms: Terms) -> Result<(Outcomes, bool)> {
        let outcomes = match &self.harness {
            Harness::Rustdoc { plain, quick } => {
                return doctests(if only.is_some() { plain } else { quick }, only, terms);
            }
            Harness::Binary {
                executable,
                command,
                libtest: true,
                has_runner,
            } => binary(&command(executable), *has_runner, only, terms)?,
            Harness::Binary { .. }
                if terms
                    .skip
                    .iter()
                    .any(|filter| self.id.name.contains(filter)) =>
            {
                Outcomes::new()
            }
            Harness::Binary {
                executable,
                command,
                ..
            } => {
                let output = command(executable).timeout(terms.patience).run()?;
                let status = if output.succeeded() {
                    Status::Passed
                } else {
                    cut_off(output.end)
                };
                [(self.id.name.clone(), (status, explain(&output)))].into()
            }
        };
        Ok((outcomes, true))
    }

    /// The same binary under another name, which a later build leaves alone.
    pub(super) fn pinned(&self, at: PathBuf) -> Option<Unit> {
        let mut unit = self.clone();
        let Harness::Binary { executable, .. } = &mut unit.harness else {
            return None;
        };
        std::fs::hard_link(&executable, &at).ok()?;
        *executable = at;
        Some(unit)
    }
}

fn binary(
    command: &Command,
    has_runner: bool,
    only: Option<&[String]>,
    terms: Terms,
) -> Result<Outcomes> {
    let skips = terms.skip.iter().flat_map(|filter| ["--skip", filter]);
    let only = only.filter(|only| only.iter().all(|name| name != WHOLE_PROCESS));
    let list = command
        .clone()
        .args(["--list", "--format", "terse"])
        .args(skips.clone())
        .timeout(terms.patience);
    let names = match only {
        Some(names) => names.iter().cloned().collect(),
        None => match list.read()? {
            list if list.succeeded() => libtest::listed(&list.stdout),
            list => {
                return Ok([(WHOLE_PROCESS.into(), (cut_off(list.end), explain(&list)))].into());
            }
        },
    };
    let run = |command: Command| -> Result<(Outcomes, Output)> {
        let (log, output) = logged(
            command,
            &|path| vec!["--logfile".into(), path],
            terms,
            &|line| libtest::name_among(line, &names),
        )?;
        Ok((with_outputs(log, &output), output))
    };

    let (mut outcomes, mut last) = (Outcomes::new(), None);
    if only.is_none() && !names.is_empty() {
        let (first, output) = run(command.clone().args(skips).timeout(terms.timeout))?;
        (outcomes, last) = (first, Some(output));
    }
    // One at a time, the first test with no record is the one that ended the process.
    let mut hangs = 0;
    loop {
        let gap: Vec<_> = names
            .iter()
            .filter(|name| !outcomes.contains_key(*name))
            .take(NAMES_AT_ONCE)
            .collect();
        if gap.is_empty() || hangs == MOST_HANGS {
            break;
        }
        let exact = command
            .clone()
            .args(["--test-threads=1", "--exact"])
            .timeout(terms.patience);
        let (found, output) = run(exact.clone().args(&gap))?;
        let log_is_out_of_reach =
            found.is_empty() && (has_runner || output.stderr.contains("logfile'"));
        outcomes.extend(found);
        if let Some(culprit) = gap.into_iter().find(|name| !outcomes.contains_key(*name)) {
            let outcome = if log_is_out_of_reach {
                unlogged(&exact.arg(culprit).run()?)
            } else {
                (cut_off(output.end), explain(&output))
            };
            hangs += usize::from(outcome.0 == Status::TimedOut);
            outcomes.insert(culprit.clone(), outcome);
            last = None;
        }
    }
    for name in names.iter().filter(|_| hangs == MOST_HANGS) {
        outcomes
            .entry(name.clone())
            .or_insert((Status::TimedOut, "not reached: earlier tests hang".into()));
    }
    Ok(contradicted(outcomes, last.as_ref()))
}

/// For a runner that hides the log from us: one process for one test, judged by its status and summary.
fn unlogged(output: &Output) -> (Status, String) {
    let summary = output
        .stdout
        .lines()
        .rfind(|line| line.starts_with("test result: "))
        .filter(|_| output.succeeded());
    let status = match summary {
        Some(line) if line.contains(" 1 passed;") => Status::Passed,
        Some(line) if line.contains(" 1 ignored;") => Status::Ignored,
        _ => cut_off(output.end),
    };
    (status, explain(output))
}

fn doctests(command: &Command, only: Option<&[String]>, terms: Terms) -> Result<(Outcomes, bool)> {
    // rustdoc splits arguments at spaces, so a doctest is picked by the `9)` that ends its name.
    let only = only.filter(|only| {
        only.iter()
            .all(|name| libtest::doctest_parts(name).is_some())
    });
    let filters = only
        .into_iter()
        .flatten()
        .filter_map(|name| name.rsplit(' ').next().map(String::from));
    let skips = terms
        .skip
        .iter()
        .filter(|filter| !filter.contains(char::is_whitespace))
        .map(|filter| format!("--skip={filter}"));
    let command = command
        .clone()
        .args(
            filters
                .chain(skips)
                .map(|word| format!("--test-args={word}")),
        )
        .timeout(terms.patience);
    let log_flags = |path| vec![format!("--test-args=--logfile={path}")];
    let (log, output) = logged(command.clone(), &log_flags, terms, &|line| {
        libtest::doctest_parts(line).map(|_| line)
    })?;
    let mut outcomes = with_outputs(log, &output);
    if output.end == End::TimedOut {
        for name in libtest::listed(&command.arg("--test-args=--list").read()?.stdout) {
            outcomes
                .entry(name)
                .or_insert((Status::TimedOut, explain(&output)));
        }
    }
    let finished = output.end != End::Stopped;
    let mut outcomes = contradicted(outcomes, Some(&output).filter(|_| finished));
    outcomes.retain(|name, _| {
        only.is_none_or(|only| only.contains(name))
            && !terms.skip.iter().any(|filter| name.contains(filter))
    });
    Ok((outcomes, finished))
}

/// A pass does not count while the process as a whole says otherwise.
fn contradicted(mut outcomes: Outcomes, output: Option<&Output>) -> Outcomes {
    // Tests that only needed more time have since passed by themselves.
    let failed = output.filter(|output| !output.succeeded() && output.end != End::TimedOut);
    if let Some(output) =
        failed.filter(|_| !outcomes.values().any(|(status, _)| status.is_failure()))
    {
        outcomes.insert(WHOLE_PROCESS.into(), (Status::Failed, explain(output)));
    }
    outcomes
}

fn cut_off(end: End) -> Status {
    match end {
        End::Exited(0) => Status::Exited,
        End::TimedOut => Status::TimedOut,
        _ => Status::Failed,
    }
}

fn explain(output: &Output) -> String {
    let ending = match output.end {
        End::Exited(0) | End::Stopped => return String::new(),
        End::Exited(code) => format!("the process ended with status {code}"),
        End::TimedOut => {
            "no result in time; if the test is only slow, a person can raise `test-timeout`".into()
        }
    };
    format!(
        "{}\n{ending}",
        text::clip(
            &output
                .combined()
                .replace("warning: `--logfile` is deprecated", ""),
            OUTPUT_LIMIT
        )
    )
}

fn with_outputs(log: Log, output: &Output) -> Outcomes {
    let outputs = libtest::failure_outputs(&output.stdout);
    let shown = |name: &str| {
        outputs
            .get(name)
            .map(|text| text::clip(text, OUTPUT_LIMIT))
            .unwrap_or_default()
    };
    log.results
        .into_iter()
        .map(|(name, status)| (name.clone(), (status, shown(&name))))
        .collect()
}

type NameFinder<'a> = &'a dyn for<'l> Fn(&'l str) -> Option<&'l str>;

/// Runs a command with the log that `log_flags` asks for, and reads it as it comes.
fn logged(
    command: Command,
    log_flags: &dyn Fn(String) -> Vec<String>,
    terms: Terms,
    find_name: NameFinder,
) -> Result<(Log, Output)> {
    struct Follower<'a> {
        log: Log,
        lines: Lines,
        terms: Terms<'a>,
        find_name: NameFinder<'a>,
    }

    impl Watcher for Follower<'_> {
        fn output(&mut self, stream: Stream, bytes: &[u8]) {
            if stream == Stream::Side {
                self.lines.feed(bytes, |line| {
                    self.log
                        .read(line, self.find_name)
                        .into_iter()
                        .for_each(self.terms.on_failure)
                });
            }
        }

        fn wants_stop(&mut self) -> bool {
            (self.terms.wants_stop)()
        }
    }

    let side = SideChannel::new()?;
    let flags = log_flags(side.path());
    let mut follower = Follower {
        log: Log::default(),
        lines: Lines::default(),
        terms,
        find_name,
    };
    let output = command.args(flags).watch(&mut follower, Some(side))?;
    Ok((follower.log, output))
}

/// Gives each doctest a name that survives a shift of lines: its file, item and position within the item.
pub(super) fn stable_names(labels: impl Iterator<Item = String>) -> BTreeMap<String, String> {
    let labels: BTreeSet<_> = labels.collect();
    let mut by_item: BTreeMap<String, Vec<(usize, &String)>> = BTreeMap::new();
    for label in &labels {
        let (item, line) = libtest::doctest_parts(label)
            .map_or((label.clone(), 0), |(file, item, line)| {
                (format!("{file} - {item}"), line)
            });
        by_item
            .entry(item.trim_end_matches(" - ").into())
            .or_default()
            .push((line, label));
    }
    let mut names = BTreeMap::new();
    for (item, mut found) in by_item {
        found.sort();
        for (position, (_, label)) in found.into_iter().enumerate() {
            names.insert(
                label.clone(),
                if position == 0 {
                    item.clone()
                } else {
                    format!("{item} #{}", position + 1)
                },
            );
        }
    }
    names
}
