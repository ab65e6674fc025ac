//! The agent may not edit its own task, or any other.

use super::diff::Diff;
use super::rule::{Check, Rule};
use super::toml_changes;
use crate::config::Terms;
use crate::model::reason::{Kind, Reason};
use crate::model::task::Task;

pub const RULE: Rule = Rule {
    describe,
    check: Check::Diff(check),
};

fn describe(_: &Task) -> Vec<String> {
    vec!["Do not edit `metadata.ralph` in any Cargo.toml.".into()]
}

fn check(_: &Task, diff: &Diff) -> Vec<Reason> {
    let mut reasons = Vec::new();
    for manifest in toml_changes::matching(diff, |path| path.file_name() == "Cargo.toml") {
        let path = manifest.path;
        // A manifest that no longer parses is reported by the build, in cargo's own words.
        if manifest.after.is_null() && diff.after.blob(path).is_some() {
            continue;
        }
        if Terms::of_parsed(&manifest.before) != Terms::of_parsed(&manifest.after) {
            let message = format!(
                "`metadata.ralph` in `{path}` was edited; only a person may change the task"
            );
            reasons.push(Reason::new(Kind::Terms, message).with_path(path));
        }
    }
    reasons
}
