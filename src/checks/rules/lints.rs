//! A warning that a condition forbids has to be fixed, and may not be silenced. The project's own
//! lints should stay as they are, whether or not a condition asks for them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::code::Code;
use super::diff::Diff;
use super::marks::{self, SourceMark};
use super::rule::{Check, Rule, Words};
use super::toml_changes::{self, TomlChange};
use super::yardstick::Yardstick;
use crate::model::finding::Finding;
use crate::model::linters::Linters;
use crate::model::outline::MarkKind;
use crate::model::path::RepoPath;
use crate::model::reason::Kind;
use crate::model::task::Task;
use crate::util::toml::entries;

pub const RULE: Rule = Rule {
    kind: Kind::LintSilenced,
    words: Words::ByTask(describe),
    check: Check::Code(check),
};

pub const OWN_LINTS_RULE: Rule = Rule {
    kind: Kind::LintLowered,
    words: Words::Line("Keep the lints that the project sets, at their levels."),
    check: Check::Code(check_own_lints),
};

fn describe(task: &Task) -> Vec<String> {
    if !Linters::of(task).any() {
        return Vec::new();
    }
    let line = "Fix warnings; do not silence them with `allow`, `expect`, `rustfmt::skip`, \
                `[lints]`, clippy.toml or rustfmt.toml.";
    vec![line.into()]
}

fn check(task: &Task, diff: &Diff, code: &Code) -> Vec<Finding> {
    let mut linters = Linters::of(task);
    for (_, metric) in task.metrics() {
        let yardstick = Yardstick::of(metric, diff.before, code.start);
        linters.clippy |= yardstick.counts_warnings();
        linters.doc |= yardstick.counts_doc_warnings();
    }
    if !linters.any() {
        return Vec::new();
    }
    let mut findings = check_attributes(linters, code);
    for manifest in toml_changes::manifests(task, diff, code) {
        if !manifest.after.is_null() {
            findings.extend(check_manifest(linters, &manifest));
        }
    }
    for settings in toml_changes::matching(diff, |path| linters.are_configured_by(path)) {
        if settings.before != settings.after {
            findings.push(
                finding(settings.path, "changes the settings of a requested lint")
                    .with_key(&settings.after),
            );
        }
    }
    findings
}

/// `deed` completes a sentence whose subject is the file.
fn finding(path: &RepoPath, deed: &str) -> Finding {
    let advice = "fix what it warns of instead";
    Finding::new(Kind::LintSilenced, path, format!("`{path}` {deed}"), advice).with_key(deed)
}

fn check_attributes(linters: Linters, code: &Code) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut dropped = marks::removed(code, MarkKind::LintSilenced);
    for SourceMark { path, mark, .. } in marks::added(code, MarkKind::LintSilenced) {
        if !linters.report(&mark.lint) {
            continue;
        }
        let mut found = finding(path, &format!("silences `{}`", mark.lint));
        let replaced = dropped.iter().position(|old| {
            old.path == path
                && old.mark.item == mark.item
                && may_be_renamed(&old.mark.lint, &mark.lint)
        });
        if let Some(position) = replaced {
            let old = dropped.swap_remove(position).mark;
            found.reason.kind = Kind::LintLowered;
            found.reason.message = format!(
                "`{path}` silences `{}` in place of `{}`",
                mark.lint, old.lint
            );
        }
        findings.push(
            found
                .with_line(mark.line)
                .with_key(format!("on {}", mark.item)),
        );
    }
    for SourceMark { path, mark, .. } in marks::removed(code, MarkKind::LintDemanded) {
        // The attribute may go along with the item or the file that it stood on.
        if linters.report(&mark.lint) && still_exists(code, path, &mark.item) {
            findings.push(finding(
                path,
                &format!("no longer asks for `{}`", mark.lint),
            ));
        }
    }
    findings
}

/// Clippy warns of an old name, and only it knows the new one. So such a swap is named and kept.
/// Unlike a group, nearly every lint has several words in its name.
fn may_be_renamed(old: &str, new: &str) -> bool {
    old.starts_with("clippy::") && new.contains('_')
}

/// Leaves out the lints that the other rule reports.
fn check_own_lints(task: &Task, diff: &Diff, code: &Code) -> Vec<Finding> {
    let mut lowered = BTreeMap::new();
    for kind in [MarkKind::LintDemanded, MarkKind::LintDenied] {
        for SourceMark { path, mark, .. } in marks::removed(code, kind) {
            if still_exists(code, path, &mark.item) {
                lowered.insert((path, mark.lint.clone()), Some(mark.line));
            }
        }
    }
    // `#![allow(…)]` after `#![deny(…)]` takes it back.
    for SourceMark { path, file, mark } in marks::added(code, MarkKind::LintSilenced) {
        let mut all = file.outline.marks.iter();
        let is_demanded = all.any(|it| it.kind == MarkKind::LintDemanded && it.lint == mark.lint);
        if mark.item.is_empty() && is_demanded {
            lowered.insert((path, mark.lint.clone()), Some(mark.line));
        }
    }
    for manifest in toml_changes::manifests(task, diff, code) {
        let now = own_lints(&manifest.after);
        for (lint, strictness) in own_lints(&manifest.before) {
            if !manifest.after.is_null() && now.get(&lint) < Some(&strictness) {
                lowered.insert((manifest.path, lint), None);
            }
        }
    }

    let silenced = check(task, diff, code);
    let mut findings = Vec::new();
    for ((path, lint), line) in lowered {
        let mut reasons = silenced.iter().map(|finding| &finding.reason);
        if !reasons.any(|it| it.path.as_ref() == Some(path) && it.message.contains(&lint)) {
            let message = format!("`{path}` lowers or drops the project's lint `{lint}`");
            let finding = Finding::new(Kind::LintLowered, path, message, "fix what it warns of");
            findings.push(finding.with_line(line).with_key(lint));
        }
    }
    findings
}

