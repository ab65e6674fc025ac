//! Answers "is this the same test?" from the source: what became of each test, doctest and helper
//! of the start commit, and which of them an item of today descends from.
//!
//! An item is known by its fingerprint, so it stays the same item wherever it moves. Its name
//! matters only to tell an edit from a removal.

use std::collections::{BTreeMap, HashMap};

use crate::model::inventory::{Inventory, SourceFile};
use crate::model::outline::{Doctest, Fingerprint, Item, ItemKind};
use crate::model::path::RepoPath;

pub type SourceFiles = BTreeMap<RepoPath, SourceFile>;

/// What became of a test, a doctest or a helper.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    Same,
    /// It is unchanged, in another file or module.
    Moved,
    /// It checks all that it did, and more: it has new cases or derives, or is no longer `no_run`.
    Extended,
    /// It is unchanged, but this new gate may keep it from running.
    Gated(String),
    Edited,
    /// It is gone, or stands where it no longer runs.
    Removed,
}

/// An item, with the file that it stands in.
#[derive(Clone, Copy)]
pub struct SourceItem<'a> {
    pub path: &'a RepoPath,
    pub file: &'a SourceFile,
    pub item: &'a Item,
}

impl SourceItem<'_> {
    pub fn is_test_code(&self) -> bool {
        self.file.is_test_code(self.item)
    }

    /// The path from the crate's root to the module that holds it.
    pub fn module(&self) -> Vec<String> {
        self.file.module_of(self.item)
    }

    /// Whether both stand in the same module of the same file.
    pub fn is_beside(&self, other: &SourceItem) -> bool {
        self.path == other.path && self.item.scope == other.item.scope
    }

    fn gates(&self) -> impl Iterator<Item = &String> {
        self.item.gates.iter().chain(&self.file.place.gates)
    }

    fn is_where_tests_run(&self) -> bool {
        self.file.place.runs_tests && !self.file.place.crates.is_empty()
    }
}

pub fn all_items(files: &SourceFiles) -> impl Iterator<Item = SourceItem<'_>> {
    files.iter().flat_map(|(path, file)| {
        let items = file.outline.items.iter();
        items.map(move |item| SourceItem { path, file, item })
    })
}

/// The test code that stands in place of this item in another version of the files: in the same
/// file and module, and with the same kind and name.
pub fn namesakes<'a>(of: &SourceItem, other_version: &'a SourceFiles) -> Vec<&'a Item> {
    let Some(file) = other_version.get(of.path) else {
        return Vec::new();
    };
    let Item {
        kind, name, scope, ..
    } = of.item;
    file.test_items()
        .filter(|other| other.kind == *kind && other.name == *name && other.scope == *scope)
        .collect()
}

/// Looks forward from the start commit, to find what became of its tests.
pub struct Successors<'a> {
    start: &'a Inventory,
    changed_files: &'a SourceFiles,
    items: HashMap<Fingerprint, Vec<SourceItem<'a>>>,
    doctests: HashMap<Fingerprint, Vec<(&'a RepoPath, &'a Doctest)>>,
}

impl<'a> Successors<'a> {
    /// `changed_files` holds today's version of each file whose content or place has changed. Only
    /// the tests that stood in such files need to be asked about.
    pub fn new(
        start: &'a Inventory,
        now: &Inventory,
        changed_files: &'a SourceFiles,
    ) -> Successors<'a> {
        let mut items: HashMap<_, Vec<_>> = HashMap::new();
        let mut doctests: HashMap<_, Vec<_>> = HashMap::new();
        for (path, file) in changed_files {
            // A file that has left the module tree still holds its tests, but they no longer run.
            if start.files.contains_key(path) && !now.files.contains_key(path) {
                continue;
            }
            for item in &file.outline.items {
                items
                    .entry(item.fingerprint)
                    .or_default()
                    .push(SourceItem { path, file, item });
            }
            for doctest in file.doctests() {
                doctests
                    .entry(doctest.fingerprint)
                    .or_default()
                    .push((path, doctest));
            }
        }
        Successors {
            start,
            changed_files,
            items,
            doctests,
        }
    }

    pub fn fate_of(&self, old: &SourceItem) -> Fate {
        // A faithful copy elsewhere does not excuse an edit of the test where it stands.
        let namesakes = namesakes(old, self.changed_files);
        if old.item.kind == ItemKind::Test
            && !namesakes.is_empty()
            && namesakes
                .iter()
                .all(|new| new.fingerprint != old.item.fingerprint)
        {
            return Fate::Edited;
        }

        let mut copies = self
            .items
            .get(&old.item.fingerprint)
            .cloned()
            .unwrap_or_default();
        copies.retain(|new| keeps_all_parts(old.item, new.item));
        if copies.is_empty() && !namesakes.is_empty() {
            return Fate::Edited;
        }
        if old.is_where_tests_run() {
            copies.retain(SourceItem::is_where_tests_run);
        }
        let Some(first) = copies.first() else {
            return Fate::Removed;
        };
        let first_gate = self.new_gate(old, first);
        copies.retain(|new| self.new_gate(old, new).is_none());
        if let Some(gate) = first_gate
            && copies.is_empty()
        {
            return Fate::Gated(gate);
        }

        if copies
            .iter()
            .all(|new| new.item.parts.len() > old.item.parts.len())
        {
            Fate::Extended
        } else if copies.iter().any(|new| new.is_beside(old)) {
            Fate::Same
        } else {
            Fate::Moved
        }
    }

    fn new_gate(&self, old: &SourceItem, new: &SourceItem) -> Option<String> {
        for gate in new.gates() {
            let had_it = old.gates().any(|known| known == gate);
            // A move into a file that was already gated is a move like any other.
            let came_with_move = new.path != old.path
                && self
                    .start
                    .files
                    .get(new.path)
                    .is_some_and(|file| file.place.gates.contains(gate));
            if !had_it && !came_with_move {
                return Some(gate.clone());
            }
        }
        None
    }

    /// `path` is the file in which the doctest stood.
    pub fn fate_of_doctest(&self, path: &RepoPath, old: &Doctest) -> Fate {
        let mut copies = self
            .doctests
            .get(&old.fingerprint)
            .cloned()
            .unwrap_or_default();
        // A doctest that ran has to keep running.
        copies.retain(|(_, new)| old.no_run || !new.no_run);
        if copies.is_empty() {
            let file_now = self.changed_files.get(path);
            if file_now.is_some_and(|file| file.doctests().any(|new| new.item == old.item)) {
                return Fate::Edited;
            }
            return Fate::Removed;
        }

        if old.no_run && copies.iter().all(|(_, new)| !new.no_run) {
            Fate::Extended
        } else if copies
            .iter()
            .any(|(new_path, new)| *new_path == path && new.item == old.item)
        {
            Fate::Same
        } else {
            Fate::Moved
        }
    }
}

