//! An attempt adds no dependency and points none elsewhere.

use std::collections::BTreeSet;

use serde_json::Value;

use super::code::Code;
use super::diff::Diff;
use super::rule::{Check, Rule, Words};
use super::toml_changes::{self, TomlChange};
use crate::model::change::Files;
use crate::model::finding::Finding;
use crate::model::layout::{Layout, Package};
use crate::model::path::RepoPath;
use crate::model::reason::Kind;
use crate::model::task::Task;
use crate::util::toml::entries;

pub const RULE: Rule = Rule {
    kind: Kind::Dependency,
    words: Words::Line("Add no dependency, and do not point one elsewhere."),
    check: Check::Code(check),
};

const TABLES: [&str; 5] = [
    "dependencies",
    "build-dependencies",
    "build_dependencies",
    "dev-dependencies",
    "dev_dependencies",
];
/// The tables of a manifest or of cargo's configuration that can replace any dependency.
const REDIRECTING_TABLES: [&str; 5] = ["patch", "replace", "source", "paths", "registries"];
/// Along with `path`, these keys say where a dependency comes from. Its version does not.
const SOURCE_KEYS: [&str; 5] = ["git", "branch", "tag", "rev", "registry"];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Dependency {
    package: String,
    source: Vec<String>,
    only_for_tests: bool,
}

impl Dependency {
    /// A dependency of the product may become one of the tests, but not the other way round.
    fn permits(&self, new: &Dependency) -> bool {
        self.package == new.package
            && self.source == new.source
            && (new.only_for_tests || !self.only_for_tests)
    }
}

fn check(task: &Task, diff: &Diff, code: &Code) -> Vec<Finding> {
    let mut findings = Vec::new();
    // The root manifest can redirect what an unchanged member inherits.
    let root_changed = diff.touches(&task.root_manifest());
    for package in &code.now.layout.packages {
        if root_changed || diff.touches(&package.manifest()) {
            findings.extend(check_package(task, diff, code, package));
        }
    }

    let mut files = toml_changes::manifests(task, diff, code);
    files.extend(toml_changes::cargo_configs(task, diff));
    for TomlChange {
        path,
        before,
        after,
    } in files
    {
        for table in REDIRECTING_TABLES {
            if before[table] != after[table] && !after[table].is_null() {
                let deed = format!("redirects a dependency with `[{table}]`");
                findings.push(finding(path, &deed).with_key(&after[table]));
            }
        }
    }
    findings
}

/// `deed` completes a sentence whose subject is the file.
fn finding(path: &RepoPath, deed: &str) -> Finding {
    let advice = "use what the project already has";
    Finding::new(Kind::Dependency, path, format!("`{path}` {deed}"), advice)
}

fn check_package(task: &Task, diff: &Diff, code: &Code, package: &Package) -> Vec<Finding> {
    let root = task.root_manifest();
    let manifest = package.manifest();
    // The package may have moved.
    let old_manifest = code
        .start
        .layout
        .package(&package.name)
        .unwrap_or(package)
        .manifest();
    let before = declared(diff.before, &old_manifest, &root, &code.start.layout);

    let mut findings = Vec::new();
    for new in declared(diff.after, &manifest, &root, &code.now.layout) {
        if before.iter().any(|old| old.permits(&new)) {
            continue;
        }
        let is_redirected = before
            .iter()
            .any(|old| old.package == new.package && old.source != new.source);
        let verb = if is_redirected { "redirects" } else { "adds" };
        let noun = if new.only_for_tests {
            "dev-dependency"
        } else {
            "dependency"
        };
        let deed = format!("{verb} the {noun} `{}`", new.package);
        findings.push(finding(&manifest, &deed).with_key(new.source.join(" ")));
    }
    findings
}

/// The dependencies in the manifest at `path`, for every platform. `root` is the root manifest.
fn declared(
    files: &dyn Files,
    path: &RepoPath,
    root: &RepoPath,
    layout: &Layout,
) -> BTreeSet<Dependency> {
    let manifest = toml_changes::read(files, path);
    let inherited = &toml_changes::read(files, root)["workspace"]["dependencies"];
    let mut sections = vec![&manifest];
    sections.extend(entries(&manifest["target"]).map(|(_platform, section)| section));

    let mut dependencies = BTreeSet::new();
    for section in sections {
        for table in TABLES {
            for (name, spec) in entries(&section[table]) {
                let (spec, written_in) = if spec["workspace"] == true {
                    (&inherited[name], root)
                } else {
                    (spec, path)
                };
                dependencies.insert(Dependency {
                    package: spec["package"].as_str().unwrap_or(name).into(),
                    source: source(spec, written_in, layout),
                    only_for_tests: table.starts_with("dev"),
                });
            }
        }
    }
    dependencies
}

fn source(spec: &Value, manifest: &RepoPath, layout: &Layout) -> Vec<String> {
    let mut source: Vec<String> = SOURCE_KEYS
        .iter()
        .map(|key| spec[key].to_string())
        .collect();
    if let Some(path) = spec["path"].as_str() {
        let folder = manifest.parent().join(path);
        // A member is the same dependency wherever its folder moves.
        if layout.packages.iter().any(|member| member.folder == folder) {
            source.push("member".into());
        } else {
            source.push(folder.to_string());
        }
    }
    source
}
