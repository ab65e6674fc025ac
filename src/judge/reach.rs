//! Which results can be carried over, because the diff cannot reach their package.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Rig;
use crate::evidence::{Evidence, TargetState};
use crate::layout::{Role, TargetId};
use crate::syntax::Inventory;

/// The part of the checkpoint's evidence that still holds.
pub(super) fn unreached(
    rig: &Rig,
    start: &Inventory,
    now: &Inventory,
    checkpoint: &Evidence,
) -> Result<Evidence> {
    let mut changed = BTreeSet::new();
    for change in rig.repo().changes(&checkpoint.tree, rig.checkout.tree())? {
        // Only of a Rust source file do we know who reads it.
        let Some(file) = now
            .files
            .get(&change.path)
            .or(start.files.get(&change.path))
        else {
            return Ok(Evidence::default());
        };
        let holders = now
            .layout
            .targets()
            .filter(|(_, target)| file.place.crates.contains(&target.root));
        changed.extend(
            holders
                .map(|(package, _)| package)
                .chain(now.layout.owner(&change.path))
                .map(|package| package.name.clone()),
        );
    }
    let reached = rig.workspace.dependents(changed);
    let failing: BTreeSet<_> = checkpoint
        .tests
        .iter()
        .filter(|(_, result)| result.status.is_failure())
        .map(|(id, _)| &id.target)
        .collect();
    // A failing test may start another member's program, so it always gets its chance.
    let mut known = part(checkpoint, |target| {
        !reached.contains(&target.package) && !failing.contains(target)
    });
    known
        .tests
        .values_mut()
        .for_each(|result| (result.carried, result.flaky) = (true, false));
    Ok(known)
}

/// The part of the evidence that was not carried over.
pub(super) fn already_run(evidence: Evidence, carried: &Evidence) -> Evidence {
    part(&evidence, |target| !carried.targets.contains_key(target))
}

fn part(evidence: &Evidence, keep: impl Fn(&TargetId) -> bool) -> Evidence {
    let targets = evidence
        .targets
        .iter()
        .filter(|(id, state)| **state == TargetState::Built && id.role != Role::Code && keep(id));
    let tests = evidence.tests.iter().filter(|(id, _)| keep(&id.target));
    Evidence {
        targets: targets.map(|(id, state)| (id.clone(), *state)).collect(),
        tests: tests
            .map(|(id, result)| (id.clone(), result.clone()))
            .collect(),
        ..Evidence::default()
    }
}

/// A doctest's label without the line, which any edit above it shifts.
pub(super) fn without_line(label: &str) -> &str {
    label.rsplit_once("(line ").map_or(label, |(name, _)| name)
}
