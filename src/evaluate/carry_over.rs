//! Spares the tests of packages that an attempt cannot have affected.

use std::collections::BTreeSet;

use crate::cargo::Workspace;
use crate::model::change::Change;
use crate::model::evidence::{Evidence, TargetState};
use crate::model::inventory::Inventory;
use crate::model::layout::TargetId;

/// The checkpoint's results that still hold after these changes, so that their targets need not run.
pub fn carried_over(
    checkpoint: &Evidence,
    changes: &[Change],
    start: &Inventory,
    now: &Inventory,
    workspace: &Workspace,
) -> Evidence {
    let Some(changed) = changed_packages(changes, start, now) else {
        return Evidence::default();
    };
    let affected = workspace.dependents(changed);
    // A failing test may start another member's program, so it always gets its chance.
    let failing = BTreeSet::from_iter(checkpoint.failures().map(|(test, _)| &test.target));
    let still_holds = |it: &TargetId| !affected.contains(&it.package) && !failing.contains(it);

    let (mut targets, mut tests) = (checkpoint.targets.clone(), checkpoint.tests.clone());
    targets.retain(|it, state| *state == TargetState::Built && still_holds(it));
    tests.retain(|test, _| still_holds(&test.target));
    tests.values_mut().for_each(|it| it.flaky = false);
    Evidence {
        targets,
        tests,
        ..Evidence::default()
    }
}

/// Returns `None` if a changed file is no Rust source, since then we cannot know who reads it.
fn changed_packages(
    changes: &[Change],
    start: &Inventory,
    now: &Inventory,
) -> Option<BTreeSet<String>> {
    let mut packages = BTreeSet::new();
    for Change { path, .. } in changes {
        let file = now.files.get(path).or(start.files.get(path))?;
        packages.extend(now.layout.owner(path).map(|package| package.name.clone()));
        // `#[path]` can pull a file into another package's crate.
        for (package, target) in now.layout.targets() {
            if file.place.crates.contains(&target.root) {
                packages.insert(package.name.clone());
            }
        }
    }
    Some(packages)
}
