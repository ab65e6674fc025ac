//! The TOML files that an attempt changed, as plain data.

use std::collections::BTreeSet;

use serde_json::Value;

use super::code::Code;
use super::diff::Diff;
use crate::model::change::Files;
use crate::model::path::RepoPath;
use crate::model::task::Task;
use crate::util::toml;

/// The names of cargo's configuration file, within the folder that it applies to.
const CARGO_CONFIGS: [&str; 2] = [".cargo/config.toml", ".cargo/config"];

/// A side is null if the file is missing there, or is not valid TOML.
pub struct TomlChange<'a> {
    pub path: &'a RepoPath,
    pub before: Value,
    pub after: Value,
}

/// Returns null if the file is missing or is not valid TOML.
pub fn read(files: &dyn Files, path: &RepoPath) -> Value {
    match files.text(path) {
        Some(text) => toml::to_json(&text),
        None => Value::Null,
    }
}

pub fn matching<'a>(diff: &Diff<'a>, is_wanted: impl Fn(&RepoPath) -> bool) -> Vec<TomlChange<'a>> {
    let mut changes = Vec::new();
    for change in diff.changes.iter().filter(|change| is_wanted(&change.path)) {
        changes.push(TomlChange {
            path: &change.path,
            before: read(diff.before, &change.path),
            after: read(diff.after, &change.path),
        });
    }
    changes
}

/// The workspace's own manifests, and not those of its fixtures.
pub fn manifests<'a>(task: &Task, diff: &Diff<'a>, code: &Code) -> Vec<TomlChange<'a>> {
    let mut own = BTreeSet::from([task.root_manifest()]);
    for layout in [&code.start.layout, &code.now.layout] {
        own.extend(layout.packages.iter().map(|package| package.manifest()));
    }
    matching(diff, |path| own.contains(path))
}

/// The changes to the files of `config_files`.
pub fn cargo_configs<'a>(task: &Task, diff: &Diff<'a>) -> Vec<TomlChange<'a>> {
    let mut paths = config_files(task, diff.before);
    paths.extend(config_files(task, diff.after));
    matching(diff, |path| paths.contains(path))
}

/// The configuration that cargo reads in the workspace's folder, and all that it includes.
pub fn config_files(task: &Task, files: &dyn Files) -> BTreeSet<RepoPath> {
    let mut to_read = Vec::new();
    for folder in task.workspace.ancestors().chain([RepoPath::root()]) {
        to_read.extend(CARGO_CONFIGS.map(|name| folder.join(name)));
    }
    let mut found = BTreeSet::new();
    while let Some(path) = to_read.pop() {
        if !found.insert(path.clone()) {
            continue;
        }
        let included = match &read(files, &path)["include"] {
            Value::Array(entries) => entries.clone(),
            entry => vec![entry.clone()],
        };
        for entry in included {
            let name = entry.as_str().or(entry["path"].as_str());
            to_read.extend(name.map(|name| path.parent().join(name)));
        }
    }
    found
}
