//! `max-file-lines`: no Rust source file is longer.

use anyhow::Result;

use super::condition::{Condition, Subject, Tier, beyond_reach};
use crate::model::layout::Layout;
use crate::model::path::RepoPath;
use crate::model::reason::{Kind, Reason};
use crate::model::task::Task;

pub const CONDITION: Condition = Condition {
    is_requested: |task| task.conditions.max_file_lines.is_some(),
    describe,
    validate: None,
    tier: Tier::EveryAttempt(check),
};

fn limit_of(task: &Task) -> usize {
    task.conditions.max_file_lines.unwrap_or(usize::MAX)
}

fn describe(task: &Task) -> Vec<String> {
    vec![format!(
        "No Rust source file has more than {} lines.",
        limit_of(task)
    )]
}

fn check(task: &Task, subject: &Subject) -> Result<Vec<Reason>> {
    let limit = limit_of(task);
    let mut unmet = Vec::new();
    for (path, entry) in subject.repo.entries(subject.tree)? {
        if !path.has_extension("rs") || !is_selected(task, subject.workspace.layout(), &path) {
            continue;
        }
        let Some(blob) = entry.blob() else {
            continue;
        };
        let lines = subject
            .repo
            .objects()
            .read_blob(blob)?
            .split_inclusive(|byte| *byte == b'\n')
            .count();
        if lines > limit {
            let message = format!("`{path}` has {lines} lines, over the limit of {limit}");
            let mut reason = Reason::new(Kind::FileLines, message)
                .with_path(&path)
                .with_weight(lines - limit);
            reason.obstacle = beyond_reach(task, [&path]);
            unmet.push(reason);
        }
    }
    Ok(unmet)
}

fn is_selected(task: &Task, layout: &Layout, path: &RepoPath) -> bool {
    match layout.owner(path) {
        Some(package) => task.selection.includes(&package.name),
        None => task.selection.packages.is_empty() && path.is_within(&task.workspace),
    }
}
