//! An item of the checklist may be ticked and may get a note, but may not be dropped.

use super::diff::Diff;
use super::rule::{Check, Rule, Words};
use crate::model::change::Files;
use crate::model::checklist;
use crate::model::finding::Finding;
use crate::model::path::RepoPath;
use crate::model::reason::Kind;
use crate::model::task::Task;
use crate::util::pairs::pair_off;

pub const RULE: Rule = Rule {
    kind: Kind::Checklist,
    words: Words::ByTask(describe),
    check: Check::Diff(check),
};

fn describe(task: &Task) -> Vec<String> {
    let Some(path) = &task.conditions.checklist else {
        return Vec::new();
    };
    vec![format!(
        "Do not remove or reword an item of `{path}`. You may add items, and notes after one."
    )]
}

fn check(task: &Task, diff: &Diff) -> Vec<Finding> {
    let Some(path) = &task.conditions.checklist else {
        return Vec::new();
    };
    if !diff.touches(path) {
        return Vec::new();
    }
    // Exact matches are paired off first, since one item may be the start of another.
    let (mut dropped, mut now) = (items(diff.before, path), items(diff.after, path));
    pair_off(&mut dropped, &mut now, String::eq);
    pair_off(&mut dropped, &mut now, |old, new| {
        has_gained_a_note(old, new)
    });

    let mut findings = Vec::new();
    for item in dropped {
        let message = format!("the item `{item}` was dropped from `{path}`");
        findings.push(Finding::new(
            Kind::Checklist,
            path,
            message,
            "do it and tick its box",
        ));
    }
    findings
}

/// An item that is struck through counts as the same item.
fn items(files: &dyn Files, path: &RepoPath) -> Vec<String> {
    let entries = checklist::entries(&files.text(path).unwrap_or_default());
    entries
        .iter()
        .map(|entry| entry.text.replace("~~", ""))
        .collect()
}

fn has_gained_a_note(old: &str, new: &str) -> bool {
    new.strip_prefix(old)
        .is_some_and(|note| !note.starts_with(char::is_alphanumeric))
}
