//! The whole run's change stays within `max-changed-lines` and `max-new-files`.

use super::diff::Diff;
use super::rule::{Check, Rule, Words};
use crate::model::change::FileStat;
use crate::model::finding::Finding;
use crate::model::path::RepoPath;
use crate::model::reason::Kind;
use crate::model::task::Task;
use crate::util::text::{count, listing};

pub const RULE: Rule = Rule {
    kind: Kind::Scope,
    words: Words::ByTask(describe),
    check: Check::Diff(check),
};

fn describe(task: &Task) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(limit) = task.rules.max_changed_lines {
        let most = count(limit, "line");
        lines.push(format!("Add and remove at most {most} over the whole run."));
    }
    if let Some(limit) = task.rules.max_new_files {
        let most = count(limit, "new file");
        lines.push(format!("Add at most {most} over the whole run."));
    }
    lines
}

fn check(task: &Task, diff: &Diff) -> Vec<Finding> {
    let stats: Vec<&FileStat> = diff
        .stats
        .iter()
        .filter(|stat| stat.path.file_name() != "Cargo.lock")
        .collect();
    let mut findings = Vec::new();
    if let Some(limit) = task.rules.max_changed_lines {
        findings.extend(too_many_lines(&stats, limit));
    }
    if let Some(limit) = task.rules.max_new_files {
        findings.extend(too_many_files(&stats, limit));
    }
    findings
}

fn too_many_lines(stats: &[&FileStat], limit: usize) -> Option<Finding> {
    let lines: usize = stats.iter().map(|stat| stat.added + stat.removed).sum();
    if lines <= limit {
        return None;
    }
    let largest = &stats
        .iter()
        .max_by_key(|stat| stat.added + stat.removed)?
        .path;
    let message = format!(
        "{} changed since the start, most in `{largest}`, and `max-changed-lines` is {limit}",
        count(lines, "line")
    );
    Some(Finding::new(
        Kind::Scope,
        largest,
        message,
        "make a smaller change",
    ))
}

fn too_many_files(stats: &[&FileStat], limit: usize) -> Option<Finding> {
    let new: Vec<&RepoPath> = stats
        .iter()
        .filter(|stat| stat.is_new)
        .map(|stat| &stat.path)
        .collect();
    let first_too_many = new.get(limit)?;
    let message = format!(
        "{} since the start ({}), and `max-new-files` is {limit}",
        count(new.len(), "new file"),
        listing(&new)
    );
    Some(Finding::new(
        Kind::Scope,
        first_too_many,
        message,
        "add fewer",
    ))
}
