//! How each test of one process fared.

use std::collections::BTreeMap;

use super::workspace::Workspace;
use crate::model::evidence::{Evidence, Status, TestResult};
use crate::model::layout::TargetId;
use crate::model::test_id::{self, DoctestLabel, TestId};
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
        let output = explain(process);
        TestOutcome { status, output }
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
    if process.succeeded() || (process.end == End::TimedOut && !outcomes.is_empty()) {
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

/// Adds the outcomes of one target under the ids by which tests are tracked.
pub(super) fn add_results(
    evidence: &mut Evidence,
    workspace: &Workspace,
    target: TargetId,
    outcomes: Outcomes,
) {
    let mut doctest_names = BTreeMap::new();
    if target.is_doctests() {
        doctest_names = test_id::name_doctests(outcomes.keys());
    }
    for (label, outcome) in outcomes {
        let test = TestId {
            target: target.clone(),
            name: doctest_names.get(&label).unwrap_or(&label).clone(),
        };
        let mut result = TestResult::new(outcome.status);
        if target.is_doctests()
            && let Some(doctest) = DoctestLabel::parse(&label)
        {
            result.file = Some(workspace.reported_path(doctest.file));
            result.line = Some(doctest.line);
        }
        result.label = label;
        result.output = outcome.output;
        evidence.tests.insert(test, result);
    }
}

/// The other way round, for evidence of one target.
pub fn outcomes_of(evidence: Evidence) -> Outcomes {
    let mut outcomes = Outcomes::new();
    for it in evidence.tests.into_values() {
        let (status, output) = (it.status, it.output);
        outcomes.insert(it.label, TestOutcome { status, output });
    }
    outcomes
}
