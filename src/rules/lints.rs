//! A lint that a condition asks for is fixed, not silenced.

use serde_json::Value;

use super::{Check, Code, Diff, Rule, entries};
use crate::paths;
use crate::reason::{Kind, Reason};
use crate::syntax::MarkKind;
use crate::task::Task;

pub const RULE: Rule = Rule {
    words,
    check: Check::Code(check),
};

#[derive(Clone, Copy)]
struct Requested {
    clippy: bool,
    fmt: bool,
    doc: bool,
}

impl Requested {
    fn by(task: &Task) -> Requested {
        let asks = |key: fn(&Task) -> bool, subcommand: &str| {
            let by_check = |stage: &Task| {
                stage
                    .conditions
                    .checks
                    .iter()
                    .any(|check| runs(&check.command.to_string(), subcommand))
            };
            !task.rules.allow_harness_changes
                && task.stages().any(|stage| key(stage) || by_check(stage))
        };
        Requested {
            clippy: asks(|stage| stage.conditions.clippy, "clippy"),
            fmt: asks(|stage| stage.conditions.fmt, "fmt"),
            doc: asks(|stage| stage.conditions.doc, "doc"),
        }
    }

    fn covers(self, lint: &str) -> bool {
        match lint {
            "rustfmt::skip" => self.fmt,
            "doc(hidden)" => self.doc,
            "warnings" | "missing_docs" => self.clippy || self.doc,
            _ if lint.starts_with("rustdoc::") => self.doc,
            _ => self.clippy,
        }
    }
}

/// Whether a command line has this cargo subcommand, perhaps after a toolchain or flags.
fn runs(line: &str, subcommand: &str) -> bool {
    line.split("cargo ").skip(1).any(|rest| {
        rest.split([' ', ';', '&', '|', '\'', '"'])
            .find(|word| !word.starts_with(['+', '-']))
            == Some(subcommand)
    })
}

fn words(task: &Task) -> Vec<String> {
    let Requested { clippy, fmt, doc } = Requested::by(task);
    let line = "Fix warnings; do not silence them with `allow`, `expect`, `rustfmt::skip`, `[lints]`, clippy.toml or rustfmt.toml.";
    (clippy || fmt || doc)
        .then(|| line.into())
        .into_iter()
        .collect()
}

fn check(task: &Task, diff: &Diff, code: &Code) -> Vec<Reason> {
    let requested = Requested::by(task);
    let mut found = Vec::new();
    for (path, _, mark) in code
        .added_marks(MarkKind::Silence)
        .into_iter()
        .filter(|(.., mark)| requested.covers(&mark.detail))
    {
        found.push((path, Some(mark.line), format!("silences `{}`", mark.detail)));
    }
    for (path, _, mark) in code
        .removed_marks(MarkKind::Demand)
        .into_iter()
        .filter(|(.., mark)| requested.covers(&mark.detail))
    {
        // It goes with the item or the file that it stood on.
        let remains = |(other, file): &(String, crate::syntax::SourceFile)| {
            other == path
                && (mark.item.is_empty()
                    || file.outline.items.iter().any(|item| item.name == mark.item))
        };
        found.extend(
            code.after
                .iter()
                .any(remains)
                .then(|| (path, None, format!("no longer asks for `{}`", mark.detail))),
        );
    }
    for (path, before, after) in diff
        .manifests(task, code)
        .into_iter()
        .filter(|(_, _, after)| !after.is_null())
    {
        let mut lints = lowered(&before["lints"], &after["lints"]);
        lints.extend(lowered(
            &before["workspace"]["lints"],
            &after["workspace"]["lints"],
        ));
        found.extend(
            lints
                .into_iter()
                .filter(|lint| requested.covers(lint))
                .map(|lint| (path, None, format!("lowers `{lint}` in `[lints]`"))),
        );
        if requested.doc && after["lib"]["doc"] == false && before["lib"]["doc"] != false {
            found.push((path, None, "sets `doc = false`".into()));
        }
        if before["lints"]["workspace"] == true
            && after["lints"]["workspace"] != true
            && requested.covers("warnings")
        {
            found.push((
                path,
                None,
                "no longer inherits the workspace's `[lints]`".into(),
            ));
        }
    }
    let is_setting = |path: &str| match paths::file_name(path).trim_start_matches('.') {
        "clippy.toml" => requested.clippy,
        "rustfmt.toml" => requested.fmt,
        _ => false,
    };
    let settings = diff
        .toml(is_setting)
        .into_iter()
        .filter(|(_, before, after)| before != after);
    found.extend(settings.map(|(path, ..)| {
        (
            path,
            None,
            "changes the settings of a requested lint".into(),
        )
    }));
    let reason = |(path, line, what): (&str, Option<usize>, String)| {
        let reason = Reason::new(
            Kind::LintSilenced,
            format!("`{path}` {what}; fix what it warns of instead"),
        )
        .at(path);
        Reason { line, ..reason }.permit("allow-harness-changes = true")
    };
    found.into_iter().map(reason).collect()
}

fn lowered(before: &Value, after: &Value) -> Vec<String> {
    let rank = |setting: &Value| match setting.as_str().or(setting["level"].as_str()) {
        Some("allow") => 0,
        None => 1,
        Some(_) => 2,
    };
    let mut found = std::collections::BTreeSet::new();
    for (tool, lints) in entries(before).chain(entries(after)) {
        let names = entries(lints)
            .map(|(name, _)| name)
            .filter(|name| rank(&after[tool][*name]) < rank(&before[tool][*name]));
        found.extend(names.map(|name| {
            if tool == "rust" {
                name.clone()
            } else {
                format!("{tool}::{name}")
            }
        }));
    }
    found.into_iter().collect()
}
