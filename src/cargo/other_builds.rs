//! The builds that `cargo test` does not make: benches, all features and no features.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use anyhow::Result;

use super::compile::{self, Nobody};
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
            &mut Nobody,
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
