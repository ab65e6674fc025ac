//! `checklist`: the file has no open box.

use anyhow::Result;

use super::condition::{Condition, Subject, Tier, beyond_reach};
use crate::cargo::Workspace;
use crate::model::change::Files;
use crate::model::checklist;
use crate::model::path::RepoPath;
use crate::model::reason::{Kind, Reason};
use crate::model::task::Task;
use crate::util::error::refuse;
use crate::util::{files, text};

pub const CONDITION: Condition = Condition {
    is_requested: |task| task.conditions.checklist.is_some(),
    describe,
    validate: Some(validate),
    tier: Tier::EveryAttempt(check),
};

fn path_of(task: &Task) -> RepoPath {
    task.conditions.checklist.clone().unwrap_or_default()
}

fn describe(task: &Task) -> Vec<String> {
    let path = path_of(task);
    vec![format!(
        "`{path}` has no open box. Take the first open item, do it, tick its box, and stop."
    )]
}

fn validate(task: &Task, workspace: &Workspace) -> Result<()> {
    let path = path_of(task);
    let markdown = match files::read_text(&path.under(workspace.root())) {
        Ok(markdown) if !path.is_outside_repository() => markdown,
        _ => {
            return Err(refuse(
                format!("the checklist `{path}` is no file in the repository"),
                "create it; its path is relative to the manifest",
            ));
        }
    };
    // Items without any box would count as done. A file without items is one for the agent to fill.
    let is_item = |line: &str| line.trim_start().starts_with(['-', '*', '[']);
    if markdown.lines().any(is_item) && checklist::entries(&markdown).is_empty() {
        return Err(refuse(
            format!("the checklist `{path}` has no box"),
            "write each item as `- [ ] what to do`, with those spaces",
        ));
    }
    Ok(())
}

fn check(task: &Task, subject: &Subject) -> Result<Vec<Reason>> {
    let path = path_of(task);
    let Some(markdown) = subject.repo.files(subject.tree)?.text(&path) else {
        let message = format!("the checklist `{path}` is not in git; it must not be ignored");
        return Ok(vec![Reason::new(Kind::Checklist, message).with_path(&path)]);
    };
    let open = checklist::open_items(&markdown);
    let Some(next) = open.first() else {
        return Ok(Vec::new());
    };
    let items = text::count(open.len(), "open item");
    let mut reason = Reason::new(
        Kind::Checklist,
        format!("`{path}` has {items}; the next is: {}", next.text),
    );
    reason.obstacle = beyond_reach(task, [&path]);
    Ok(vec![
        reason
            .with_path(&path)
            .with_line(next.line)
            .with_weight(open.len()),
    ])
}
