//! An attempt keeps to the paths that `protect`, `reference` and `allow` leave open.

use super::diff::Diff;
use super::rule::{Check, Rule, Words};
use crate::model::change::Change;
use crate::model::finding::Finding;
use crate::model::globs::Globs;
use crate::model::path::RepoPath;
use crate::model::reason::Kind;
use crate::model::rules::Level;
use crate::model::task::Task;
use crate::util::text;

pub const RULE: Rule = Rule {
    kind: Kind::Protect,
    words: Words::ByTask(describe),
    check: Check::Diff(check),
};

fn describe(task: &Task) -> Vec<String> {
    let rules = &task.rules;
    let mut lines = Vec::new();
    let mut protected = rules.protect.clone();
    protected.extend(task.protected_goal_file().map(RepoPath::to_string));
    if !protected.is_empty() {
        lines.push(format!(
            "Do not add, change or remove anything matching {}.",
            listing(&protected)
        ));
    }
    if !rules.reference.is_empty() {
        lines.push(format!(
            "Read {} and follow it as your reference. Do not change it.",
            listing(&rules.reference)
        ));
    }
    match rules.allow.as_deref() {
        Some([]) => lines.push("Touch no file.".into()),
        Some(allow) => lines.push(format!("Touch only paths matching {}.", listing(allow))),
        None => {}
    }
    lines
}

/// A leading slash is left out, since it would read as the root of the file system.
fn listing(patterns: &[String]) -> String {
    text::listing(
        patterns
            .iter()
            .map(|pattern| pattern.trim_start_matches('/')),
    )
}

fn check(task: &Task, diff: &Diff) -> Vec<Finding> {
    out_of_bounds(task, diff.changes)
}

/// A finding for each change to a path that is protected or that is not allowed.
pub fn out_of_bounds(task: &Task, changes: &[Change]) -> Vec<Finding> {
    let protected = task.protected();
    let allowed = task.rules.allow.as_ref().map(Globs::new);
    let mut findings = Vec::new();
    for change in changes {
        let path = &change.path;
        let verb = change.verb();
        if protected.matches(path) {
            let message = format!("`{path}` is protected and was {verb}");
            findings.push(Finding::new(
                Kind::Protect,
                path,
                message,
                "leave it as it is",
            ));
        } else if let Some(allowed) = &allowed
            && !allowed.matches(path)
            && !is_always_allowed(task, path)
        {
            let message = format!("`{path}` was {verb}, outside the paths that `allow` lists");
            findings.push(Finding::new(Kind::Allow, path, message, "work within them"));
        }
    }
    findings
}

/// Those of the paths that no attempt may change.
pub fn closed_among<'a>(
    task: &Task,
    paths: impl IntoIterator<Item = &'a RepoPath>,
) -> Vec<RepoPath> {
    let edit = |path: &RepoPath| Change {
        path: path.clone(),
        before: None,
        after: None,
    };
    let findings = out_of_bounds(task, &Vec::from_iter(paths.into_iter().map(edit)));
    let refused = findings
        .into_iter()
        .filter(|it| task.rules.level(it.reason.kind, None) == Level::Forbid);
    refused.filter_map(|finding| finding.reason.path).collect()
}

/// Cargo writes the lock file by itself, and the agent has to tick the checklist.
fn is_always_allowed(task: &Task, path: &RepoPath) -> bool {
    path.file_name() == "Cargo.lock" || task.conditions.checklist.as_ref() == Some(path)
}
