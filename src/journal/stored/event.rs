//! The events of a run, as the journal stores them.

use serde::{Deserialize, Serialize};

use super::convert::{Name, Stored, stored_struct};
use super::metric::{Measurement, Standing};
use super::reason::{Finding, Reason};
use super::setup::Setup;
use crate::model::call::{self, Ending};
use crate::model::event::{self, Attempt, Closing, Outcome};
use crate::model::evidence::Status;
use crate::model::id::{CommitId, TreeId};
use crate::model::iteration::{self, Verdict};
use crate::model::path::RepoPath;

#[derive(Serialize, Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
pub enum Event {
    RunStarted(Box<RunStart>),
    RunRecovered {},
    EditsCommitted {
        commit: CommitId,
    },
    IterationStarted {
        iteration: usize,
        agent: String,
    },
    CallDropped {
        call: Call,
    },
    Waiting {
        seconds: u64,
        message: String,
    },
    Notice {
        message: String,
    },
    AttemptSaved {
        iteration: usize,
        commit: CommitId,
        call: Call,
        violations: Vec<Reason>,
    },
    Reviewed {
        iteration: usize,
        passed: bool,
        call: Call,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tests: Vec<ReviewedTest>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        failing: Option<CommitId>,
    },
    TestsCommitted {
        commit: CommitId,
    },
    IterationFinished(Box<Iteration>),
    Escalated {
        agent: String,
    },
    Approved {
        findings: Vec<Finding>,
        attempt: Option<usize>,
    },
    RunFinished(Box<Summary>),
    RunClosed {
        how: Name<Closing>,
        commit: Option<CommitId>,
    },
}

impl Stored<event::Event> for Event {
    fn store(event: &event::Event) -> Event {
        use event::Event as Domain;
        match event.clone() {
            Domain::RunStarted(start) => Event::RunStarted(Box::new(RunStart::store(&start))),
            Domain::RunRecovered => Event::RunRecovered {},
            Domain::EditsCommitted { commit } => Event::EditsCommitted { commit },
            Domain::IterationStarted { iteration, agent } => {
                Event::IterationStarted { iteration, agent }
            }
            Domain::CallDropped { call } => Event::CallDropped {
                call: Call::store(&call),
            },
            Domain::Waiting { seconds, message } => Event::Waiting { seconds, message },
            Domain::AttemptSaved { iteration, attempt } => Event::AttemptSaved {
                iteration,
                commit: attempt.commit,
                call: Call::store(&attempt.call),
                violations: Stored::store(&attempt.violations),
            },
            Domain::Reviewed {
                iteration,
                passed,
                call,
                tests,
                failing,
            } => Event::Reviewed {
                iteration,
                passed,
                call: Call::store(&call),
                tests: Stored::store(&tests),
                failing,
            },
            Domain::TestsCommitted { commit } => Event::TestsCommitted { commit },
            Domain::IterationFinished(iteration) => {
                Event::IterationFinished(Box::new(Iteration::store(&iteration)))
            }
            Domain::Notice { message } => Event::Notice { message },
            Domain::Escalated { agent } => Event::Escalated { agent },
            Domain::Approved { findings, attempt } => Event::Approved {
                findings: Stored::store(&findings),
                attempt,
            },
            Domain::RunFinished(summary) => Event::RunFinished(Box::new(Summary::store(&summary))),
            Domain::RunClosed { how, commit } => Event::RunClosed {
                how: Name::store(&how),
                commit,
            },
        }
    }

