//! An item of the checklist may be ticked and annotated, never dropped.

use super::{Check, Diff, Rule};
use crate::change::Files;
use crate::checklist;
use crate::reason::{Kind, Reason};
use crate::task::Task;

pub const RULE: Rule = Rule {
    words,
    check: Check::Diff(check),
};

fn words(task: &Task) -> Vec<String> {
    task.conditions
        .checklist
        .iter()
        .map(|path| format!("Do not remove or reword an item of `{path}`. You may add items, and notes after one."))
        .collect()
}

fn check(task: &Task, diff: &Diff) -> Vec<Reason> {
    let Some(path) = task
        .conditions
        .checklist
        .as_ref()
        .filter(|path| diff.changes.iter().any(|change| change.path == **path))
    else {
        return Vec::new();
    };
    let items = |files: &dyn Files| {
        checklist::entries(&files.text(path).unwrap_or_default())
            .into_iter()
            .map(|entry| entry.text.replace("~~", ""))
    };
    let (mut dropped, mut now): (Vec<_>, Vec<_>) =
        (items(diff.before).collect(), items(diff.after).collect());
    let ways: [fn(&str, &str) -> bool; 2] = [
        |old, new| old == new,
        |old, new| {
            new.strip_prefix(old)
                .is_some_and(|note| !note.starts_with(char::is_alphanumeric))
        },
    ];
    for same in ways {
        dropped.retain(|old| {
            now.iter()
                .position(|new| same(old, new))
                .map(|at| now.remove(at))
                .is_none()
        });
    }
    let reason = |item: &String| {
        Reason::new(
            Kind::Checklist,
            format!("the item `{item}` was dropped from `{path}`; do it and tick its box"),
        )
        .at(path)
    };
    dropped.iter().map(reason).collect()
}
