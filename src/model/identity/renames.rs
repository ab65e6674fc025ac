//! The names that the run has given up and brought in. They tell a test that follows a rename
//! from one that checks something else.

use std::collections::BTreeSet;

use super::source::all_items;
use crate::model::inventory::Inventory;
use crate::model::outline::{Fingerprint, ItemKind};

#[derive(Clone, Default)]
pub struct Renames {
    /// The start commit defined these, and one of their definitions has gone, moved or got another
    /// signature.
    pub changed: BTreeSet<String>,
    /// The names of the definitions that the start commit did not have, test code included.
    pub added: BTreeSet<String>,
    /// The names outside test code at the start.
    pub in_product_before: BTreeSet<String>,
    /// The names that only the run has defined, outside test code.
    pub new_in_product: BTreeSet<String>,
    /// Whether a name that the project does not define may give way to another, as in a new version of a dependency.
    pub allows_foreign: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Definition<'a> {
    name: &'a str,
    /// The modules around it, and the type that it belongs to.
    place: Vec<String>,
    signature: Fingerprint,
    is_test_code: bool,
}

impl Renames {
    pub fn between(start: &Inventory, now: &Inventory) -> Renames {
        let (before, after) = (definitions(start), definitions(now));
        let in_product = |definitions: &BTreeSet<Definition>| -> BTreeSet<String> {
            let product = definitions.iter().filter(|found| !found.is_test_code);
            product.map(|found| found.name.to_owned()).collect()
        };
        let in_product_before = in_product(&before);
        let known = BTreeSet::from_iter(before.iter().map(|old| (old.name, &old.place)));
        let added = after
            .iter()
            .filter(|new| !known.contains(&(new.name, &new.place)));
        Renames {
            added: added.map(|new| new.name.into()).collect(),
            changed: before
                .difference(&after)
                .map(|old| old.name.into())
                .collect(),
            new_in_product: &in_product(&after) - &in_product_before,
            in_product_before,
            allows_foreign: false,
        }
    }

    /// Whether a test that used the name `old` may have to use `new` in its place. A function may
    /// give way to one that was there already. Another variant or constant is another value.
    pub fn allows(&self, old: &str, new: &str) -> bool {
        let is_function = old.starts_with(char::is_lowercase);
        if self.changed.contains(old) {
            return is_function || self.added.contains(new);
        }
        match self.in_product_before.contains(old) {
            true => self.new_in_product.contains(new),
            false => self.allows_foreign,
        }
    }
}

fn definitions(inventory: &Inventory) -> BTreeSet<Definition<'_>> {
    let mut definitions = BTreeSet::new();
    for found in all_items(&inventory.files) {
        let (item, is_test_code) = (found.item, found.is_test_code());
        let mut place = found.module();
        match &item.kind {
            ItemKind::Test | ItemKind::MacroCall | ItemKind::Include => continue,
            // The product's imports may export a name. Those of the tests define nothing.
            ItemKind::Import { .. } if is_test_code || item.name == "*" => continue,
            ItemKind::Member { owner, .. } => place.push(owner.clone()),
            _ => {}
        }
        let mut add = |name, place, signature| {
            definitions.insert(Definition {
                name,
                place,
                signature,
                is_test_code,
            });
        };
        // The words of a type include its fields and variants.
        if item.kind == ItemKind::Type {
            for word in &item.words {
                add(word, vec![item.name.clone()], Fingerprint::default());
            }
        }
        add(&item.name, place, item.signature);
    }
    definitions
}