    fn load(self) -> event::Event {
        use event::Event as Domain;
        match self {
            Event::RunStarted(start) => Domain::RunStarted(Box::new(start.load())),
            Event::RunRecovered {} => Domain::RunRecovered,
            Event::EditsCommitted { commit } => Domain::EditsCommitted { commit },
            Event::IterationStarted { iteration, agent } => {
                Domain::IterationStarted { iteration, agent }
            }
            Event::CallDropped { call } => Domain::CallDropped { call: call.load() },
            Event::Waiting { seconds, message } => Domain::Waiting { seconds, message },
            Event::AttemptSaved {
                iteration,
                commit,
                call,
                violations,
            } => Domain::AttemptSaved {
                iteration,
                attempt: Attempt {
                    commit,
                    call: call.load(),
                    violations: violations.load(),
                },
            },
            Event::Reviewed {
                iteration,
                passed,
                call,
                tests,
                failing,
            } => Domain::Reviewed {
                iteration,
                passed,
                call: call.load(),
                tests: tests.load(),
                failing,
            },
            Event::TestsCommitted { commit } => Domain::TestsCommitted { commit },
            Event::IterationFinished(iteration) => {
                Domain::IterationFinished(Box::new(iteration.load()))
            }
            Event::Notice { message } => Domain::Notice { message },
            Event::Escalated { agent } => Domain::Escalated { agent },
            Event::Approved { findings, attempt } => Domain::Approved {
                findings: findings.load(),
                attempt,
            },
            Event::RunFinished(summary) => Domain::RunFinished(Box::new(summary.load())),
            Event::RunClosed { how, commit } => Domain::RunClosed {
                how: how.load(),
                commit,
            },
        }
    }
}

stored_struct! {
    pub struct RunStart for event::RunStart {
        #[serde(rename = "run")]
        run_id: String,
        branch: String,
        start: CommitId,
        resumed: bool,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        goes_on: bool,
        #[serde(rename = "adopted")]
        included: Vec<RepoPath>,
        left_out: Vec<RepoPath>,
        score: Score,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        findings: Vec<Finding>,
        #[serde(rename = "terms")]
        setup: Setup,
    }
}

stored_struct! {
    pub struct Iteration for iteration::Iteration {
        #[serde(rename = "iteration")]
        number: usize,
        verdict: Name<Verdict>,
        commit: CommitId,
        tree: TreeId,
        reasons: Vec<Reason>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        findings: Vec<Finding>,
        done: bool,
        score: Score,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        measurement: Option<Measurement>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        has_gained: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        set_aside: Option<String>,
        changed_tests: Vec<TestChange>,
        flaky: Vec<String>,
        remarks: Vec<String>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        quick_verdict_was_wrong: bool,
        #[serde(rename = "added")]
        lines_added: usize,
        #[serde(rename = "removed")]
        lines_removed: usize,
        agent: String,
        call: Call,
        seconds: f64,
        judge_seconds: f64,
        #[serde(flatten)]
        usage: Usage,
    }
}

stored_struct! {
    pub struct Summary for event::Summary {
        outcome: Name<Outcome>,
        iterations: usize,
        #[serde(flatten)]
        usage: Usage,
        message: String,
        reasons: Vec<Reason>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        findings: Vec<Finding>,
        branch: Option<String>,
        score: Score,
        flaky: Vec<String>,
        remarks: Vec<String>,
        permits: Vec<String>,
        seconds: f64,
    }
}

stored_struct! {
    pub struct Call for call::Call {
        ending: Name<Ending>,
        answer: String,
        error: String,
        signalled: bool,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        says_unfinished: bool,
        blocked: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        request: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        summary: Option<String>,
        denials: Vec<String>,
        usage: Usage,
    }
}

stored_struct! {
    pub struct Usage for call::Usage {
        tokens: Option<u64>,
        cost: Option<f64>,
    }
}

stored_struct! {
    pub struct Score for iteration::Score {
        passing: usize,
        total: usize,
        open: usize,
        #[serde(default, skip_serializing_if = "is_zero")]
        unbuilt: usize,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        metric: Option<Standing>,
    }
}

stored_struct! {
    pub struct ReviewedTest for crate::model::review::ReviewedTest {
        test: String,
        path: RepoPath,
        status: Option<Name<Status>>,
    }
}

stored_struct! {
    pub struct TestChange for iteration::TestChange {
        test: String,
        before: Option<Name<Status>>,
        after: Option<Name<Status>>,
    }
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}
