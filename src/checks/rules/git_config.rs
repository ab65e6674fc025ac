//! An agent does not change the tracked files that the user's git would run once they are merged.

use super::diff::Diff;
use super::rule::{Check, Rule, Words};
use crate::model::finding::Finding;
use crate::model::reason::Kind;
use crate::model::task::Task;

pub const RULE: Rule = Rule {
    kind: Kind::GitConfig,
    words: Words::None,
    check: Check::Diff(check),
};

fn check(_: &Task, diff: &Diff) -> Vec<Finding> {
    let mut findings = Vec::new();
    for path in diff.changes.iter().map(|change| &change.path) {
        if diff.run_by_git.iter().any(|place| path.is_within(place)) {
            let message =
                format!("git runs `{path}`, as a hook or by a setting, and it was changed");
            let advice = "leave git's hooks and settings as they are";
            findings.push(Finding::new(Kind::GitConfig, path, message, advice));
        }
    }
    findings
}
