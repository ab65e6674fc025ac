//! `max-changed-lines` and `max-new-files`.

use super::{Check, Diff, Rule};
use crate::paths;
use crate::reason::{Kind, Reason};
use crate::task::Task;
use crate::text::{count, listing};

pub const RULE: Rule = Rule {
    words,
    check: Check::Diff(check),
};

fn words(task: &Task) -> Vec<String> {
    let lines = task.rules.max_changed_lines.map(|limit| {
        format!(
            "Add and remove at most {} over the whole run.",
            count(limit, "line")
        )
    });
    let files = task.rules.max_new_files.map(|limit| {
        format!(
            "Add at most {} over the whole run.",
            count(limit, "new file")
        )
    });
    lines.into_iter().chain(files).collect()
}

fn check(task: &Task, diff: &Diff) -> Vec<Reason> {
    let stats = || {
        diff.stats
            .iter()
            .filter(|stat| paths::file_name(&stat.path) != "Cargo.lock")
    };
    let mut reasons = Vec::new();
    let lines: usize = stats().map(|stat| stat.added + stat.removed).sum();
    let largest = stats().max_by_key(|stat| stat.added + stat.removed);
    if let Some((limit, largest)) = task
        .rules
        .max_changed_lines
        .filter(|limit| lines > *limit)
        .zip(largest)
    {
        let message = format!(
            "{} changed since the start, most in `{}`, and `max-changed-lines` is {limit}; make a smaller change",
            count(lines, "line"),
            largest.path
        );
        reasons.push(Reason::new(Kind::Scope, message).at(&largest.path));
    }
    let new: Vec<_> = stats()
        .filter(|stat| stat.is_new)
        .map(|stat| &stat.path)
        .collect();
    if let Some(limit) = task.rules.max_new_files.filter(|limit| new.len() > *limit) {
        let message = format!(
            "{} since the start ({}), and `max-new-files` is {limit}; add fewer",
            count(new.len(), "new file"),
            listing(&new)
        );
        reasons.push(Reason::new(Kind::Scope, message).at(new[limit]));
    }
    reasons
}
