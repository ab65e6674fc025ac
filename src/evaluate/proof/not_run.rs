//! Says which tests the proof has no word on.

use crate::cargo::Workspace;
use crate::model::evidence::Evidence;
use crate::model::task::Selection;
use crate::util::text;

/// `None` if every test ran.
pub fn remark(workspace: &Workspace, selection: &Selection, tested: &Evidence) -> Option<String> {
    let mut parts = Vec::new();
    let ignored = tested.tests.iter().filter(|(_, result)| !result.ran());
    let ignored = Vec::from_iter(ignored.map(|(test, _)| &test.name));
    if !ignored.is_empty() {
        let count = text::count(ignored.len(), "ignored test");
        parts.push(format!("{count} ({})", text::listing(ignored)));
    }
    if !tested.everything_builds() {
        let targets = tested.broken_targets().map(ToString::to_string);
        parts.push(format!("what does not build ({})", text::listing(targets)));
    }
    if !selection.skip.is_empty() {
        parts.push(format!(
            "what `skip` matches ({})",
            text::listing(&selection.skip)
        ));
    }
    let features = untested_features(workspace, selection, tested);
    if !features.is_empty() {
        parts.push(format!(
            "any test behind a feature that `features` or `matrix` could turn on ({})",
            text::listing(features)
        ));
    }
    (!parts.is_empty()).then(|| format!("not run: {}", parts.join("; ")))
}

/// Those that were off in every configuration whose tests ran.
fn untested_features(
    workspace: &Workspace,
    selection: &Selection,
    tested: &Evidence,
) -> Vec<String> {
    let mut names = Vec::new();
    let has_one_package = workspace.layout().packages.len() == 1;
    for feature in workspace.features(selection).difference(&tested.features) {
        match feature.split_once('/') {
            Some((_, "default")) => {}
            Some((_, name)) if has_one_package => names.push(name.to_owned()),
            _ => names.push(feature.clone()),
        }
    }
    names
}
