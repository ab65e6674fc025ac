//! The objects that several JSON lines have in common.

use serde::Serialize;

use crate::model::review;

use crate::model::evidence::Evidence;
use crate::model::{call, finding, iteration, reason};

#[derive(Serialize)]
pub struct Scored {
    score: Score,
    #[serde(skip_serializing_if = "Option::is_none")]
    metric: Option<Metric>,
}

#[derive(Serialize)]
struct Score {
    passing: usize,
    total: usize,
    open: usize,
}

impl Scored {
    pub fn of(score: iteration::Score) -> Scored {
        Scored {
            score: Score {
                passing: score.passing,
                total: score.total,
                open: score.open,
            },
            metric: Metric::of(score),
        }
    }

    pub fn of_attempt(iteration: &iteration::Iteration) -> Scored {
        let mut scored = Scored::of(iteration.score);
        match (&mut scored.metric, iteration.measurement) {
            (Some(metric), Some(own)) => {
                (metric.value, metric.noise) = (Some(own.value), own.noise)
            }
            (Some(metric), None) if iteration.was_rolled_back() => metric.value = None,
            _ => {}
        }
        scored
    }
}

#[derive(Serialize)]
pub struct Metric {
    start: f64,
    /// `None` for an attempt that was rolled back without a number.
    value: Option<f64>,
    noise: f64,
    best: f64,
}

impl Metric {
    /// That of a checkpoint.
    pub fn of(score: iteration::Score) -> Option<Metric> {
        let standing = score.metric?;
        Some(Metric {
            start: standing.start.value,
            value: Some(standing.best.value),
            noise: standing.best.noise,
            best: standing.best.value,
        })
    }
}

#[derive(Serialize)]
pub struct Usage {
    tokens: Option<u64>,
    cost: Option<f64>,
}

impl From<call::Usage> for Usage {
    fn from(usage: call::Usage) -> Usage {
        Usage {
            tokens: usage.tokens,
            cost: usage.cost,
        }
    }
}

#[derive(Serialize)]
pub struct Reason {
    kind: String,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    test: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    permit: Option<String>,
}

impl From<&reason::Reason> for Reason {
    fn from(reason: &reason::Reason) -> Reason {
        Reason {
            kind: reason.kind.to_string(),
            message: reason.message.clone(),
            path: reason.path.as_ref().map(ToString::to_string),
            line: reason.line,
            test: reason.test.clone(),
            output: reason.output.clone(),
            permit: reason.permit.clone(),
        }
    }
}

pub fn reasons(reasons: &[reason::Reason]) -> Vec<Reason> {
    reasons.iter().map(Reason::from).collect()
}

#[derive(Serialize)]
pub struct Finding {
    #[serde(flatten)]
    reason: Reason,
    level: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    request: Option<String>,
    approved: bool,
    diff: String,
}

pub fn findings(findings: &[finding::Finding]) -> Vec<Finding> {
    let convert = |finding: &finding::Finding| Finding {
        reason: Reason::from(&finding.reason),
        level: finding.level.to_string(),
        request: finding.request.clone(),
        approved: finding.is_approved,
        diff: finding.diff.clone(),
    };
    findings.iter().map(convert).collect()
}

#[derive(Serialize)]
pub struct TestChange {
    test: String,
    before: Option<String>,
    after: Option<String>,
}

pub fn test_changes(changes: &[iteration::TestChange]) -> Vec<TestChange> {
    let convert = |change: &iteration::TestChange| TestChange {
        test: change.test.clone(),
        before: change.before.map(|status| status.to_string()),
        after: change.after.map(|status| status.to_string()),
    };
    changes.iter().map(convert).collect()
}

#[derive(Serialize)]
pub struct TestResult {
    target: String,
    /// The name that `cargo test` prints.
    test: String,
    status: String,
}

pub fn test_results(evidence: &Evidence) -> Vec<TestResult> {
    let mut results = Vec::new();
    for (test, result) in &evidence.tests {
        results.push(TestResult {
            target: test.target.to_string(),
            test: result.label.clone(),
            status: result.status.to_string(),
        });
    }
    results
}

#[derive(Serialize)]
pub struct ReviewedTest<'a> {
    test: &'a str,
    path: &'a str,
    status: String,
}

impl<'a> From<&'a review::ReviewedTest> for ReviewedTest<'a> {
    fn from(it: &'a review::ReviewedTest) -> ReviewedTest<'a> {
        ReviewedTest {
            test: &it.test,
            path: it.path.as_str(),
            status: it.status.map_or("not-built".into(), |it| it.to_string()),
        }
    }
}
