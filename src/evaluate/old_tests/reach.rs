//! Finds the old tests whose result a revision can have changed.

use std::collections::BTreeSet;

use crate::model::evidence::{Evidence, TestResult};
use crate::model::identity::revision::{TestCode, Version};
use crate::model::inventory::{Inventory, SourceFile};
use crate::model::layout::TargetId;
use crate::model::outline::ItemKind;
use crate::model::test_id::TestId;

/// The start commit's tests that have run and that are `new` itself, or that may use it.
pub fn tests_affected_by<'a>(
    new: &Version,
    inventory: &Inventory,
    evidence: &'a Evidence,
) -> Vec<(&'a TestId, &'a TestResult)> {
    let users = names_of_users(new, inventory);
    let is_affected = |test: &TestId, result: &TestResult| match &new.code {
        TestCode::Data => true,
        TestCode::Doctest(_) => result.fingerprint == Some(new.fingerprint),
        // A test with cases is a module of tests.
        TestCode::Item(item) if new.is_test() => {
            result.file.as_ref() == Some(&new.path)
                && match result.line {
                    Some(line) => line == item.line,
                    None => test.name.split("::").any(|step| step == item.name),
                }
        }
        TestCode::Item(_) => {
            result.fingerprint.is_none()
                || users
                    .as_ref()
                    .is_none_or(|users| users.contains(test.short_name()))
        }
    };
    let mut tests = Vec::from_iter(&evidence.tests);
    tests.retain(|(test, result)| {
        !result.is_new()
            && result.ran()
            && is_within(new, &test.target, inventory)
            && is_affected(test, result)
    });
    tests
}

/// Whether the target's tests are built from this code, or may read this data.
pub fn is_within(new: &Version, target: &TargetId, inventory: &Inventory) -> bool {
    let layout = &inventory.layout;
    let is_in_crate = || {
        let file = inventory.files.get(&new.path).zip(layout.target(target));
        file.is_some_and(|(file, target)| file.place.crates.contains(&target.root))
    };
    match new.code {
        TestCode::Data => layout
            .owner(&new.path)
            .is_none_or(|owner| owner.name == target.package),
        TestCode::Doctest(_) => target.is_doctests() && is_in_crate(),
        TestCode::Item(_) => target.is_test_binary() && is_in_crate(),
    }
}

/// The test code that names the helper, however indirectly. `None` if it can be used without being
/// named, as a trait's method can.
fn names_of_users<'a>(helper: &'a Version, inventory: &'a Inventory) -> Option<BTreeSet<&'a str>> {
    let home = inventory.files.get(&helper.path)?;
    if matches!(helper.item()?.kind, ItemKind::Member { of_trait: true, .. }) {
        return None;
    }
    let files = inventory
        .files
        .values()
        .filter(|file| file.shares_a_crate_with(home));
    let items = Vec::from_iter(files.flat_map(SourceFile::test_items));
    let mut users = BTreeSet::from([helper.name()]);
    loop {
        let known = users.len();
        for item in &items {
            if item.words.iter().any(|word| users.contains(word.as_str())) {
                users.insert(&item.name);
            }
        }
        if users.len() == known {
            return Some(users);
        }
    }
}
