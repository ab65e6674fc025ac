//! The agent may not edit its own task, or any other.

use super::diff::Diff;
use super::rule::{Check, Rule, Words};
use super::toml_changes;
use crate::config::Terms;
use crate::model::finding::Finding;
use crate::model::reason::Kind;
use crate::model::task::Task;

pub const RULE: Rule = Rule {
    kind: Kind::Terms,
    words: Words::Line("Do not edit `metadata.ralph` in any Cargo.toml."),
    check: Check::Diff(check),
};

fn check(task: &Task, diff: &Diff) -> Vec<Finding> {
    let mut findings = Vec::new();
    for manifest in toml_changes::matching(diff, |path| path.file_name() == "Cargo.toml") {
        let path = manifest.path;
        // A manifest that no longer parses is reported by the build, in cargo's own words.
        if manifest.after.is_null() && diff.after.blob(path).is_some() {
            continue;
        }
        let [before, after] = [&manifest.before, &manifest.after].map(|side| {
            let terms = Terms::of_parsed(side);
            if task.rules.other_tasks_may_change {
                terms.only_for(task)
            } else {
                terms
            }
        });
        if before != after {
            let message = format!("`metadata.ralph` in `{path}` was edited");
            let advice = "only a person may change the task";
            findings.push(Finding::new(Kind::Terms, path, message, advice));
        }
    }
    findings
}
