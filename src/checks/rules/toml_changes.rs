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
pub const CARGO_CONFIGS: [&str; 2] = [".cargo/config.toml", ".cargo/config"];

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

/// The configuration files that cargo reads when it runs in the workspace's folder.
pub fn cargo_configs<'a>(task: &Task, diff: &Diff<'a>) -> Vec<TomlChange<'a>> {
    matching(diff, |path| {
        let folder = CARGO_CONFIGS
            .iter()
            .find_map(|name| path.as_str().strip_suffix(name));
        folder.is_some_and(|folder| task.workspace.is_within(&RepoPath::new(folder)))
    })
}
