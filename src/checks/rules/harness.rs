//! The way that existing tests are found, built and run stays as it is.

use std::collections::BTreeSet;

use serde_json::Value;

use super::code::Code;
use super::diff::Diff;
use super::rule::{Check, Rule, Words};
use super::toml_changes::{self, TomlChange};
use crate::cargo::NEXTEST_CONFIG;
use crate::model::finding::Finding;
use crate::model::globs::Globs;
use crate::model::inventory::Inventory;
use crate::model::layout::{BuiltAs, Package, Target, TargetKind};
use crate::model::path::RepoPath;
use crate::model::reason::Kind;
use crate::model::task::{Runner, Task};
use crate::util::toml::entries;

pub const RULE: Rule = Rule {
    kind: Kind::Harness,
    words: Words::Line(
        "Do not change how tests are found, built or run: targets, workspace members, \
                the tests' profiles, .cargo/config.toml, the toolchain file.",
    ),
    check: Check::Code(check),
};

/// The tables of .cargo/config.toml that cannot affect a result, or that are watched elsewhere.
const HARMLESS_CONFIG: [&str; 12] = [
    "alias",
    "term",
    "net",
    "http",
    "doc",
    "cargo-new",
    "future-incompat-report",
    "install",
    "patch",
    "source",
    "paths",
    "registries",
];
/// The keys of a profile that can change whether a test passes.
const PROFILE_CHECKS: [&str; 4] = ["debug-assertions", "overflow-checks", "panic", "rustflags"];

fn check(task: &Task, diff: &Diff, code: &Code) -> Vec<Finding> {
    let mut findings = check_members(task, code);
    for manifest in toml_changes::manifests(task, diff, code) {
        findings.extend(check_manifest(task, &manifest, code.start));
    }
    for config in toml_changes::cargo_configs(task, diff) {
        findings.extend(check_config(task, &config));
    }
    findings.extend(check_runners(task, diff));
    findings.extend(check_toolchain(task, diff));
    findings
}

/// `deed` completes a sentence whose subject is the file.
fn finding(path: &RepoPath, deed: &str) -> Finding {
    let advice = "make the tests pass as they are run now";
    Finding::new(Kind::Harness, path, format!("`{path}` {deed}"), advice)
}

/// The deed tells all, so other edits of the manifest do not make it a new finding.
fn in_manifest(path: &RepoPath, deed: &str) -> Finding {
    finding(path, deed).with_key(deed)
}

fn check_members(task: &Task, code: &Code) -> Vec<Finding> {
    let mut findings = Vec::new();
    for old in &code.start.layout.packages {
        let Some(new) = same_package_now(old, code) else {
            // A member whose files have all gone or moved is judged test by test.
            if has_source_left(old, code) {
                let deed = format!("drops the member `{}` from the workspace", old.name);
                findings.push(in_manifest(&task.root_manifest(), &deed));
            }
            continue;
        };
        for target in &old.targets {
            let had_tests =
                (target.test || target.doctest) && code.start.files.contains_key(&target.root);
            if had_tests && let Some(verb) = weakening(target, new, code, task) {
                let id = old.target_id(target, BuiltAs::Code);
                findings.push(in_manifest(
                    &new.manifest(),
                    &format!("{verb} {id} (`{}`)", target.root),
                ));
            }
        }
    }
    findings
}

/// A package may have been moved or renamed, but not both.
fn same_package_now<'a>(old: &Package, code: &Code<'a>) -> Option<&'a Package> {
    let layout = &code.now.layout;
    let in_same_folder = layout.packages.iter().find(|new| new.folder == old.folder);
    layout.package(&old.name).or(in_same_folder)
}

fn has_source_left(package: &Package, code: &Code) -> bool {
    code.after.keys().any(|path| {
        code.start.files.contains_key(path) && code.start.layout.owner(path) == Some(package)
    })
}