/// The lints that a manifest asks for, each with whether it is an error.
fn own_lints(manifest: &Value) -> BTreeMap<String, bool> {
    let mut found = BTreeMap::new();
    let tables = [&manifest["lints"], &manifest["workspace"]["lints"]];
    for (tool, lints) in tables.into_iter().flat_map(entries) {
        if *lints == true {
            found.insert("lints.workspace".into(), true);
        }
        for (name, setting) in entries(lints) {
            match setting.as_str().or(setting["level"].as_str()) {
                None | Some("allow") => {}
                Some(level) => drop(found.insert(lint_name(tool, name), level != "warn")),
            }
        }
    }
    found
}

fn lint_name(tool: &str, name: &str) -> String {
    if tool == "rust" {
        name.into()
    } else {
        format!("{tool}::{name}")
    }
}

/// An empty name stands for the file itself.
fn still_exists(code: &Code, path: &RepoPath, item_name: &str) -> bool {
    let Some(file) = code.after.get(path) else {
        return false;
    };
    item_name.is_empty() || file.outline.items.iter().any(|item| item.name == item_name)
}

fn check_manifest(linters: Linters, manifest: &TomlChange) -> Vec<Finding> {
    let TomlChange {
        path,
        before,
        after,
    } = manifest;
    let in_package = lowered_lints(&before["lints"], &after["lints"]);
    let in_workspace = lowered_lints(&before["workspace"]["lints"], &after["workspace"]["lints"]);

    let mut findings = Vec::new();
    for lint in in_package.iter().chain(&in_workspace) {
        if linters.report(lint) {
            findings.push(finding(path, &format!("lowers `{lint}` in `[lints]`")));
        }
    }
    if linters.clippy && !before.is_null() {
        findings.extend(older_rust(manifest));
    }
    if linters.doc && before["lib"]["doc"] != false && after["lib"]["doc"] == false {
        findings.push(finding(path, "sets `doc = false`"));
    }
    let stops_inheriting =
        before["lints"]["workspace"] == true && after["lints"]["workspace"] != true;
    if stops_inheriting && linters.report("warnings") {
        findings.push(finding(
            path,
            "no longer inherits the workspace's `[lints]`",
        ));
    }
    findings
}

/// Clippy keeps quiet about whatever the oldest supported Rust could not do. To declare one for the
/// first time is ordinary work too, so that is only named.
fn older_rust(manifest: &TomlChange) -> Option<Finding> {
    let now = oldest_rust(&manifest.after)?;
    match oldest_rust(&manifest.before) {
        Some(then) if then <= now => None,
        Some(_) => Some(finding(
            manifest.path,
            "lowers `rust-version`, which turns lints off",
        )),
        None => {
            let mut named = finding(
                manifest.path,
                "sets `rust-version`, which may turn lints off",
            );
            named.reason.kind = Kind::LintLowered;
            Some(named)
        }
    }
}

/// The minor version of `rust-version`.
fn oldest_rust(manifest: &Value) -> Option<u32> {
    let packages = [&manifest["package"], &manifest["workspace"]["package"]];
    let version = packages.iter().find_map(|it| it["rust-version"].as_str())?;
    version.split('.').nth(1)?.parse().ok()
}

/// Compares two `[lints]` tables.
fn lowered_lints(before: &Value, after: &Value) -> BTreeSet<String> {
    let mut lowered = BTreeSet::new();
    for (tool, lints) in entries(before).chain(entries(after)) {
        for (name, _) in entries(lints) {
            if Level::of(&after[tool][name]) < Level::of(&before[tool][name]) {
                lowered.insert(lint_name(tool, name));
            }
        }
    }
    lowered
}

/// A warning already fails the condition, so `warn`, `deny` and `forbid` are one level.
#[derive(PartialEq, PartialOrd)]
enum Level {
    Allowed,
    Unset,
    Reported,
}

impl Level {
    fn of(setting: &Value) -> Level {
        match setting.as_str().or(setting["level"].as_str()) {
            Some("allow") => Level::Allowed,
            Some(_) => Level::Reported,
            None => Level::Unset,
        }
    }
}
