//! `fmt`: rustfmt would change nothing.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::condition::{Condition, Subject, Tier, beyond_reach, require_subcommand};
use crate::model::path::RepoPath;
use crate::model::reason::{Kind, Reason};
use crate::model::task::Task;
use crate::util::text;

pub const CONDITION: Condition = Condition {
    is_requested: |task| task.conditions.fmt,
    describe: |_| vec!["`cargo fmt` would change nothing.".into()],
    validate: Some(|_, workspace| require_subcommand(workspace, "fmt", "rustfmt")),
    tier: Tier::EveryAttempt(check),
};

fn check(task: &Task, subject: &Subject) -> Result<Vec<Reason>> {
    subject.progress.step("Checking", "cargo fmt");
    let rustfmt = subject.workspace.rustfmt(&task.selection);
    let output = rustfmt
        .args(["--", "--check", "--files-with-diff"])
        .timeout(subject.timeout)
        .run()?;
    if output.succeeded() {
        return Ok(Vec::new());
    }
    let files: BTreeSet<RepoPath> = output
        .stdout
        .lines()
        .map(|file| RepoPath::relative(subject.workspace.root(), Path::new(file)))
        .collect();
    let mut reason = match files.first() {
        Some(first) => Reason::new(
            Kind::Fmt,
            format!("`cargo fmt` would change {}", text::listing(&files)),
        )
        .with_path(first)
        .with_weight(files.len()),
        None => Reason::new(Kind::Fmt, "`cargo fmt` fails")
            .with_path(&RepoPath::new("Cargo.toml"))
            .with_output(&output.stderr),
    };
    reason.obstacle = beyond_reach(task, &files);
    Ok(vec![reason])
}