/// How the package now tests less of one of its old targets, as words to go before the target.
fn weakening(old: &Target, package: &Package, code: &Code, task: &Task) -> Option<&'static str> {
    let root_remains = !code.before.contains_key(&old.root) || code.after.contains_key(&old.root);
    let Some(new) = same_target_in(package, old) else {
        let is_unreached = root_remains && !code.now.files.contains_key(&old.root);
        let may_go = Globs::new(&task.rules.edit_tests).matches(&old.root);
        return (is_unreached && !may_go).then_some("no longer builds");
    };
    let needs_more_features = new
        .required_features
        .iter()
        .any(|feature| !old.required_features.contains(feature));
    if old.test && !new.test {
        Some("sets `test = false` for")
    } else if old.doctest && !new.doctest {
        Some("turns off the doctests of")
    } else if old.harness != new.harness {
        Some("changes `harness` for")
    } else if needs_more_features {
        Some("adds `required-features` to")
    } else if old.kind == TargetKind::Test && old.root != new.root && root_remains {
        Some("redirects the `path` of")
    } else {
        None
    }
}

fn same_target_in<'a>(package: &'a Package, old: &Target) -> Option<&'a Target> {
    let targets = &package.targets;
    let by_name = targets
        .iter()
        .find(|new| new.kind == old.kind && new.name == old.name);
    by_name.or_else(|| {
        targets
            .iter()
            .find(|new| new.kind == old.kind && new.root == old.root)
    })
}

fn check_manifest(task: &Task, manifest: &TomlChange, start: &Inventory) -> Vec<Finding> {
    let TomlChange {
        path,
        before,
        after,
    } = manifest;
    let mut deeds = Vec::new();
    let had_autotests = !before.is_null() && before["package"]["autotests"] != false;
    if had_autotests && after["package"]["autotests"] == false {
        deeds.push("sets `autotests = false`".to_owned());
    }
    for profile in &profiles_in_use(task) {
        let header = format!("profile.{profile}");
        deeds.extend(profile_changes(
            &header,
            &before["profile"][profile],
            &after["profile"][profile],
        ));
    }
    // A metric is mostly taken from these, and a check that is gone would pass for a gain.
    for profile in ["release", "bench"]
        .iter()
        .filter(|_| task.conditions.metric.is_some())
    {
        for key in ["debug-assertions", "overflow-checks"] {
            if before["profile"][profile][key] == true && after["profile"][profile][key] != true {
                deeds.push(format!("turns off `{key}` in `[profile.{profile}]`"));
            }
        }
    }
    let defaults_now = default_features(after);
    for feature in default_features(before) {
        if !after.is_null() && !defaults_now.contains(&feature) && tests_need(feature, start) {
            deeds.push(format!(
                "drops the default feature `{feature}`, which tests need"
            ));
        }
    }
    deeds.iter().map(|deed| in_manifest(path, deed)).collect()
}

fn profile_changes(header: &str, before: &Value, after: &Value) -> Vec<String> {
    let mut deeds = Vec::new();
    for (key, value) in entries(after) {
        if before[key] == *value {
            continue;
        }
        // Turning a check on weakens nothing.
        let may_weaken = PROFILE_CHECKS.contains(&key.as_str()) && *value != true;
        if value.is_object() {
            deeds.extend(profile_changes(
                &format!("{header}.{key}"),
                &before[key],
                value,
            ));
        } else if may_weaken {
            deeds.push(format!("sets `{key}` in `[{header}]`"));
        }
    }
    deeds
}

fn profiles_in_use(task: &Task) -> BTreeSet<String> {
    let mut profiles = BTreeSet::from(["dev".into(), "test".into()]);
    for configuration in task.selection.configurations() {
        profiles.extend(task.selection.in_configuration(configuration).profile);
    }
    profiles
}

