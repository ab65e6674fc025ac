//! One line of JSON. Its field `reason` says which kind it is, as in cargo's own messages.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::parts::{
    self, Finding, Metric, Reason, ReviewedTest, Scored, TestChange, TestResult, Usage,
};
use crate::evaluate::Evaluation;
use crate::journal::StoredRun;
use crate::model::event::{Event, Record};
use crate::model::finding::count_open;
use crate::model::id::CommitId;
use crate::model::iteration::Iteration;
use crate::model::path::RepoPath;
use crate::model::reason;
use crate::run::bisect::Conclusion;
use crate::util::clock;

#[derive(Serialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
pub enum Message<'a> {
    RunStatus {
        task: &'a str,
        run: &'a str,
        branch: &'a str,
        path: Option<&'a str>,
        state: String,
        outcome: Option<String>,
        iterations: usize,
        commit: &'a CommitId,
        #[serde(flatten)]
        scored: Scored,
        #[serde(flatten)]
        usage: Usage,
    },
    Task {
        task: &'a str,
        package: Option<&'a str>,
        goal: &'a str,
        needs: &'a [String],
        state: Option<&'a str>,
    },
    TableAdded {
        table: &'a str,
        path: &'a str,
    },
    TableRemoved {
        table: &'a str,
        path: &'a str,
    },
    /// All that a run has kept.
    RunDiff {
        task: &'a str,
        run: &'a str,
        start: &'a CommitId,
        commit: &'a CommitId,
        included: &'a [RepoPath],
        diff: &'a str,
    },
    Prompt {
        task: &'a str,
        prompt: &'a str,
    },
    /// A report that was written to a file.
    #[serde(rename = "report")]
    ReportFile {
        task: &'a str,
        path: &'a str,
    },
    #[serde(rename = "report")]
    ReportText {
        task: &'a str,
        text: &'a str,
    },
    PullRequest {
        task: &'a str,
        url: &'a str,
        commit: &'a CommitId,
        created: bool,
    },
    RunPruned {
        task: &'a str,
        run: &'a str,
        dry_run: bool,
    },
    Completions {
        script: &'a str,
    },
    Schema {
        schema: &'a Value,
    },
    /// Something that happened to a task at some time.
    #[serde(untagged)]
    Event {
        task: &'a str,
        /// Milliseconds since the Unix epoch.
        time: u64,
        #[serde(flatten)]
        event: Box<PublicEvent<'a>>,
        /// Texts that `show` adds, such as `diff`.
        #[serde(flatten)]
        texts: BTreeMap<&'static str, &'a str>,
    },
}

#[derive(Serialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
pub enum PublicEvent<'a> {
    RunStarted {
        run: &'a str,
        branch: &'a str,
        start: &'a CommitId,
        resumed: bool,
        sandbox: bool,
        adopted: &'a [RepoPath],
        left_out: &'a [RepoPath],
        #[serde(flatten)]
        scored: Scored,
    },
    EditsCommitted {
        commit: &'a CommitId,
    },
    IterationStarted {
        iteration: usize,
        agent: &'a str,
    },
    Waiting {
        seconds: u64,
        message: &'a str,
    },
    Notice {
        message: &'a str,
    },
    Reviewed {
        iteration: usize,
        passed: bool,
        tests: Vec<ReviewedTest<'a>>,
    },
    TestsCommitted {
        commit: &'a CommitId,
    },
    IterationFinished {
        iteration: usize,
        verdict: String,
        commit: &'a CommitId,
        reasons: Vec<Reason>,
        findings: Vec<Finding>,
        done: bool,
        #[serde(flatten)]
        scored: Scored,
        changed_tests: Vec<TestChange>,
        flaky: &'a [String],
        remarks: &'a [String],
        added: usize,
        removed: usize,
        agent: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        summary: Option<&'a str>,
        seconds: f64,
        judge_seconds: f64,
        #[serde(flatten)]
        usage: Usage,
    },
    Escalated {
        agent: &'a str,
    },
    Approved {
        findings: Vec<Finding>,
        attempt: Option<usize>,
    },
    RunFinished {
        outcome: String,
        iterations: usize,
        #[serde(flatten)]
        usage: Usage,
        message: &'a str,
        reasons: Vec<Reason>,
        findings: Vec<Finding>,
        branch: Option<&'a str>,
        #[serde(flatten)]
        scored: Scored,
        flaky: &'a [String],
        remarks: &'a [String],
        permits: &'a [String],
        seconds: f64,
    },
    RunClosed {
        how: String,
        commit: Option<&'a CommitId>,
    },
    CheckFinished {
        done: bool,
        reasons: Vec<Reason>,
        findings: Vec<Finding>,
        flaky: Vec<String>,
        tests: Vec<TestResult>,
        #[serde(skip_serializing_if = "Option::is_none")]
        metric: Option<Metric>,
    },
    BisectFinished {
        iteration: Option<usize>,
        commit: Option<&'a CommitId>,
        probes: usize,
        message: &'a str,
    },
}

impl<'a> Message<'a> {
    /// The keys come in alphabetical order.
    pub fn to_line(&self) -> String {
        serde_json::json!(self).to_string()
    }

