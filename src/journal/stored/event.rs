//! The events of a run, as the journal stores them.

use super::convert::{Name, Stored, stored_enum, stored_struct};
use super::metric::{Measurement, Standing};
use super::reason::{Finding, Reason};
use super::setup::Setup;
use crate::model::call::{self, Ending};
use crate::model::event::{self, Closing, Outcome};
use crate::model::evidence::Status;
use crate::model::id::{CommitId, TreeId};
use crate::model::iteration::{self, Verdict};
use crate::model::path::RepoPath;

stored_enum! {
    #[serde(tag = "reason", rename_all = "kebab-case")]
    pub enum Event for event::Event {
        RunStarted(start: Box<RunStart>),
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
            #[serde(flatten)]
            attempt: Attempt,
        },
        Reviewed {
            iteration: usize,
            passed: bool,
            call: Call,
            #[serde(default)]
            tests: Vec<ReviewedTest>,
            failing: Option<CommitId>,
        },
        TestsCommitted {
            commit: CommitId,
        },
        IterationFinished(iteration: Box<Iteration>),
        Escalated {
            agent: String,
        },
        Approved {
            findings: Vec<Finding>,
            attempt: Option<usize>,
        },
        RunFinished(summary: Box<Summary>),
        RunClosed {
            how: Name<Closing>,
            commit: Option<CommitId>,
        },
    }
}

stored_struct! {
    pub struct Attempt for event::Attempt {
        commit: CommitId,
        call: Call,
        violations: Vec<Reason>,
    }
}

stored_struct! {
    pub struct RunStart for event::RunStart {
        #[serde(rename = "run")]
        run_id: String,
        branch: String,
        start: CommitId,
        resumed: bool,
        #[serde(default)]
        goes_on: bool,
        #[serde(rename = "adopted")]
        included: Vec<RepoPath>,
        left_out: Vec<RepoPath>,
        score: Score,
        #[serde(default)]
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
        #[serde(default)]
        findings: Vec<Finding>,
        done: bool,
        score: Score,
        measurement: Option<Measurement>,
        #[serde(default)]
        has_gained: bool,
        set_aside: Option<String>,
        changed_tests: Vec<TestChange>,
        flaky: Vec<String>,
        remarks: Vec<String>,
        #[serde(default)]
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
        #[serde(default)]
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
        #[serde(default)]
        says_unfinished: bool,
        blocked: Option<String>,
        request: Option<String>,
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
        #[serde(default)]
        unbuilt: usize,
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
