//! `clippy` and `doc`: the cargo subcommand has no warning.

use anyhow::Result;

use super::condition::{Checkout, Condition, Tier, require_subcommand};
use crate::cargo::{self, Workspace};
use crate::model::path::RepoPath;
use crate::model::reason::{Kind, Reason};
use crate::model::task::Task;
use crate::util::text;

pub struct Clippy;

impl Condition for Clippy {
    fn is_requested(&self, task: &Task) -> bool {
        task.conditions.clippy
    }

    fn describe(&self, _: &Task) -> Vec<String> {
        vec!["`cargo clippy --all-targets` has no warning.".into()]
    }

    fn validate(&self, _: &Task, workspace: &Workspace) -> Result<()> {
        require_subcommand(workspace, "clippy", "clippy")
    }

    fn tier(&self) -> Tier {
        Tier::EveryAttempt(|task, checkout| {
            warnings(task, checkout, Kind::Clippy, "clippy", "--all-targets")
        })
    }
}

pub struct Doc;

impl Condition for Doc {
    fn is_requested(&self, task: &Task) -> bool {
        task.conditions.doc
    }

    fn describe(&self, _: &Task) -> Vec<String> {
        vec!["`cargo doc --no-deps` has no warning.".into()]
    }

    fn tier(&self) -> Tier {
        Tier::EveryAttempt(|task, checkout| warnings(task, checkout, Kind::Doc, "doc", "--no-deps"))
    }
}

/// One reason for all that the subcommand reports, or none.
fn warnings(
    task: &Task,
    checkout: &Checkout,
    kind: Kind,
    subcommand: &str,
    flag: &str,
) -> Result<Vec<Reason>> {
    checkout
        .progress
        .step("Checking", &format!("cargo {subcommand}"));
    let found = cargo::lint(
        checkout.workspace,
        subcommand,
        &[flag],
        &task.selection,
        checkout.timeout,
    )?;
    let Some(first) = found.first() else {
        return Ok(Vec::new());
    };
    let count = text::count(found.len(), "warning");
    let output: Vec<&str> = found
        .iter()
        .map(|diagnostic| diagnostic.rendered.trim_end())
        .collect();
    let reason = Reason::new(
        kind,
        format!("`cargo {subcommand}` has {count}: {}", first.summary),
    )
    .with_path(first.file.as_ref().unwrap_or(&RepoPath::new("Cargo.toml")))
    .with_line(first.line)
    .with_output(&output.join("\n\n"))
    .with_weight(found.len());
    Ok(vec![reason])
}