    fn event(task: &'a str, time: u64, event: PublicEvent<'a>) -> Message<'a> {
        Message::Event {
            task,
            time,
            event: Box::new(event),
            texts: BTreeMap::new(),
        }
    }

    /// `None` for an event that is only bookkeeping.
    pub fn of_record(record: &'a Record) -> Option<Message<'a>> {
        Some(Message::event(
            &record.task,
            record.time,
            public_event(&record.event)?,
        ))
    }

    /// The line of `show` is the iteration's event, with more texts by their keys.
    pub fn with_texts(mut self, more: BTreeMap<&'static str, &'a str>) -> Message<'a> {
        if let Message::Event { texts, .. } = &mut self {
            *texts = more;
        }
        self
    }

    pub fn run_status(run: &'a StoredRun, path: Option<&'a str>) -> Message<'a> {
        let state = &run.state;
        Message::RunStatus {
            task: state.name(),
            run: &run.folder.run_id,
            branch: state.branch(),
            path,
            state: run.status(),
            outcome: state
                .phase
                .summary()
                .map(|summary| summary.outcome.to_string()),
            iterations: state.iterations().len(),
            commit: &state.checkpoint,
            scored: Scored::of(state.history.score()),
            usage: state.history.usage().into(),
        }
    }

    pub fn check_finished(task: &'a str, evaluation: &Evaluation) -> Message<'a> {
        let reasons = reason::abridged(&evaluation.reasons());
        let event = PublicEvent::CheckFinished {
            done: reasons.is_empty() && count_open(&evaluation.findings) == 0,
            findings: parts::findings(&evaluation.findings),
            reasons: parts::reasons(&reasons),
            flaky: evaluation.flaky_tests(),
            tests: parts::test_results(&evaluation.evidence),
            metric: Metric::of(evaluation.score()),
        };
        Message::event(task, clock::now(), event)
    }

    pub fn bisect_finished(task: &'a str, conclusion: &'a Conclusion) -> Message<'a> {
        let culprit = conclusion.culprit.as_ref();
        let event = PublicEvent::BisectFinished {
            iteration: culprit.and_then(|point| point.iteration),
            commit: culprit.map(|point| &point.commit),
            probes: conclusion.probes,
            message: &conclusion.message,
        };
        Message::event(task, clock::now(), event)
    }
}

fn public_event(event: &Event) -> Option<PublicEvent<'_>> {
    Some(match event {
        Event::RunRecovered | Event::AttemptSaved { .. } | Event::CallDropped { .. } => {
            return None;
        }
        Event::RunStarted(start) => PublicEvent::RunStarted {
            run: &start.run_id,
            branch: &start.branch,
            start: &start.start,
            resumed: start.resumed,
            sandbox: start.setup.task.confinement.was_on(),
            adopted: &start.included,
            left_out: &start.left_out,
            scored: Scored::of(start.score),
        },
        Event::EditsCommitted { commit } => PublicEvent::EditsCommitted { commit },
        Event::IterationStarted {
            iteration, agent, ..
        } => PublicEvent::IterationStarted {
            iteration: *iteration,
            agent,
        },
        Event::Waiting { seconds, message } => PublicEvent::Waiting {
            seconds: *seconds,
            message,
        },
        Event::Reviewed {
            iteration,
            passed,
            tests,
            ..
        } => PublicEvent::Reviewed {
            iteration: *iteration,
            passed: *passed,
            tests: tests.iter().map(Into::into).collect(),
        },
        Event::TestsCommitted { commit } => PublicEvent::TestsCommitted { commit },
        Event::IterationFinished(iteration) => iteration_finished(iteration),
        Event::Notice { message } => PublicEvent::Notice { message },
        Event::Escalated { agent } => PublicEvent::Escalated { agent },
        Event::Approved { findings, attempt } => PublicEvent::Approved {
            findings: parts::findings(findings),
            attempt: *attempt,
        },
        Event::RunFinished(summary) => PublicEvent::RunFinished {
            outcome: summary.outcome.to_string(),
            iterations: summary.iterations,
            usage: summary.usage.into(),
            message: &summary.message,
            reasons: parts::reasons(&summary.reasons),
            findings: parts::findings(&summary.findings),
            branch: summary.branch.as_deref(),
            scored: Scored::of(summary.score),
            flaky: &summary.flaky,
            remarks: &summary.remarks,
            permits: &summary.permits,
            seconds: summary.seconds,
        },
        Event::RunClosed { how, commit } => PublicEvent::RunClosed {
            how: how.to_string(),
            commit: commit.as_ref(),
        },
    })
}

fn iteration_finished(iteration: &Iteration) -> PublicEvent<'_> {
    PublicEvent::IterationFinished {
        iteration: iteration.number,
        verdict: iteration.verdict.to_string(),
        commit: &iteration.commit,
        reasons: parts::reasons(&iteration.reasons),
        findings: parts::findings(&iteration.findings),
        done: iteration.done && count_open(&iteration.findings) == 0,
        scored: Scored::of_attempt(iteration),
        changed_tests: parts::test_changes(&iteration.changed_tests),
        flaky: &iteration.flaky,
        remarks: &iteration.remarks,
        added: iteration.lines_added,
        removed: iteration.lines_removed,
        agent: &iteration.agent,
        summary: iteration.call.summary.as_deref(),
        seconds: iteration.seconds,
        judge_seconds: iteration.judge_seconds,
        usage: iteration.usage.into(),
    }
}
