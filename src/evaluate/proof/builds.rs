//! What built at the start still builds: each package by itself, its benches, and its features.

use std::collections::{BTreeSet, VecDeque};

use anyhow::Result;

use crate::cargo::{Builds, Checked, OtherBuild, Way};
use crate::checks::conditions::Subject;
use crate::evaluate::parent::Parent;
use crate::model::change::Change;
use crate::model::layout::TargetId;
use crate::model::reason::{Kind, Reason};
use crate::model::rules::Level;
use crate::model::task::Task;

/// Makes the other builds of the packages that the diff reaches. Returns a reason for each that got
/// further at the start. `at_start` is filled in as far as it has to be.
pub fn regressions(
    parent: &Parent,
    subject: &Subject,
    at_start: &mut Builds,
) -> Result<Vec<Reason>> {
    let (task, workspace) = (parent.baseline.task(), subject.workspace);
    if task.rules.level(Kind::OtherBuild, None) == Level::Allow {
        return Ok(Vec::new());
    }
    let mut open = VecDeque::from(OtherBuild::needed(
        workspace,
        &task.selection,
        &reached(parent, subject)?,
    ));
    let (mut start, mut reasons) = (None, Vec::new());
    while let Some(build) = open.pop_front() {
        let now = check(&build, task, subject)?;
        if now.errors.is_empty() {
            continue;
        }
        if !at_start.contains_key(&build) {
            let start = match &mut start {
                Some(start) => start,
                None => start.insert(parent.tester.fresh(parent.baseline.tree())?),
            };
            start.prepare_again()?;
            let subject = start.subject()?;
            // A new package has no excuse.
            let checked = build
                .as_far_as_in(subject.workspace)
                .map(|it| check(&it, task, &subject));
            at_start.insert(build.clone(), checked.transpose()?.unwrap_or_default());
        }
        let before = &at_start[&build];
        let still_exists = |target: &TargetId| workspace.layout().target(target).is_some();
        if before.errors.is_empty() || before.built.difference(&now.built).any(still_exists) {
            reasons.push(reason(&build, &now, before, task));
        } else if build.way == Way::AllFeatures {
            open.extend(build.for_each_feature(workspace));
        }
    }
    Ok(reasons)
}

/// The packages that have changed since the start, and those that depend on them.
fn reached(parent: &Parent, subject: &Subject) -> Result<BTreeSet<String>> {
    let (layout, task) = (subject.workspace.layout(), parent.baseline.task());
    let mut changed = BTreeSet::new();
    for Change { path, .. } in subject.repo.changes(parent.baseline.tree(), subject.tree)? {
        let is_shared = path == task.root_manifest()
            || path.file_name() == "Cargo.lock"
            || path.as_str().contains(".cargo/");
        match layout.owner(&path) {
            Some(package) if !is_shared => changed.extend([package.name.clone()]),
            None if !is_shared && !path.has_extension("rs") => {}
            _ => changed.extend(layout.package_names().map(String::from)),
        }
    }
    Ok(subject.workspace.dependents(changed))
}

fn check(build: &OtherBuild, task: &Task, subject: &Subject) -> Result<Checked> {
    subject
        .progress
        .step("Checking", &format!("with `{build}`"));
    build.check(
        subject.workspace,
        &task.selection,
        subject.timeout,
        subject.progress,
    )
}

fn reason(build: &OtherBuild, now: &Checked, before: &Checked, task: &Task) -> Reason {
    // The errors that the start had too come last, since they are not the agent's to mend.
    let mut errors: Vec<_> = now.errors.iter().collect();
    errors.sort_by_key(|error| before.errors.iter().any(|old| old.summary == error.summary));
    let first = errors[0];
    let output: Vec<&str> = errors
        .iter()
        .map(|error| error.rendered.trim_end())
        .collect();
    let message = format!(
        "`{build}` no longer builds what it did at the start: {}",
        first.summary
    );
    Reason::new(Kind::OtherBuild, message)
        .with_path(&first.file.clone().unwrap_or_else(|| task.root_manifest()))
        .with_line(first.line)
        .with_output(&output.join("\n\n"))
        .with_weight(errors.len())
}
