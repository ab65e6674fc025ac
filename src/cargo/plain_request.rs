//! Which tests cargo or nextest is to run, and the flags that ask for them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::workspace::Workspace;
use crate::model::evidence::Evidence;
use crate::model::layout::{BuiltAs, TargetId, TargetKind};
use crate::model::task::Selection;

#[derive(Clone, Default)]
pub struct PlainRequest {
    /// The test targets to run, all of which build.
    pub targets: BTreeSet<TargetId>,
    /// Whether no other test target builds.
    pub is_whole_suite: bool,
    /// The targets that do not build. Cargo must not be asked for them, or it would run nothing.
    pub broken: BTreeSet<TargetId>,
    /// The labels of tests that are known to hang or to crash, and would cut the others off.
    pub left_out: Vec<String>,
    /// If there are any, nextest runs only the tests with these labels.
    pub only: Vec<String>,
    /// How long a target may go without finishing a test.
    pub patience: Duration,
    pub build_timeout: Duration,
}

impl PlainRequest {
    /// Every test target that has been built. The time limits are still to be set.
    pub fn for_all_of(build: &Evidence) -> PlainRequest {
        PlainRequest {
            targets: build
                .built_targets()
                .filter(|it| !it.is_code())
                .cloned()
                .collect(),
            is_whole_suite: true,
            broken: build.broken_targets().cloned().collect(),
            ..PlainRequest::default()
        }
    }

    pub fn narrowed_to(&self, wants: impl Fn(&TargetId) -> bool) -> PlainRequest {
        let mut part = self.clone();
        part.targets.retain(wants);
        part.is_whole_suite &= part.targets == self.targets;
        part
    }

    /// The part that is about one entry of `matrix`.
    pub(super) fn of_configuration(&self, configuration: &Option<String>) -> PlainRequest {
        let mut part = self.clone();
        part.targets.retain(|it| it.configuration == *configuration);
        part.broken.retain(|it| it.configuration == *configuration);
        part
    }

    /// The flags of each command that has to run.
    pub(super) fn flags(&self, workspace: &Workspace, selection: &Selection) -> Vec<Vec<String>> {
        // `--skip` does not reach a target with a harness of its own, so it has to be left unnamed.
        let is_skipped = |it: &TargetId| !workspace.uses_libtest(it) && selection.skips(&it.name);
        if self.is_whole_suite && self.broken.is_empty() && !self.targets.iter().any(is_skipped) {
            return vec![selection.flags()];
        }

        // Cargo takes `--doc` only by itself.
        let mut commands: BTreeMap<(Vec<String>, bool), BTreeSet<String>> = BTreeMap::new();
        for target in self.targets.iter().filter(|it| !is_skipped(it)) {
            // Fewer packages may mean fewer features, so they are narrowed only where they must be.
            let mut selection = selection.clone();
            if self.broken.iter().any(|it| it.package != target.package) {
                selection.packages = vec![target.package.clone()];
            }
            let command = commands.entry((selection.flags(), target.is_doctests()));
            command.or_default().insert(target_flag(target));
        }
        let whole = |((flags, _), targets)| [flags, Vec::from_iter(targets)].concat();
        commands.into_iter().map(whole).collect()
    }

    /// What follows `--` in either command.
    pub(super) fn filters(&self, selection: &Selection) -> Vec<String> {
        let mut filters = Vec::new();
        for filter in selection.skip.iter().chain(&self.left_out) {
            filters.extend(["--skip".into(), filter.clone()]);
        }
        if selection.skip.is_empty() && !self.left_out.is_empty() {
            filters.push("--exact".into());
        }
        filters
    }
}

fn target_flag(target: &TargetId) -> String {
    match (target.built_as, target.kind) {
        (BuiltAs::Doctests, _) => "--doc".into(),
        (_, TargetKind::Lib) => "--lib".into(),
        (_, kind) => format!("--{kind}={}", target.name),
    }
}
