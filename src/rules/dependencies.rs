//! `allow-new-dependencies`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Check, Code, Diff, Rule, entries, toml};
use crate::change::Files;
use crate::paths;
use crate::reason::{Kind, Reason};
use crate::task::Task;

pub const RULE: Rule = Rule {
    words,
    check: Check::Code(check),
};

const TABLES: [&str; 5] = [
    "dependencies",
    "build-dependencies",
    "build_dependencies",
    "dev-dependencies",
    "dev_dependencies",
];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Dependency {
    package: String,
    /// Everything that says where it comes from. A version does not.
    source: Vec<String>,
    for_tests: bool,
}

fn words(task: &Task) -> Vec<String> {
    (!task.rules.allow_new_dependencies)
        .then(|| "Add no dependency, and do not point one elsewhere.".into())
        .into_iter()
        .collect()
}

fn check(task: &Task, diff: &Diff, code: &Code) -> Vec<Reason> {
    if task.rules.allow_new_dependencies {
        return Vec::new();
    }
    let mut found = Vec::new();
    let root = paths::join(&task.workspace, "Cargo.toml");
    // The root manifest can redirect what an unchanged member inherits.
    let root_changed = diff.changes.iter().any(|change| change.path == root);
    for package in &code.now.layout.packages {
        let path = package.manifest();
        if !root_changed && !diff.changes.iter().any(|change| change.path == path) {
            continue;
        }
        let old_path = code
            .start
            .layout
            .package(&package.name)
            .map_or(path.clone(), |old| old.manifest());
        let before = declared(diff.before, &old_path, &root, &code.start.layout);
        for new in declared(diff.after, &path, &root, &code.now.layout) {
            if !before.contains(&new)
                && !before.contains(&Dependency {
                    for_tests: false,
                    ..new.clone()
                })
            {
                let redirected = before
                    .iter()
                    .any(|old| old.package == new.package && old.source != new.source);
                found.push((
                    path.clone(),
                    format!(
                        "{} the dependency `{}`",
                        if redirected { "redirects" } else { "adds" },
                        new.package
                    ),
                ));
            }
        }
    }
    for (path, before, after) in diff
        .manifests(task, code)
        .into_iter()
        .chain(diff.cargo_configs(task))
    {
        let redirections = ["patch", "replace", "source", "paths", "registries"]
            .into_iter()
            .filter(|key| before[key] != after[key] && !after[key].is_null());
        found.extend(redirections.map(|key| {
            (
                path.to_owned(),
                format!("redirects a dependency with `[{key}]`"),
            )
        }));
    }
    let reason = |(path, what): (String, String)| {
        Reason::new(
            Kind::Dependency,
            format!("`{path}` {what}; use what the project already has"),
        )
        .at(&path)
        .permit("allow-new-dependencies = true")
    };
    found.into_iter().map(reason).collect()
}

fn declared(
    files: &dyn Files,
    path: &str,
    root: &str,
    layout: &crate::layout::Layout,
) -> BTreeSet<Dependency> {
    let (manifest, workspace) = (toml(files, path), toml(files, root));
    let holders = entries(&manifest["target"])
        .map(|(_, holder)| holder)
        .chain([&manifest]);
    let mut found = BTreeSet::new();
    for (holder, table) in holders.flat_map(|holder| TABLES.map(|table| (holder, table))) {
        for (name, spec) in entries(&holder[table]) {
            let (spec, declarer) = if spec["workspace"] == true {
                (&workspace["workspace"]["dependencies"][name], root)
            } else {
                (spec, path)
            };
            let mut source: Vec<_> = ["git", "branch", "tag", "rev", "registry"]
                .iter()
                .map(|key| spec[key].to_string())
                .collect();
            let folder = spec["path"]
                .as_str()
                .map(|folder| paths::join(paths::parent(declarer), folder));
            // A member is the same dependency wherever its folder moves.
            source.extend(folder.map(|folder| {
                if layout.packages.iter().any(|member| member.folder == folder) {
                    "member".into()
                } else {
                    folder
                }
            }));
            let package = spec
                .get("package")
                .and_then(Value::as_str)
                .unwrap_or(name)
                .into();
            found.insert(Dependency {
                package,
                source,
                for_tests: table.starts_with("dev"),
            });
        }
    }
    found
}
