//! Nothing but the tests changes. This is allowed by default, and is for tasks that only add tests.

use serde_json::Value;

use super::code::Code;
use super::diff::Diff;
use super::rule::{Check, Rule, Words};
use super::{fixtures, toml_changes};
use crate::model::change::Files;
use crate::model::finding::Finding;
use crate::model::identity::source::SourceFiles;
use crate::model::outline::Fingerprint;
use crate::model::path::RepoPath;
use crate::model::reason::Kind;
use crate::model::rules::Level;
use crate::model::task::Task;
use crate::syntax::{fingerprint_of, hash};

pub const RULE: Rule = Rule {
    kind: Kind::CodeEdited,
    words: Words::Line(
        "Change only tests, with their helpers and data. Leave the code that they test as it is.",
    ),
    check: Check::Code(check),
};

fn check(task: &Task, diff: &Diff, code: &Code) -> Vec<Finding> {
    if task.rules.level(Kind::CodeEdited, None) == Level::Allow {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for change in diff.changes {
        let path = &change.path;
        let is_source = code.before.contains_key(path) || code.after.contains_key(path);
        let is_bookkeeping =
            path.file_name() == "Cargo.lock" || task.conditions.checklist.as_ref() == Some(path);
        let is_data =
            fixtures::is_test_data(path, code.start) || fixtures::is_test_data(path, code.now);
        if is_bookkeeping || (is_data && !code.now.files.contains_key(path)) {
            continue;
        }
        let [before, after] =
            [(diff.before, &code.before), (diff.after, &code.after)].map(|(files, sources)| {
                match path.file_name() {
                    "Cargo.toml" => hash(manifest_without_tests(files, path)),
                    _ if is_source && path.has_extension("rs") => {
                        code_without_tests(files, sources, path)
                    }
                    _ => hash(files.blob(path)),
                }
            });
        if before != after {
            let message = format!("`{path}` was {}, outside the tests", change.verb());
            let advice =
                "undo that part and keep the tests; if a test shows a bug, say so in your answer";
            findings.push(Finding::new(Kind::CodeEdited, path, message, advice).with_key(after));
        }
    }
    findings
}

fn code_without_tests(files: &dyn Files, sources: &SourceFiles, path: &RepoPath) -> Fingerprint {
    let Some(file) = sources.get(path).filter(|file| !file.place.test_only) else {
        return fingerprint_of("");
    };
    let mut source = files.text(path).unwrap_or_default();
    for item in file.test_items() {
        source.replace_range(item.range.clone(), &" ".repeat(item.range.len()));
    }
    fingerprint_of(&source)
}

fn manifest_without_tests(files: &dyn Files, path: &RepoPath) -> Value {
    let mut manifest = toml_changes::read(files, path);
    if let Some(tables) = manifest.as_object_mut() {
        tables.remove("dev-dependencies");
        tables.remove("test");
    }
    manifest
}
