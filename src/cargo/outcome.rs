//! How each test of one process fared.

use std::collections::BTreeMap;

use crate::model::evidence::Status;
use crate::process::{End, Output};
use crate::util::text;

/// The label that stands for a process that failed though none of its tests did.
pub(super) const WHOLE_PROCESS: &str = "(the test process)";
pub(super) const LONGEST_OUTPUT: usize = 8_000;

pub fn is_whole_process(label: &str) -> bool {
    label == WHOLE_PROCESS
}

/// The outcome of each test, by its label.
pub type Outcomes = BTreeMap<String, TestOutcome>;

#[derive(Clone, Debug, PartialEq)]
pub struct TestOutcome {
    pub status: Status,
    /// What the test printed, if it failed.
    pub output: String,
}

impl TestOutcome {
    /// The outcome of a test that has no result, because its process ended first.
    pub(super) fn cut_off(process: &Output) -> TestOutcome {
        let status = match process.end {
            End::Exited(0) => Status::Exited,
            End::TimedOut => Status::TimedOut,
            End::Exited(_) | End::Stopped => Status::Failed,
        };
        TestOutcome {
            status,
            output: explain(process),
        }
    }

    /// An outcome with nothing printed.
    pub(super) fn of(status: Status) -> TestOutcome {
        TestOutcome {
            status,
            output: String::new(),
        }
    }
}

/// Adds a failure of the whole process if it failed though no test did, since its passes alone
/// would give the wrong picture.
pub(super) fn add_process_failure(outcomes: &mut Outcomes, process: &Output) {
    // After a timeout, the tests that only needed more time have since passed by themselves.
    if process.succeeded() || process.end == End::TimedOut {
        return;
    }
    if !outcomes.values().any(|outcome| outcome.status.is_failure()) {
        outcomes.insert(WHOLE_PROCESS.into(), TestOutcome::cut_off(process));
    }
}

/// What a process printed, and how it ended.
fn explain(process: &Output) -> String {
    let ending = match process.end {
        End::Exited(0) | End::Stopped => return String::new(),
        End::Exited(code) => format!("the process ended with status {code}"),
        End::TimedOut => {
            "no result in time; if the test is only slow, a person can raise `test-timeout`".into()
        }
    };
    let printed = process
        .combined()
        .replace("warning: `--logfile` is deprecated", "");
    format!("{}\n{ending}", text::clip(&printed, LONGEST_OUTPUT))
}