/// Whether the old parts are all still there, in their order. New ones may stand between them.
fn keeps_all_parts(old: &Item, new: &Item) -> bool {
    let mut remaining = new.parts.iter();
    old.parts
        .iter()
        .all(|part| remaining.any(|other| other == part))
}

/// Looks back from today's code, to find which items the start commit already had.
pub struct Originals<'a> {
    now: &'a Inventory,
    items: HashMap<Fingerprint, Vec<SourceItem<'a>>>,
}

impl<'a> Originals<'a> {
    pub fn new(start: &'a Inventory, now: &'a Inventory) -> Originals<'a> {
        let mut items: HashMap<_, Vec<_>> = HashMap::new();
        for old in all_items(&start.files) {
            items.entry(old.item.fingerprint).or_default().push(old);
        }
        Originals { now, items }
    }

    /// The item as it stood in the start commit. Returns `None` for new code, which includes a
    /// copy of an item that is still where it was.
    pub fn original_of(&self, new: &SourceItem) -> Option<SourceItem<'a>> {
        let candidates = self.items.get(&new.item.fingerprint)?;
        if let Some(in_place) = candidates.iter().find(|old| old.is_beside(new)) {
            return Some(*in_place);
        }
        candidates
            .iter()
            .find(|old| !self.is_still_in_place(old))
            .copied()
    }

    fn is_still_in_place(&self, old: &SourceItem) -> bool {
        let Some(file) = self.now.files.get(old.path) else {
            return false;
        };
        let mut items = file.outline.items.iter();
        items.any(|new| new.fingerprint == old.item.fingerprint && new.scope == old.item.scope)
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;
    use crate::model::inventory::Place;
    use crate::model::outline::Outline;

    fn test() -> Item {
        Item {
            kind: ItemKind::Test,
            name: "adds".into(),
            test_only: true,
            fingerprint: Fingerprint(1),
            parts: vec![Fingerprint(10)],
            ..Item::default()
        }
    }

    fn inventory(files: Vec<(&str, Item)>) -> Inventory {
        let mut inventory = Inventory::default();
        for (path, item) in files {
            let file = SourceFile {
                outline: Rc::new(Outline {
                    items: vec![item],
                    ..Outline::default()
                }),
                place: Place {
                    crates: [RepoPath::new("lib.rs")].into(),
                    runs_tests: true,
                    ..Place::default()
                },
            };
            inventory.files.insert(RepoPath::new(path), file);
        }
        inventory
    }

    /// The fate of `test()`, which stood in `a.rs`.
    fn fate(files_now: Vec<(&str, Item)>) -> Fate {
        let start = inventory(vec![("a.rs", test())]);
        let now = inventory(files_now);
        let old = all_items(&start.files).next().unwrap();
        Successors::new(&start, &now, &now.files).fate_of(&old)
    }

    #[test]
    fn a_test_may_stay_move_or_gain_cases() {
        let extended = Item {
            parts: vec![Fingerprint(9), Fingerprint(10)],
            ..test()
        };
        assert_eq!(fate(vec![("a.rs", test())]), Fate::Same);
        assert_eq!(fate(vec![("b.rs", test())]), Fate::Moved);
        assert_eq!(fate(vec![("a.rs", extended)]), Fate::Extended);
    }

    #[test]
    fn a_test_that_checks_less_is_told_apart() {
        let ignored = Item {
            gates: ["ignore".to_owned()].into(),
            ..test()
        };
        let without_cases = Item {
            parts: Vec::new(),
            ..test()
        };
        assert_eq!(fate(vec![("a.rs", ignored)]), Fate::Gated("ignore".into()));
        assert_eq!(fate(vec![("a.rs", without_cases)]), Fate::Edited);
        assert_eq!(fate(vec![]), Fate::Removed);
    }

    #[test]
    fn a_copy_does_not_excuse_an_edit_in_place() {
        let edited = Item {
            fingerprint: Fingerprint(2),
            ..test()
        };
        assert_eq!(fate(vec![("a.rs", edited), ("b.rs", test())]), Fate::Edited);
    }
}
