//! Works out which targets a build should have given, and which of them it did give.

use std::collections::BTreeMap;

use super::messages::Build;
use super::plan::TestPlan;
use super::test_program::TestPrograms;
use crate::model::evidence::TargetState;
use crate::model::layout::{BuiltAs, Layout, TargetId, TargetKind};
use crate::model::task::Selection;

/// Every build of every target that the selection asks for.
pub fn expected_targets(layout: &Layout, selection: &Selection) -> Vec<TargetId> {
    let mut expected = Vec::new();
    for (package, target) in layout.targets() {
        if !selection.includes(&package.name) {
            continue;
        }
        if matches!(
            target.kind,
            TargetKind::Lib | TargetKind::Bin | TargetKind::Example
        ) {
            expected.push(package.target_id(target, BuiltAs::Code));
        }
        if target.test {
            expected.push(package.target_id(target, BuiltAs::Tests));
        }
        if target.doctest {
            expected.push(package.target_id(target, BuiltAs::Doctests));
        }
    }
    expected
}

/// A build of the tests that has ended.
pub struct EndedBuild<'a> {
    pub build: &'a Build,
    pub programs: &'a TestPrograms,
    /// Whether a test's failure ended the run early, perhaps in the middle of the build.
    pub was_stopped: bool,
}

/// The state of each target before any test results are in. A target whose tests are wanted is
/// `NotRun` for now. One that cargo left out, as for a missing feature, has no state.
pub fn before_results(
    layout: &Layout,
    selection: &Selection,
    plan: &TestPlan,
    ended: &EndedBuild,
) -> BTreeMap<TargetId, TargetState> {
    let mut states = BTreeMap::new();
    for target in expected_targets(layout, selection) {
        if let Some(state) = state_of(&target, layout, plan, ended) {
            states.insert(target, state);
        }
    }
    states
}

fn state_of(
    target: &TargetId,
    layout: &Layout,
    plan: &TestPlan,
    ended: &EndedBuild,
) -> Option<TargetState> {
    let EndedBuild {
        build,
        programs,
        was_stopped,
    } = *ended;
    let is_wanted = !target.is_code() && (plan.wants)(target);
    let has_code = build.artifacts.contains(&target.as_code());
    let is_built = match target.built_as {
        BuiltAs::Code => has_code,
        BuiltAs::Tests => programs.contains_key(target),
        // Doctests that nobody wants may not have been looked for, so their library stands in.
        BuiltAs::Doctests => programs.contains_key(target) || (has_code && !is_wanted),
    };
    if is_built && !is_wanted {
        return Some(TargetState::Built);
    }
    if is_built || was_stopped {
        return Some(TargetState::NotRun);
    }
    let needs_features = layout
        .target(target)
        .is_some_and(|declared| !declared.required_features.is_empty());
    if build.succeeded || (needs_features && !build.has_error_in(target)) {
        return None;
    }
    Some(TargetState::Broken)
}
