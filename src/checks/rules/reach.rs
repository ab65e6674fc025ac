//! Which code a test may run, going by names alone.

use std::collections::BTreeSet;

use crate::model::identity::source::all_items;
use crate::model::inventory::Inventory;
use crate::model::outline::{Item, ItemKind};

/// These names, and every name in the libraries' items that they lead to.
pub fn names_reached_from<'a>(
    mut names: BTreeSet<&'a str>,
    inventory: &'a Inventory,
) -> BTreeSet<&'a str> {
    let mut unreached: Vec<&Item> = all_items(&inventory.files)
        .filter(|found| found.file.place.in_library)
        .map(|found| found.item)
        .collect();
    loop {
        let reached: Vec<&Item> = unreached
            .extract_if(.., |item| is_reached(item, &names))
            .collect();
        if reached.is_empty() {
            return names;
        }
        for item in reached {
            names.extend(item.words.iter().map(String::as_str));
        }
    }
}

fn is_reached(item: &Item, names: &BTreeSet<&str>) -> bool {
    match &item.kind {
        // Operators, formatting and drops call a trait's methods without naming them.
        ItemKind::Member {
            owner,
            of_trait: true,
        } if names.contains(owner.as_str()) => true,
        _ => names.contains(item.name.as_str()),
    }
}
