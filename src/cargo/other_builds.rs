//! The builds that `cargo test` does not make: benches, all features and no features.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;

use super::compile::{self, BuildWatcher, Nobody};
use super::messages::Build;
use super::workspace::Workspace;
use crate::model::evidence::Diagnostic;
use crate::model::layout::{TargetId, TargetKind};
use crate::model::task::Selection;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum OtherBuild {
    Benches,
    AllFeatures,
    NoDefaultFeatures,
}

pub type Builds = BTreeMap<OtherBuild, Checked>;

/// What one `cargo check` showed.
pub struct Checked {
    pub built: BTreeSet<TargetId>,
    /// Empty if it succeeded.
    pub errors: Vec<Diagnostic>,
}

impl OtherBuild {
    /// Those that would build anything that the tests' build has not. Examples are part of that.
    pub fn needed(workspace: &Workspace, selection: &Selection) -> Vec<OtherBuild> {
        let features = workspace.features(selection);
        let mut needed = Vec::new();
        if workspace.selects_any(TargetKind::Bench, selection) {
            needed.push(OtherBuild::Benches);
        }
        if !features.is_empty() {
            needed.extend([OtherBuild::AllFeatures, OtherBuild::NoDefaultFeatures]);
        }
        needed
    }

    fn flags(self) -> &'static [&'static str] {
        match self {
            OtherBuild::Benches => &["--benches"],
            OtherBuild::AllFeatures => &["--all-features", "--all-targets"],
            OtherBuild::NoDefaultFeatures => &["--no-default-features"],
        }
    }

    pub fn check(
        self,
        workspace: &Workspace,
        selection: &Selection,
        timeout: Duration,
    ) -> Result<Checked> {
        self.check_watched(workspace, selection, timeout, &mut Nobody)
    }

    fn check_watched(
        self,
        workspace: &Workspace,
        selection: &Selection,
        timeout: Duration,
        watcher: &mut dyn BuildWatcher,
    ) -> Result<Checked> {
        let selection = match self {
            OtherBuild::Benches => selection.clone(),
            _ => selection.clone().without_feature_keys(),
        };
        let build = compile::compile(
            workspace,
            "check",
            self.flags(),
            &selection,
            timeout,
            watcher,
        )?;
        Ok(Checked {
            built: build
                .artifacts
                .iter()
                .map(|(target, _)| target.clone())
                .collect(),
            errors: build.errors,
        })
    }
}

impl fmt::Display for OtherBuild {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cargo check {}", self.flags().join(" "))
    }
}

/// Makes the builds of a proof ahead of it, for the sake of their dependencies. Returns how the
/// other builds fared, or `None` if `stop` was set before the end.
pub fn build_ahead(
    workspace: &Workspace,
    selection: &Selection,
    stop: &AtomicBool,
) -> Result<Option<Builds>> {
    let mut watcher = UntilStopped(stop);
    for configuration in selection.configurations() {
        if workspace.has_external_dependencies() && !watcher.wants_stop() {
            let selection = selection.in_configuration(configuration);
            compile::build_tests(workspace, &selection, None, Duration::MAX, &mut watcher)?;
        }
    }
    let mut builds = Builds::new();
    for build in OtherBuild::needed(workspace, selection) {
        if !watcher.wants_stop() {
            builds.insert(
                build,
                build.check_watched(workspace, selection, Duration::MAX, &mut watcher)?,
            );
        }
    }
    Ok((!watcher.wants_stop()).then_some(builds))
}

struct UntilStopped<'a>(&'a AtomicBool);

impl BuildWatcher for UntilStopped<'_> {
    fn artifact_built(&mut self, _: &Build) {}

    fn wants_stop(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
