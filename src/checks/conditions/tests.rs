//! `tests` and `test-targets`: the goal's tests pass. With neither key, all tests are the goal.

use anyhow::Result;

use super::condition::{Condition, Tier};
use crate::cargo::{self, Workspace};
use crate::model::evidence::Evidence;
use crate::model::inventory::Inventory;
use crate::model::layout::Layout;
use crate::model::task::{Runner, Task};
use crate::model::test_id::TestId;
use crate::util::error::refuse;
use crate::util::text;

pub const CONDITION: Condition = Condition {
    is_requested: |_| true,
    describe,
    validate: Some(validate),
    tier: Tier::TestResults,
};

fn describe(task: &Task) -> Vec<String> {
    let goal = &task.conditions;
    let mut lines = Vec::new();
    if !goal.names_tests() {
        lines.push("Every test that is not ignored passes.".into());
    }
    if !goal.tests.is_empty() {
        lines.push(format!(
            "The tests matching {} pass.",
            text::listing(&goal.tests)
        ));
    }
    if !goal.test_targets.is_empty() {
        lines.push(format!(
            "Every test of {} passes.",
            text::listing(&goal.test_targets)
        ));
    }
    if !task.selection.matrix.is_empty() {
        lines.push(format!(
            "The same holds when cargo is run with each of {}.",
            text::listing(&task.selection.matrix)
        ));
    }
    if task.selection.runner == Runner::Nextest {
        lines.push(
            "The tests are run with `cargo nextest run`, and the doctests with `cargo test --doc`."
                .into(),
        );
    }
    lines
}

fn validate(task: &Task, workspace: &Workspace) -> Result<()> {
    if task.selection.runner == Runner::Nextest {
        cargo::verify_nextest(workspace)?;
    }
    Ok(())
}

/// Refuses a goal whose tests cannot exist, after the first build and before any agent is paid.
pub fn validate_goal_tests(
    task: &Task,
    evidence: &Evidence,
    layout: &Layout,
    start: &Inventory,
) -> Result<()> {
    validate_flags(task, evidence)?;
    // With `reproduce`, the run itself writes the tests.
    if task.conditions.reproduce {
        return Ok(());
    }
    for name in &task.conditions.test_targets {
        validate_target(name, evidence)?;
    }
    for filter in &task.conditions.tests {
        if !may_match_once_built(filter, evidence, layout, start) {
            validate_filter(filter, evidence)?;
        }
    }
    Ok(())
}

/// Cargo's own complaint about a flag would otherwise pass for a build that the agent has to mend.
fn validate_flags(task: &Task, evidence: &Evidence) -> Result<()> {
    let selection = &task.selection;
    let keys = [
        ("features", !selection.features.is_empty(), &["feature"][..]),
        ("profile", selection.profile.is_some(), &["profile"]),
        (
            "matrix",
            !selection.matrix.is_empty(),
            &["feature", "profile", "argument", "a value is required"],
        ),
    ];
    for error in evidence
        .errors
        .iter()
        .filter(|error| error.target.is_none())
    {
        for (key, is_set, signs) in keys {
            if is_set && signs.iter().any(|sign| error.summary.contains(sign)) {
                let complaint = error.summary.trim_start_matches("error: ");
                return Err(refuse(
                    format!("cargo refuses the task's `{key}`: {complaint}"),
                    if key == "profile" {
                        "correct the name"
                    } else {
                        "correct the list"
                    },
                ));
            }
        }
    }
    Ok(())
}

fn validate_target(name: &str, evidence: &Evidence) -> Result<()> {
    let targets = || {
        evidence
            .targets
            .keys()
            .filter(|target| target.is_test_binary())
    };
    if targets().any(|target| target.is_named(name)) {
        return Ok(());
    }
    let names = text::listing(targets().map(|target| &target.name));
    Err(refuse(
        format!("`test-targets` names `{name}`, which is no test target"),
        format!("with the task's packages and features, the targets are {names}"),
    ))
}

/// Whether a target that does not build yet may hold a matching test.
fn may_match_once_built(
    filter: &str,
    evidence: &Evidence,
    layout: &Layout,
    start: &Inventory,
) -> bool {
    let short_name = filter.rsplit("::").next().unwrap_or(filter);
    let mut broken = evidence.broken_targets().filter_map(|id| layout.target(id));
    evidence
        .unbuilt_tests
        .iter()
        .any(|test| test.matches(filter))
        || broken.any(|it| (it.test && !it.harness) || start.may_generate_test(it, short_name))
}

fn validate_filter(filter: &str, evidence: &Evidence) -> Result<()> {
    let matching = || {
        evidence
            .tests
            .iter()
            .filter(|(test, _)| test.matches(filter))
    };
    if matching().any(|(_, result)| result.ran()) {
        return Ok(());
    }
    if let Some((ignored, _)) = matching().next() {
        return Err(refuse(
            format!(
                "the filter `{filter}` matches only ignored tests, such as `{}`",
                ignored.name
            ),
            "remove `#[ignore]` from the tests that are the goal",
        ));
    }
    let names = evidence
        .tests
        .keys()
        .chain(&evidence.unbuilt_tests)
        .map(TestId::short_name);
    let guess = text::guess(filter, names);
    Err(refuse(
        format!("the filter `{filter}` in `tests` matches no test"),
        format!(
            "{guess}Write the test first, or set `reproduce = true` to have the agent write it"
        ),
    ))
}
