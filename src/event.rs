//! What happens in a run. These types are the journal's format and the JSON contract.

use serde::{Deserialize, Serialize};

use crate::change::Id;
use crate::error::Exit;
use crate::evidence::{Baseline, Status};
use crate::layout::Layout;
use crate::reason::Reason;
use crate::task::Task;
use crate::verdict::Verdict;

/// The version of the journal's format.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub event: Event,
    pub task: String,
    /// Milliseconds since the Unix epoch.
    pub time: u64,
    pub format: u32,
}

impl Record {
    pub fn now(task: &str, event: Event) -> Record {
        Record {
            event,
            task: task.into(),
            time: now(),
            format: FORMAT,
        }
    }
}

pub fn now() -> u64 {
    std::time::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_millis() as u64
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
pub enum Event {
    RunStarted(Box<Started>),
    /// An unfinished iteration is taken up again. `held` is a commit of a person's edits on top of it.
    RunRecovered {
        held: Option<Id>,
    },
    EditsCommitted {
        commit: Id,
    },
    /// `user_tip` is where the user's branch stood, so that it can be put back.
    IterationStarted {
        iteration: usize,
        agent: String,
        user_tip: Option<Id>,
    },
    /// The agent hit a usage limit and left nothing to judge, so the iteration does not count.
    CallDropped {
        call: Call,
    },
    Waiting {
        seconds: u64,
        message: String,
    },
    AttemptSaved {
        iteration: usize,
        commit: Id,
        call: Call,
        violations: Vec<Reason>,
    },
    Reviewed {
        iteration: usize,
        passed: bool,
        call: Call,
    },
    IterationFinished(Box<Iteration>),
    Escalated {
        agent: String,
    },
    RunFinished(Box<Finished>),
    RunClosed {
        how: Closing,
        commit: Option<Id>,
    },
    CheckFinished {
        done: bool,
        reasons: Vec<Reason>,
        flaky: Vec<String>,
        tests: Vec<TestReport>,
    },
    BisectFinished {
        iteration: Option<usize>,
        commit: Option<Id>,
        probes: usize,
        message: String,
    },
}

/// Opens every invocation, the first and each resumption.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Started {
    pub run: String,
    pub branch: String,
    pub start: Id,
    pub resumed: bool,
    /// Uncommitted files that became part of the start commit.
    pub adopted: Vec<String>,
    /// Untracked files that are treated as ignored.
    pub left_out: Vec<String>,
    pub score: Score,
    pub terms: Terms,
}

/// What a run needs to go on after a crash, when the work tree cannot be trusted. Not public.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Terms {
    pub task: Task,
    pub layout: Layout,
    pub baseline: Baseline,
    pub origin: Origin,
    /// Whether the run has a worktree of its own.
    pub worktree: bool,
    /// The last stage of the pipeline that this run is part of.
    pub pipeline: String,
}

/// Where the user was before the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub branch: Option<String>,
    pub commit: Id,
    /// `commit` with the user's uncommitted work.
    pub work: Id,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub passing: usize,
    pub total: usize,
    /// Failing tests, errors, warnings and open items.
    pub open: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub tokens: Option<u64>,
    /// In US dollars.
    pub cost: Option<f64>,
}

impl Usage {
    pub const NOTHING: Usage = Usage {
        tokens: Some(0),
        cost: Some(0.0),
    };
}

/// One call of an agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    pub ending: Ending,
    /// The start and end of its answer, without any echo of the prompt.
    pub answer: String,
    /// What went wrong, unless it finished.
    pub error: String,
    pub signalled: bool,
    pub blocked: Option<String>,
    pub denials: Vec<String>,
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Finished,
    Failed,
    TimedOut,
    LoginFailed,
    UsageLimit,
    #[default]
    Interrupted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Iteration {
    pub iteration: usize,
    pub verdict: Verdict,
    pub commit: Id,
    pub tree: Id,
    /// Why it was rolled back, or else what is left to do.
    pub reasons: Vec<Reason>,
    pub done: bool,
    /// Of the checkpoint, after this iteration.
    pub score: Score,
    /// The tests whose state differs from the checkpoint before.
    pub changed_tests: Vec<TestChange>,
    pub flaky: Vec<String>,
    /// What a person should know even if the task is done.
    pub remarks: Vec<String>,
    pub added: usize,
    pub removed: usize,
    pub agent: String,
    pub call: Call,
    pub seconds: f64,
    /// How long the verdict took, from the end of the call.
    pub judge_seconds: f64,
    #[serde(flatten)]
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestChange {
    pub test: String,
    pub before: Option<Status>,
    pub after: Option<Status>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestReport {
    pub target: String,
    pub test: String,
    pub status: Status,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finished {
    pub outcome: Outcome,
    /// Of the whole run, over all invocations.
    pub iterations: usize,
    #[serde(flatten)]
    pub usage: Usage,
    pub message: String,
    /// What is left to do.
    pub reasons: Vec<Reason>,
    pub branch: Option<String>,
    pub score: Score,
    pub flaky: Vec<String>,
    pub remarks: Vec<String>,
    /// Lines for the task that would have allowed what was rolled back.
    pub permits: Vec<String>,
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Complete,
    MaxIterations,
    MaxTime,
    MaxTokens,
    MaxCost,
    Stalled,
    Repeating,
    Blocked,
    AgentFailed,
    Interrupted,
}

impl Outcome {
    pub fn exit(self) -> Exit {
        match self {
            Outcome::Complete => Exit::Done,
            Outcome::Blocked | Outcome::AgentFailed => Exit::NeedsPerson,
            Outcome::Interrupted => Exit::Interrupted,
            _ => Exit::NotDone,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Closing {
    Merged,
    Aborted,
}

/// The word that stands for a unit variant in JSON, which is also the word for people.
pub fn word(variant: impl Serialize) -> String {
    serde_json::to_value(variant)
        .ok()
        .and_then(|value| value.as_str().map(String::from))
        .unwrap_or_default()
}