fn default_features(manifest: &Value) -> Vec<&str> {
    match manifest["features"]["default"].as_array() {
        Some(features) => features.iter().filter_map(Value::as_str).collect(),
        None => Vec::new(),
    }
}

fn tests_need(feature: &str, inventory: &Inventory) -> bool {
    let gate = format!("cfg(feature=\"{feature}\")");
    inventory.files.values().any(|file| {
        file.test_items()
            .any(|item| item.gates.contains(&gate) || file.place.gates.contains(&gate))
    })
}

fn check_config(task: &Task, config: &TomlChange) -> Vec<Finding> {
    let TomlChange {
        path,
        before,
        after,
    } = config;
    let mut keys = Vec::new();
    for key in changed_keys(before, after) {
        let only_sets_jobs = key == "build"
            && changed_keys(&before[key], &after[key])
                .iter()
                .all(|key| *key == "jobs");
        if !HARMLESS_CONFIG.contains(&key) && !only_sets_jobs {
            keys.push(key.to_owned());
        }
    }
    // An alias can stand in for any subcommand that is not built into cargo.
    for alias in changed_keys(&before["alias"], &after["alias"]) {
        if may_run_subcommand(task, alias) {
            keys.push(format!("alias.{alias}"));
        }
    }

    let mut findings = Vec::new();
    for key in keys {
        let deed = format!("changes `{key}`, such as a runner, flags or the environment");
        findings.push(finding(path, &deed));
    }
    findings
}

fn changed_keys<'a>(before: &'a Value, after: &'a Value) -> BTreeSet<&'a str> {
    entries(before)
        .chain(entries(after))
        .map(|(key, _)| key.as_str())
        .filter(|key| before[key] != after[key])
        .collect()
}

fn may_run_subcommand(task: &Task, subcommand: &str) -> bool {
    if matches!(subcommand, "clippy" | "fmt" | "ralph") {
        return true;
    }
    let call = format!("cargo {subcommand}");
    task.all_commands()
        .any(|check| check.command.to_string().contains(&call))
}

fn check_runners(task: &Task, diff: &Diff) -> Vec<Finding> {
    let mut runners = Vec::new();
    for path in toml_changes::config_files(task, diff.before) {
        let config = toml_changes::read(diff.before, &path);
        for word in runner_words(&config) {
            runners.push(task.workspace.join(word));
        }
    }
    let mut findings = Vec::new();
    for change in diff.changes {
        if !change.is_addition() && runners.contains(&change.path) {
            let deed = format!("runs the tests and was {}", change.verb());
            findings.push(finding(&change.path, &deed));
        }
    }
    findings
}

/// Every word of the configuration's runners and compiler wrappers. Any of them may be a script.
fn runner_words(config: &Value) -> Vec<&str> {
    let mut commands = vec![
        &config["build"]["rustc-wrapper"],
        &config["build"]["rustc-workspace-wrapper"],
    ];
    for (_triple, target) in entries(&config["target"]) {
        commands.push(&target["runner"]);
    }
    let mut words = Vec::new();
    for command in commands {
        let parts = match command {
            Value::Array(parts) => parts.as_slice(),
            line => std::slice::from_ref(line),
        };
        words.extend(
            parts
                .iter()
                .filter_map(Value::as_str)
                .flat_map(str::split_whitespace),
        );
    }
    words
}

fn check_toolchain(task: &Task, diff: &Diff) -> Vec<Finding> {
    let mut findings = Vec::new();
    for change in diff.changes {
        let path = &change.path;
        let is_toolchain_file = path.file_name().trim_end_matches(".toml") == "rust-toolchain";
        if is_toolchain_file && task.workspace.is_within(&path.parent()) {
            findings.push(finding(path, "changes the toolchain"));
        }
        if task.selection.runner == Runner::Nextest && *path == task.workspace.join(NEXTEST_CONFIG)
        {
            findings.push(finding(path, "changes how nextest runs the tests"));
        }
    }
    findings
}
