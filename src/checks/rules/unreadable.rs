//! A changed file that the rules cannot read is a finding, since it could hide any other.

use super::code::Code;
use super::diff::Diff;
use super::rule::{Check, Rule, Words};
use super::toml_changes;
use crate::model::finding::Finding;
use crate::model::path::RepoPath;
use crate::model::reason::Kind;
use crate::model::task::Task;

pub const RULE: Rule = Rule {
    kind: Kind::Unreadable,
    words: Words::None,
    check: Check::Code(check),
};

fn check(task: &Task, diff: &Diff, code: &Code) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (path, file) in &code.after {
        if file.outline.is_beyond_limits && code.now.files.contains_key(path) {
            findings.push(finding(Kind::Unreadable, path));
        }
    }
    // Cargo has read these files, or we would not be here. A manifest could hide new terms, which
    // no request lifts.
    for (kind, files) in [
        (Kind::Terms, toml_changes::manifests(task, diff, code)),
        (Kind::Unreadable, toml_changes::cargo_configs(task, diff)),
    ] {
        for file in files {
            if file.after.is_null() && diff.after.blob(file.path).is_some() {
                findings.push(finding(kind, file.path));
            }
        }
    }
    findings
}

fn finding(kind: Kind, path: &RepoPath) -> Finding {
    let message = format!("`{path}` is above 8 MiB or nests too deeply, so no rule can read it");
    Finding::new(kind, path, message, "keep it smaller and flatter")
}
