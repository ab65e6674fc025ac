//! What happens in a run. `journal/` stores these events and `ui/` shows them, each through types
//! of its own, so they can change without changing any format.

use strum::{Display, EnumString};

use super::call::{Call, Usage};
use super::evidence::StartResults;
use super::finding::Finding;
use super::id::CommitId;
use super::iteration::{Iteration, Score};
use super::layout::Layout;
use super::path::RepoPath;
use super::reason::Reason;
use super::review::ReviewedTest;
use super::task::Task;
use crate::util::clock::{self, Millis};
use crate::util::error::Exit;

/// An event, with the task that it belongs to and its time.
#[derive(Clone, Debug)]
pub struct Record {
    pub event: Event,
    pub task: String,
    pub time: Millis,
}

impl Record {
    pub fn now(task: &str, event: Event) -> Record {
        Record {
            event,
            task: task.to_owned(),
            time: clock::now(),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Event {
    /// An invocation of `cargo ralph task` begins, be it the first or a later one.
    RunStarted(Box<RunStart>),
    /// An iteration that a crash or an interrupt cut short is taken up again.
    RunRecovered,
    /// A person's edits became the checkpoint.
    EditsCommitted {
        commit: CommitId,
    },
    IterationStarted {
        iteration: usize,
        agent: String,
    },
    /// The call was cut short and left nothing to judge, so the iteration does not count.
    CallDropped {
        call: Call,
    },
    /// The run waits for the agent's usage limit to lift.
    Waiting {
        seconds: u64,
        message: String,
    },
    /// Something was left out of an attempt, or saved apart from it.
    Notice {
        message: String,
    },
    /// The attempt is committed, and has no verdict yet.
    AttemptSaved {
        iteration: usize,
        attempt: Attempt,
    },
    Reviewed {
        iteration: usize,
        passed: bool,
        call: Call,
        tests: Vec<ReviewedTest>,
        /// It adds those that fail to its parent, which has the tree that was reviewed.
        failing: Option<CommitId>,
    },
    /// The reviewer's failing tests became part of the checkpoint.
    TestsCommitted {
        commit: CommitId,
    },
    IterationFinished(Box<Iteration>),
    /// The next agent of `escalate` takes over.
    Escalated {
        agent: String,
    },
    /// A person has approved these findings.
    Approved {
        findings: Vec<Finding>,
        /// The rolled-back iteration that they belong to, which is to be judged again.
        attempt: Option<usize>,
    },
    /// The invocation ends. The run can still be resumed, merged or aborted.
    RunFinished(Box<Summary>),
    RunClosed {
        how: Closing,
        /// The commit on the user's branch that has the run's work, if `merge` made it.
        commit: Option<CommitId>,
    },
}

#[derive(Clone, Debug, Default)]
pub struct RunStart {
    pub run_id: String,
    pub branch: String,
    /// The run's start commit, which stays the same when the run is resumed.
    pub start: CommitId,
    pub resumed: bool,
    /// The same invocation goes on after a person's commits, with its budgets as they stand.
    pub goes_on: bool,
    /// The user's uncommitted files that were committed for the run.
    pub included: Vec<RepoPath>,
    /// The user's untracked files that are treated as ignored.
    pub left_out: Vec<RepoPath>,
    pub score: Score,
    /// Those of the checkpoint, by the present terms.
    pub findings: Vec<Finding>,
    pub setup: Setup,
}

/// What a run is judged by, and where it came from.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub task: Task,
    /// The workspace as it was at the start commit, or after a person's latest edits.
    pub layout: Layout,
    pub start_results: StartResults,
    pub origin: Origin,
    /// The name of the last stage of the pipeline that this run is part of.
    pub pipeline: String,
}

/// Where the user was before the run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    /// `None` for a detached HEAD.
    pub branch: Option<String>,
    pub commit: CommitId,
    /// `commit` with the user's uncommitted work on top.
    pub work: CommitId,
}

/// What a call of the agent left.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attempt {
    pub commit: CommitId,
    pub call: Call,
    /// Rules that it broke outside that commit, such as by editing a protected file that git
    /// ignores.
    pub violations: Vec<Reason>,
}

/// Why an invocation ends.
#[derive(Clone, Debug, PartialEq)]
pub struct Stop {
    pub outcome: Outcome,
    pub message: String,
}

impl Stop {
    pub fn new(outcome: Outcome, message: impl Into<String>) -> Stop {
        Stop {
            outcome,
            message: message.into(),
        }
    }
}

/// How an invocation ended.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub outcome: Outcome,
    pub message: String,
    /// `iterations` and `usage` count the whole run, and `seconds` only this invocation.
    pub iterations: usize,
    pub usage: Usage,
    pub seconds: f64,
    /// What is left to do.
    pub reasons: Vec<Reason>,
    /// Those of the checkpoint.
    pub findings: Vec<Finding>,
    /// `None` if no run was started.
    pub branch: Option<String>,
    pub score: Score,
    pub flaky: Vec<String>,
    pub remarks: Vec<String>,
    /// Lines for the task that would have allowed what was rolled back.
    pub permits: Vec<String>,
}

impl Summary {
    /// The summary of a task that ended before any run was started.
    pub fn without_run(stop: Stop) -> Summary {
        Summary {
            outcome: stop.outcome,
            message: stop.message,
            ..Summary::default()
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Outcome {
    Complete,
    /// All else holds, and a finding waits for a person.
    NeedsApproval,
    MaxIterations,
    MaxTime,
    MaxTokens,
    MaxCost,
    Stalled,
    Repeating,
    Blocked,
    AgentFailed,
    #[default]
    Interrupted,
}

impl Outcome {
    pub fn exit(self) -> Exit {
        match self {
            Outcome::Complete => Exit::Done,
            Outcome::NeedsApproval | Outcome::Blocked | Outcome::AgentFailed => Exit::NeedsPerson,
            Outcome::Interrupted => Exit::Interrupted,
            Outcome::MaxIterations
            | Outcome::MaxTime
            | Outcome::MaxTokens
            | Outcome::MaxCost
            | Outcome::Stalled
            | Outcome::Repeating => Exit::NotDone,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Closing {
    Merged,
    Aborted,
}
