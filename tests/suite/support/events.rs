//! The JSON lines that tests read, each with only the fields that some test needs.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Ran, Sandbox, files_under};

pub trait Event: DeserializeOwned {
    const REASON: &'static str;
}

/// Declares a struct for each kind of line, from its `reason` and its fields.
macro_rules! events {
    ($($reason:literal => $name:ident { $($field:ident: $type:ty),* })*) => {$(
        #[derive(Debug, Deserialize)]
        pub struct $name { $(pub $field: $type),* }

        impl Event for $name {
            const REASON: &'static str = $reason;
        }
    )*};
}

events! {
    "run-started" => RunStarted {}
    "edits-committed" => EditsCommitted {}
    "waiting" => Waiting {}
    "iteration-finished" => IterationFinished {
        iteration: usize, verdict: Verdict, reasons: Vec<Reason>, diff: Option<String>,
        metric: Option<Metric>
    }
    "escalated" => Escalated { agent: String }
    "run-finished" => RunFinished {
        outcome: Outcome, findings: Vec<Finding>, tokens: Option<u64>, cost: Option<f64>,
        metric: Option<Metric>
    }
    "run-closed" => RunClosed {}
    "check-finished" => CheckFinished { tests: Vec<TestResult> }
    "bisect-finished" => BisectFinished { iteration: Option<usize>, commit: Option<String> }
    "task" => ListedTask { goal: String }
    "run-status" => RunStatus { state: String, path: Option<String> }
    "report" => Report { text: String }
    "run-pruned" => RunPruned { task: String, dry_run: bool }
    "table-added" => TableAdded {}
    "completions" => Completions { script: String }
    "schema" => Schema { schema: Value }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Kept,
    RolledBack,
    Unchanged,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Complete,
    NeedsApproval,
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

#[derive(Debug, Deserialize)]
pub struct Reason {
    pub kind: String,
    pub message: String,
}

#[derive(Debug, Deserialize)]
pub struct Finding {
    pub kind: String,
    pub level: String,
}

#[derive(Debug, Deserialize)]
pub struct Metric {
    pub start: f64,
    pub value: Option<f64>,
    pub noise: f64,
}

#[derive(Debug, Deserialize)]
pub struct TestResult {
    pub target: String,
    pub status: String,
}

/// A call of an agent, which only the journal has.
#[derive(Debug, Deserialize)]
pub struct Call {
    pub answer: String,
    pub blocked: Option<String>,
    pub denials: Vec<String>,
}

/// The lines with this reason. Every line must be JSON and have a reason.
#[track_caller]
fn lines_with(reason: &str, text: &str) -> Vec<Value> {
    let mut found = Vec::new();
    for line in text.lines() {
        let event: Value = serde_json::from_str(line).expect(line);
        if event["reason"].as_str().expect(line) == reason {
            found.push(event);
        }
    }
    found
}

impl Ran {
    #[track_caller]
    pub fn events<E: Event>(&self) -> Vec<E> {
        let lines = lines_with(E::REASON, &self.stdout);
        serde_json::from_value(lines.into()).unwrap()
    }

    /// The only event of this kind.
    #[track_caller]
    pub fn event<E: Event>(&self) -> E {
        let mut events = self.events();
        assert_eq!(events.len(), 1, "{} in {self:#?}", E::REASON);
        events.remove(0)
    }

    #[track_caller]
    pub fn verdicts(self, expected: &[Verdict]) -> Ran {
        let iterations = self.events::<IterationFinished>();
        let found: Vec<_> = iterations.iter().map(|event| event.verdict).collect();
        assert_eq!(found, expected, "{}", self.stderr);
        self
    }

    /// Asserts the findings that the run ended with, each written as `kind level`.
    #[track_caller]
    pub fn findings(self, expected: &[&str]) -> Ran {
        let findings = self.event::<RunFinished>().findings.into_iter();
        let found = Vec::from_iter(findings.map(|it| format!("{} {}", it.kind, it.level)));
        assert_eq!(found, expected, "{}", self.stderr);
        self
    }

    /// Asserts how the last run ended.
    #[track_caller]
    pub fn outcome(self, expected: Outcome) -> Ran {
        let found = self.events::<RunFinished>().pop().map(|end| end.outcome);
        assert_eq!(found, Some(expected), "{}", self.stderr);
        self
    }
}

impl Sandbox {
    /// The call of each finished iteration.
    pub fn journalled_calls(&self) -> Vec<Call> {
        let mut calls = Vec::new();
        for file in files_under(&self.path(".git/ralph/runs")) {
            if !file.ends_with("journal.jsonl") {
                continue;
            }
            for event in lines_with(IterationFinished::REASON, &self.read(file)) {
                calls.push(Call::deserialize(&event["call"]).unwrap());
            }
        }
        calls
    }
}
