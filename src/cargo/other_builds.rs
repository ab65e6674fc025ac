//! The builds that `cargo test` does not make, and the project's users may.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use anyhow::Result;

use super::compile;
use super::workspace::Workspace;
use crate::model::evidence::Diagnostic;
use crate::model::layout::{TargetId, TargetKind};
use crate::model::progress::Progress;
use crate::model::task::Selection;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct OtherBuild {
    pub way: Way,
    /// It is empty for all of the workspace.
    packages: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    /// Without dev-dependencies, and without the features that other members turn on.
    Alone,
    NoDefaultFeatures,
    Benches,
    AllFeatures,
    OnlyFeature(String),
}

pub type Builds = BTreeMap<OtherBuild, Checked>;

/// What one `cargo check` showed.
#[derive(Default)]
pub struct Checked {
    pub built: BTreeSet<TargetId>,
    /// Empty if it succeeded.
    pub errors: Vec<Diagnostic>,
}

impl OtherBuild {
    /// Those that may build these packages otherwise than the tests' build has. Examples are part of that.
    pub fn needed(
        workspace: &Workspace,
        selection: &Selection,
        reached: &BTreeSet<String>,
    ) -> Vec<OtherBuild> {
        let mut members = Vec::from_iter(workspace.members());
        members.retain(|it| reached.contains(it.name.as_str()) && selection.includes(&it.name));
        let (mut needed, mut with_features) = (Vec::new(), Vec::new());
        let mut add = |way, packages| needed.push(OtherBuild::of(way, packages, workspace));
        for package in &members {
            let has_dev_dependencies = package
                .dependencies
                .iter()
                .any(|it| it.kind == cargo_metadata::DependencyKind::Development);
            let name = package.name.to_string();
            if has_dev_dependencies
                || workspace.members().len() > 1
                || *selection != selection.clone().without_feature_keys()
            {
                add(Way::Alone, vec![name.clone()]);
            }
            if package
                .features
                .get("default")
                .is_some_and(|it| !it.is_empty())
            {
                add(Way::NoDefaultFeatures, vec![name.clone()]);
            }
            if package.features.keys().any(|it| it != "default") {
                with_features.push(name);
            }
        }
        let mut targets = workspace.layout().targets();
        if targets.any(|(package, it)| {
            it.kind == TargetKind::Bench && members.iter().any(|it| *it.name == package.name)
        }) {
            add(Way::Benches, selection.packages.clone());
        }
        if !with_features.is_empty() {
            add(Way::AllFeatures, with_features);
        }
        needed
    }

    fn of(way: Way, mut packages: Vec<String>, workspace: &Workspace) -> OtherBuild {
        if packages.len() == workspace.members().len() && way != Way::Alone {
            packages.clear();
        }
        OtherBuild { way, packages }
    }

    /// What stands in for a build with all features, where those exclude each other.
    pub fn for_each_feature(&self, workspace: &Workspace) -> Vec<OtherBuild> {
        let mut builds = Vec::new();
        for name in workspace.features(&self.selection(&Selection::default())) {
            if let Some((package, feature)) = name.split_once('/').filter(|it| it.1 != "default") {
                builds.push(OtherBuild::of(
                    Way::OnlyFeature(feature.into()),
                    vec![package.into()],
                    workspace,
                ));
            }
        }
        builds
    }

    /// The same build in an older version of the workspace. `None` if that has none of its packages.
    pub fn as_far_as_in(&self, older: &Workspace) -> Option<OtherBuild> {
        let mut build = self.clone();
        build
            .packages
            .retain(|it| older.layout().package(it).is_some());
        let features = older.features(&build.selection(&Selection::default()));
        if let Way::OnlyFeature(name) = &self.way
            && !features.iter().any(|it| it.ends_with(&format!("/{name}")))
        {
            build.way = Way::NoDefaultFeatures;
        }
        (build.packages.is_empty() == self.packages.is_empty()).then_some(build)
    }

    fn flags(&self) -> Vec<&str> {
        match &self.way {
            Way::Alone => vec![],
            Way::NoDefaultFeatures => vec!["--no-default-features"],
            Way::Benches => vec!["--benches"],
            Way::AllFeatures => vec!["--all-features", "--all-targets"],
            Way::OnlyFeature(name) => vec!["--no-default-features", "--features", name],
        }
    }

    fn selection(&self, of_task: &Selection) -> Selection {
        let selection = Selection {
            packages: self.packages.clone(),
            ..of_task.clone()
        };
        match self.way {
            Way::Benches => selection,
            _ => selection.without_feature_keys(),
        }
    }

    pub fn check(
        &self,
        workspace: &Workspace,
        selection: &Selection,
        timeout: Duration,
        progress: &dyn Progress,
    ) -> Result<Checked> {
        let (flags, selection) = (self.flags(), self.selection(selection));
        let build = compile::compile(workspace, "check", &flags, &selection, timeout, progress)?;
        Ok(Checked {
            built: build.artifacts.into_keys().collect(),
            errors: build.errors,
        })
    }
}

impl fmt::Display for OtherBuild {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("cargo check")?;
        self.packages
            .iter()
            .try_for_each(|it| write!(f, " -p {it}"))?;
        self.flags().iter().try_for_each(|it| write!(f, " {it}"))
    }
}
