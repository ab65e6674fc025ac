//! Works out which targets a build should have given, and which of them it did give.

use std::collections::BTreeMap;

use super::messages::Build;
use crate::model::evidence::TargetState;
use crate::model::layout::{BuiltAs, Layout, TargetId, TargetKind};
use crate::model::task::Selection;

/// A target that cargo left out, as for a missing feature, has no state.
pub fn target_states(
    layout: &Layout,
    selection: &Selection,
    build: &Build,
) -> BTreeMap<TargetId, TargetState> {
    let mut states = BTreeMap::new();
    for (package, target) in layout
        .targets()
        .filter(|(it, _)| selection.includes(&it.name))
    {
        let is_code = matches!(
            target.kind,
            TargetKind::Lib | TargetKind::Bin | TargetKind::Example
        );
        for (built_as, is_expected) in [
            (BuiltAs::Code, is_code),
            (BuiltAs::Tests, target.test),
            (BuiltAs::Doctests, target.doctest),
        ] {
            let id = selection.configured(package.target_id(target, built_as));
            let lacks_a_feature = !target.required_features.is_empty() && !build.has_error_in(&id);
            if is_expected && is_built(&id, build) {
                states.insert(id, TargetState::Built);
            } else if is_expected && !build.succeeded && !lacks_a_feature {
                states.insert(id, TargetState::Broken);
            }
        }
    }
    states
}

fn is_built(target: &TargetId, build: &Build) -> bool {
    match target.built_as {
        BuiltAs::Code | BuiltAs::Doctests => build.artifacts.contains_key(&target.as_code()),
        BuiltAs::Tests => build.artifacts.contains_key(target) && !needs_broken_bin(target, build),
    }
}

/// An integration test may start its package's programs. If one of those does not build, the test
/// would run a stale copy of it.
fn needs_broken_bin(test: &TargetId, build: &Build) -> bool {
    let mut with_errors = build
        .errors
        .iter()
        .filter_map(|error| error.target.as_ref());
    test.kind == TargetKind::Test
        && with_errors.any(|it| {
            it.kind == TargetKind::Bin
                && it.package == test.package
                && !build.artifacts.contains_key(it)
        })
}
