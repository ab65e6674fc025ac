//! The way that existing tests are found, built and run stays as it is.

use serde_json::Value;

use super::{Check, Code, Diff, Rule, entries, toml};
use crate::layout::{Role, Target, TargetKind};
use crate::paths::{self, Globs};
use crate::reason::{Kind, Reason};
use crate::task::Task;

pub const RULE: Rule = Rule {
    words,
    check: Check::Code(check),
};

/// Tables of .cargo/config.toml that cannot affect a result, or that the dependency rule watches.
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
const PROFILE_CHECKS: [&str; 4] = ["debug-assertions", "overflow-checks", "panic", "rustflags"];

fn words(task: &Task) -> Vec<String> {
    let line = "Do not change how tests are found, built or run: targets, workspace members, profiles, .cargo/config.toml, the toolchain file.";
    (!task.rules.allow_harness_changes)
        .then(|| line.into())
        .into_iter()
        .collect()
}

fn check(task: &Task, diff: &Diff, code: &Code) -> Vec<Reason> {
    if task.rules.allow_harness_changes {
        return Vec::new();
    }
    let mut found = targets(task, code);
    for (path, before, after) in diff.manifests(task, code) {
        found.extend(
            manifest(&before, &after, code)
                .into_iter()
                .map(|what| (path.to_owned(), what)),
        );
    }
    for (path, before, after) in diff.cargo_configs(task) {
        found.extend(
            config(task, &before, &after)
                .into_iter()
                .map(|what| (path.to_owned(), what)),
        );
    }
    let runners = runners(task, diff);
    let edited = diff
        .changes
        .iter()
        .filter(|change| change.before.is_some() && runners.contains(&change.path));
    found.extend(edited.map(|change| {
        (
            change.path.clone(),
            format!("runs the tests and was {}", change.verb()),
        )
    }));
    let toolchains = diff.changes.iter().filter(|change| {
        paths::file_name(&change.path).trim_end_matches(".toml") == "rust-toolchain"
    });
    let in_effect =
        toolchains.filter(|change| paths::is_within(&task.workspace, paths::parent(&change.path)));
    found.extend(in_effect.map(|change| (change.path.clone(), "changes the toolchain".into())));
    let reason = |(path, what): (String, String)| {
        Reason::new(
            Kind::Harness,
            format!("`{path}` {what}; make the tests pass as they are run now"),
        )
        .at(&path)
        .permit("allow-harness-changes = true")
    };
    found.into_iter().map(reason).collect()
}

/// The paths that the project's own runners and compiler wrappers name.
fn runners(task: &Task, diff: &Diff) -> Vec<String> {
    let mut found = Vec::new();
    for name in [".cargo/config.toml", ".cargo/config"] {
        let config = toml(diff.before, &paths::join(&task.workspace, name));
        let wrappers =
            ["rustc-wrapper", "rustc-workspace-wrapper"].map(|key| &config["build"][key]);
        for command in entries(&config["target"])
            .map(|(_, target)| &target["runner"])
            .chain(wrappers)
        {
            let parts = command
                .as_array()
                .into_iter()
                .flatten()
                .chain([command])
                .filter_map(Value::as_str);
            found.extend(
                parts
                    .flat_map(str::split_whitespace)
                    .map(|word| paths::join(&task.workspace, word)),
            );
        }
    }
    found
}

fn targets(task: &Task, code: &Code) -> Vec<(String, String)> {
    let editable = Globs::new(&task.rules.edit_tests);
    let mut found = Vec::new();
    for package in &code.start.layout.packages {
        let renamed = || {
            code.now
                .layout
                .packages
                .iter()
                .find(|other| other.folder == package.folder)
        };
        let Some(now) = code.now.layout.package(&package.name).or_else(renamed) else {
            let sources = code
                .start
                .files
                .keys()
                .filter(|path| code.start.layout.owner(path) == Some(package));
            // A member whose files all went or moved is judged test by test.
            if sources
                .into_iter()
                .any(|path| code.after.iter().any(|(other, _)| other == path))
            {
                found.push((
                    paths::join(&task.workspace, "Cargo.toml"),
                    format!("drops the member `{}` from the workspace", package.name),
                ));
            }
            continue;
        };
        for old in package
            .targets
            .iter()
            .filter(|old| (old.test || old.doctest) && code.start.files.contains_key(&old.root))
        {
            let same_kind = || now.targets.iter().filter(|new| new.kind == old.kind);
            let new = same_kind()
                .find(|new| new.name == old.name)
                .or_else(|| same_kind().find(|new| new.root == old.root));
            let root_remains = !code.before.iter().any(|(path, _)| *path == old.root)
                || code.after.iter().any(|(path, _)| *path == old.root);
            let what = match new {
                Some(new) => weakening(old, new, root_remains),
                None if root_remains
                    && !code.now.files.contains_key(&old.root)
                    && !editable.matches(&old.root) =>
                {
                    Some("no longer builds")
                }
                None => None,
            };
            found.extend(what.map(|what| {
                (
                    now.manifest(),
                    format!("{what} {} (`{}`)", package.id(old, Role::Code), old.root),
                )
            }));
        }
    }
    found
}

