//! `clippy` and `doc`: the cargo subcommand has no warning.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::condition::{Condition, Subject, Tier, beyond_reach, require_subcommand};
use crate::cargo;
use crate::model::evidence::Diagnostic;
use crate::model::reason::{Kind, Reason};
use crate::model::task::{CommandLine, Task};
use crate::util::text;

/// rustc's number for a lint on the command line that it does not know.
const UNKNOWN_LINT: &str = "E0602";

pub const CLIPPY: Condition = Condition {
    is_requested: |task| task.conditions.clippy,
    describe: describe_clippy,
    validate: Some(|_, workspace| require_subcommand(workspace, "clippy", "clippy")),
    tier: Tier::EveryAttempt(|task, subject| {
        warnings(task, subject, Kind::Clippy, &clippy_flags(task))
    }),
};

fn describe_clippy(task: &Task) -> Vec<String> {
    let words = ["cargo", "clippy"].into_iter().chain(clippy_flags(task));
    let command = CommandLine::Words(words.map(String::from).collect());
    vec![format!(
        "`{command}` has no warning, apart from any bench that needs nightly Rust."
    )]
}

fn clippy_flags(task: &Task) -> Vec<&str> {
    let own = task.conditions.clippy_args.iter().map(String::as_str);
    ["--all-targets"].into_iter().chain(own).collect()
}

pub const DOC: Condition = Condition {
    is_requested: |task| task.conditions.doc,
    describe: |_| vec!["`cargo doc --no-deps` has no warning.".into()],
    validate: None,
    tier: Tier::EveryAttempt(|task, subject| warnings(task, subject, Kind::Doc, &["--no-deps"])),
};

/// One reason for all that the subcommand reports, or none. `kind` has the subcommand's name.
fn warnings(task: &Task, subject: &Subject, kind: Kind, flags: &[&str]) -> Result<Vec<Reason>> {
    subject.progress.step("Checking", &format!("cargo {kind}"));
    let (workspace, subcommand) = (subject.workspace, kind.to_string());
    let found = cargo::lint(
        workspace,
        &subcommand,
        flags,
        &task.selection,
        subject.timeout,
        subject.progress,
    )?;
    let Some(first) = found.first() else {
        return Ok(Vec::new());
    };

    let (of_lints, errors): (Vec<_>, Vec<_>) = found.iter().partition(|it| it.lint().is_some());
    let mut counts = Vec::new();
    for (found, noun) in [(&errors, "error"), (&of_lints, "warning")] {
        counts.extend((!found.is_empty()).then(|| text::count(found.len(), noun)));
    }
    let message = format!(
        "`cargo {kind}` has {}: {}",
        counts.join(" and "),
        first.summary
    );
    let mut output = by_lint(&of_lints);
    output.splice(
        1..1,
        errors.iter().map(|error| error.rendered.trim_end().into()),
    );
    let mut reason = Reason::new(kind, message)
        .with_path(first.file.as_ref().unwrap_or(&task.root_manifest()))
        .with_line(first.line)
        .with_output(output.join("\n\n").trim_start())
        .with_weight(found.len());
    reason.obstacle = obstacle(task, kind, &found);
    Ok(vec![reason])
}

/// First a count for each lint, and then one example of each, with the places of the others.
fn by_lint(warnings: &[&Diagnostic]) -> Vec<String> {
    let mut groups: BTreeMap<&str, Vec<&Diagnostic>> = BTreeMap::new();
    for warning in warnings {
        groups
            .entry(warning.lint().unwrap_or_default())
            .or_default()
            .push(warning);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, group)| Reverse(group.len()));

    let counts = groups
        .iter()
        .map(|(lint, group)| format!("{} {lint}", group.len()));
    let mut parts = vec![Vec::from_iter(counts).join("\n")];
    for (_, group) in groups {
        let mut part = group[0].rendered.trim_end().to_owned();
        let places = group[1..]
            .iter()
            .filter_map(|it| Some((it.file.as_ref()?, it.line?)));
        let places = BTreeSet::from_iter(places);
        if !places.is_empty() {
            let places = places.iter().map(|(file, line)| format!("{file}:{line}"));
            part += &format!("\n  = also at {}", text::listing(places));
        }
        parts.push(part);
    }
    parts
}

fn obstacle(task: &Task, kind: Kind, found: &[Diagnostic]) -> Option<String> {
    let is_about_arguments = |it: &Diagnostic| {
        it.file.is_none()
            && (it.code.as_deref() == Some(UNKNOWN_LINT)
                || ["unknown lint", "Usage:", "Unrecognized option"]
                    .iter()
                    .any(|sign| it.rendered.contains(sign)))
    };
    if kind == Kind::Clippy
        && !task.conditions.clippy_args.is_empty()
        && found.iter().any(is_about_arguments)
    {
        return Some("correct `clippy`; flags for cargo itself go before a `--`".into());
    }
    // A lint of rustc or rustdoc, such as `deprecated`, can also be mended in another file.
    let local = found
        .iter()
        .filter(|it| it.lint().is_some_and(|lint| lint.starts_with("clippy::")));
    beyond_reach(task, local.filter_map(|it| it.file.as_ref()))
}
