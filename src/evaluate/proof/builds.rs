//! What built at the start still builds: benches, all features and no features.

use anyhow::Result;

use crate::cargo::{Builds, Checked, OtherBuild, Workspace};
use crate::checks::conditions::Subject;
use crate::evaluate::parent::Parent;
use crate::model::evidence::Evidence;
use crate::model::layout::{Layout, TargetId};
use crate::model::reason::{Kind, Reason};
use crate::model::task::{Selection, Task};
use crate::util::text;

/// Makes the other builds, and returns those that fail.
pub fn find_failing(task: &Task, subject: &Subject) -> Result<Builds> {
    let mut failing = Builds::new();
    for build in OtherBuild::needed(subject.workspace, &task.selection) {
        let checked = check(build, task, subject)?;
        if !checked.errors.is_empty() {
            failing.insert(build, checked);
        }
    }
    Ok(failing)
}

fn check(build: OtherBuild, task: &Task, subject: &Subject) -> Result<Checked> {
    subject.progress.step("Proving", &format!("with `{build}`"));
    build.check(subject.workspace, &task.selection, subject.timeout)
}

/// A reason for each failing build that got further at the start. `at_start` is filled in as far
/// as it has to be.
pub fn regressions(
    parent: &Parent,
    failing: &Builds,
    layout: &Layout,
    at_start: &mut Builds,
) -> Result<Vec<Reason>> {
    if failing.keys().any(|build| !at_start.contains_key(build)) {
        let mut fresh = parent.tester.fresh(parent.baseline.tree())?;
        let subject = fresh.subject()?;
        for &build in failing.keys() {
            at_start.insert(build, check(build, parent.baseline.task(), &subject)?);
        }
    }
    let mut reasons = Vec::new();
    for (build, now) in failing {
        let before = &at_start[build];
        let still_exists = |target: &TargetId| layout.target(target).is_some();
        if before.errors.is_empty() || before.built.difference(&now.built).any(still_exists) {
            reasons.push(reason(*build, now, before, parent.baseline.task()));
        }
    }
    Ok(reasons)
}

fn reason(build: OtherBuild, now: &Checked, before: &Checked, task: &Task) -> Reason {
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

/// Names the features that were off in every configuration whose tests ran.
pub fn untested_features(
    workspace: &Workspace,
    selection: &Selection,
    tested: &Evidence,
) -> Option<String> {
    let mut names = Vec::new();
    let has_one_package = workspace.layout().packages.len() == 1;
    for feature in workspace.features(selection).difference(&tested.features) {
        match feature.split_once('/') {
            Some((_, "default")) => {}
            Some((_, name)) if has_one_package => names.push(name.to_owned()),
            _ => names.push(feature.clone()),
        }
    }
    (!names.is_empty()).then(|| {
        format!(
            "no tests ran with these features, which `features` or `matrix` can turn on: {}",
            text::listing(names)
        )
    })
}
