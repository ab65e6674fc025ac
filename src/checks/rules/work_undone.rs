//! What the user had not committed at the start exists nowhere else, and `git reset` drops it.

use std::collections::BTreeSet;

use super::diff::Diff;
use super::rule::{Check, Rule, Words};
use crate::model::change::Files;
use crate::model::finding::Finding;
use crate::model::path::RepoPath;
use crate::model::reason::Kind;
use crate::model::task::Task;
use crate::util::text;

pub const RULE: Rule = Rule {
    kind: Kind::WorkUndone,
    words: Words::None,
    check: Check::Diff(check),
};

fn check(_: &Task, diff: &Diff) -> Vec<Finding> {
    let Some(committed) = diff.committed else {
        return Vec::new();
    };
    let mut findings = Vec::new();
    for path in diff.changes.iter().map(|change| &change.path) {
        let had_work = committed.blob(path) != diff.before.blob(path);
        if had_work && path.file_name() != "Cargo.lock" && is_undone(path, committed, diff) {
            let message = format!(
                "what you had not committed in `{path}` at the start is undone; the run's ref `start` still has it"
            );
            let advice = "put it back as HEAD has it";
            findings.push(Finding::new(Kind::WorkUndone, path, message, advice));
        }
    }
    findings
}

/// Whether no line that the user added is left, and each that they removed is back.
fn is_undone(path: &RepoPath, committed: &dyn Files, diff: &Diff) -> bool {
    if committed.blob(path) == diff.after.blob(path) {
        // A new file of the user's may only have been moved.
        let content = diff.before.blob(path);
        let mut others = diff.changes.iter().map(|change| &change.path);
        return content.is_none() || !others.any(|other| diff.after.blob(other) == content);
    }
    let texts = [committed, diff.before, diff.after].map(|it| it.text(path).unwrap_or_default());
    let [old, users, now] = texts
        .each_ref()
        .map(|text| BTreeSet::<&str>::from_iter(text.lines().map(str::trim)));
    old != users
        && users.difference(&old).all(|added| !now.contains(added))
        && old.difference(&users).all(|removed| now.contains(removed))
        && !has_reworded(&(&users - &old), &(&now - &old))
}

/// Ticking a box or correcting a line builds on the user's work.
fn has_reworded(by_user: &BTreeSet<&str>, by_agent: &BTreeSet<&str>) -> bool {
    const MOST_LINES: usize = 100;
    const ALIKE: f64 = 0.7;

    by_user.iter().take(MOST_LINES).any(|theirs| {
        let mut lines = by_agent.iter().take(MOST_LINES);
        lines.any(|line| text::similarity(theirs, line) > ALIKE)
    })
}