fn weakening(old: &Target, new: &Target, root_remains: bool) -> Option<&'static str> {
    let changes = [
        (old.test && !new.test, "sets `test = false` for"),
        (old.doctest && !new.doctest, "turns off the doctests of"),
        (old.harness != new.harness, "changes `harness` for"),
        (
            new.required_features
                .iter()
                .any(|feature| !old.required_features.contains(feature)),
            "adds `required-features` to",
        ),
        (
            old.kind == TargetKind::Test && old.root != new.root && root_remains,
            "redirects the `path` of",
        ),
    ];
    changes
        .into_iter()
        .find_map(|(happened, what)| happened.then_some(what))
}

fn manifest(before: &Value, after: &Value, code: &Code) -> Vec<String> {
    let mut found = Vec::new();
    if after["package"]["autotests"] == false
        && before["package"]["autotests"] != false
        && !before.is_null()
    {
        found.push("sets `autotests = false`".into());
    }
    for profile in ["dev", "test"] {
        profile_changes(
            &format!("profile.{profile}"),
            &before["profile"][profile],
            &after["profile"][profile],
            &mut found,
        );
    }
    let defaults = |manifest: &Value| {
        manifest["features"]["default"]
            .as_array()
            .cloned()
            .unwrap_or_default()
    };
    for feature in defaults(before)
        .iter()
        .filter(|feature| !after.is_null() && !defaults(after).contains(feature))
        .filter_map(Value::as_str)
    {
        let gate = format!("cfg(feature=\"{feature})");
        if code.start.files.values().any(|file| {
            file.test_items()
                .any(|item| item.gates.contains(&gate) || file.place.gates.contains(&gate))
        }) {
            found.push(format!(
                "drops the default feature `{feature}`, which tests need"
            ));
        }
    }
    found
}

/// Turning a check on weakens nothing.
fn profile_changes(name: &str, before: &Value, after: &Value, found: &mut Vec<String>) {
    for (key, value) in entries(after).filter(|(key, value)| before[*key] != **value) {
        if value.is_object() {
            profile_changes(&format!("{name}.{key}"), &before[key], value, found);
        } else if PROFILE_CHECKS.contains(&key.as_str()) && *value != true {
            found.push(format!("sets `{key}` in `[{name}]`"));
        }
    }
}

fn config(task: &Task, before: &Value, after: &Value) -> Vec<String> {
    let keys = |before: &Value, after: &Value| -> std::collections::BTreeSet<String> {
        entries(before)
            .chain(entries(after))
            .map(|(key, _)| key.clone())
            .filter(|key| before[key] != after[key])
            .collect()
    };
    let mut found: Vec<_> = keys(before, after)
        .into_iter()
        .filter(|key| !HARMLESS_CONFIG.contains(&key.as_str()))
        .collect();
    found.retain(|key| {
        key != "build"
            || keys(&before["build"], &after["build"])
                .iter()
                .any(|key| key != "jobs")
    });
    // An alias can stand in for any subcommand that is not built into cargo.
    let is_run = |alias: &String| {
        let mut checks = task.stages().flat_map(|stage| &stage.conditions.checks);
        ["clippy", "fmt"].contains(&alias.as_str())
            || checks.any(|check| {
                check
                    .command
                    .to_string()
                    .contains(&format!("cargo {alias}"))
            })
    };
    found.extend(
        keys(&before["alias"], &after["alias"])
            .into_iter()
            .filter(is_run)
            .map(|alias| format!("alias.{alias}")),
    );
    found
        .into_iter()
        .map(|key| format!("changes `{key}`, such as a runner, flags or the environment"))
        .collect()
}
