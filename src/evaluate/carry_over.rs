//! Spares the tests of packages that an attempt cannot have affected.

use std::collections::{BTreeMap, BTreeSet};

use crate::cargo::Workspace;
use crate::model::change::Change;
use crate::model::evidence::{Evidence, TargetState, TestResult};
use crate::model::inventory::Inventory;
use crate::model::layout::TargetId;
use crate::model::test_id::TestId;

/// Results that we already have, so that their targets need not run.
#[derive(Default)]
pub struct KnownResults {
    targets: BTreeSet<TargetId>,
    tests: BTreeMap<TestId, TestResult>,
}

impl KnownResults {
    /// The checkpoint's results that still hold after these changes.
    pub fn carried_over(
        checkpoint: &Evidence,
        changes: &[Change],
        start: &Inventory,
        now: &Inventory,
        workspace: &Workspace,
    ) -> KnownResults {
        let Some(changed) = changed_packages(changes, start, now) else {
            return KnownResults::default();
        };
        let affected = workspace.dependents(changed);
        // A failing test may start another member's program, so it always gets its chance.
        let failing: BTreeSet<&TargetId> = checkpoint
            .failures()
            .map(|(test, _)| &test.target)
            .collect();
        let still_holds =
            |target: &TargetId| !affected.contains(&target.package) && !failing.contains(target);

        let mut known = KnownResults::default();
        for (target, state) in &checkpoint.targets {
            if *state == TargetState::Built && !target.is_code() && still_holds(target) {
                known.targets.insert(target.clone());
            }
        }
        for (test, result) in &checkpoint.tests {
            if still_holds(&test.target) {
                let mut result = result.clone();
                result.flaky = false;
                known.tests.insert(test.clone(), result);
            }
        }
        known
    }

    pub fn has(&self, target: &TargetId) -> bool {
        self.targets.contains(target)
    }

    pub fn add_to(&self, evidence: &mut Evidence) {
        evidence.tests.extend(self.tests.clone());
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
