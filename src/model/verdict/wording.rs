//! The reasons that are about a test, a build or a metric.

use crate::model::evidence::{Diagnostic, Evidence, TestResult};
use crate::model::layout::{TargetId, manifest_in};
use crate::model::metric::{Metric, Reading, Standing, figure};
use crate::model::path::RepoPath;
use crate::model::reason::{Kind, Reason};
use crate::model::test_id::TestId;
use crate::util::text;

/// `what` completes the sentence "test `name` …".
pub fn about_test(kind: Kind, test: &TestId, result: &TestResult, what: &str) -> Reason {
    // A doctest's name holds its file already.
    let place = match (&result.file, &test.target.configuration) {
        (Some(file), None) if test.target.is_test_binary() => file.to_string(),
        (Some(file), Some(flags)) if test.target.is_test_binary() => {
            format!("{file}, with `{flags}`")
        }
        _ => test.target.to_string(),
    };
    let reason = Reason::new(kind, format!("test `{}` ({place}) {what}", test.name));
    Reason {
        path: result.file.clone(),
        ..reason.with_test(&test.name).with_line(result.line)
    }
}

/// One reason for all the `broken` targets, of which there must be at least one.
pub fn about_build(evidence: &Evidence, broken: &[&TargetId], what: &str) -> Reason {
    let target_of = |error: &Diagnostic| {
        broken
            .iter()
            .find(|target| error.target == Some(target.as_code()))
            .copied()
    };
    let mut errors: Vec<&Diagnostic> = evidence
        .errors
        .iter()
        .filter(|error| target_of(error).is_some())
        .collect();
    if errors.is_empty() {
        // The fault lies in something that these targets need.
        errors = evidence.errors.iter().collect();
    }
    let first = errors.first().copied();

    let culprit = first.and_then(target_of).unwrap_or(broken[0]);
    let mut message = format!("{culprit} {what}");
    if broken.len() > 1 {
        message += &format!(" (with {})", text::count(broken.len() - 1, "other target"));
    }
    if let Some(first) = first {
        message += &format!(": {}", first.summary);
    }
    let output: Vec<&str> = errors
        .iter()
        .map(|error| error.rendered.trim_end())
        .collect();
    let file = first.and_then(|error| error.file.clone());
    Reason::new(Kind::Build, message)
        .with_path(&file.unwrap_or_else(|| RepoPath::new("Cargo.toml")))
        .with_line(first.and_then(|error| error.line))
        .with_output(&output.join("\n\n"))
        .with_weight(errors.len())
}

/// For a metric that is not met.
pub fn about_metric(metric: &Metric, reading: &Reading) -> Reason {
    let Standing { start, best } = reading.standing;
    let mut message = format!(
        "the {} is {}, and has to be {}",
        metric.subject(),
        figure(best.value),
        metric.demand(start.value)
    );
    if metric.target.is_none() && best == start {
        message = format!("the {} is still {}", metric.subject(), figure(start.value));
    }
    if best.varies() {
        message += &format!("; a gain has to beat the noise of {}", figure(best.noise));
    }
    Reason::new(Kind::Metric, message)
        .with_path(&manifest_in(&metric.command.folder))
        .with_output(&reading.output)
}
