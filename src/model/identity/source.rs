//! Answers "is this the same test?" from the source: what became of each test, doctest and helper
//! of the start commit, and which of them an item of today descends from.
//!
//! An item is known by its fingerprint, so it stays the same item wherever it moves. If no item has
//! that fingerprint any more, the candidates for its successor have to be compared with it.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::revision::{self, Revision};
use crate::model::inventory::{Inventory, SourceFile};
use crate::model::outline::{Doctest, Fingerprint, Item, ItemKind};
use crate::model::path::RepoPath;

pub type SourceFiles = BTreeMap<RepoPath, SourceFile>;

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

    /// Whether it stands beside the other, with the same kind and name.
    pub fn is_namesake_of(&self, other: &SourceItem) -> bool {
        self.is_beside(other)
            && self.item.kind == other.item.kind
            && self.item.name == other.item.name
    }

    pub fn gates(&self) -> impl Iterator<Item = &String> {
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

pub type SourceDoctest<'a> = (&'a RepoPath, &'a Doctest);

/// Looks forward from the start commit, to find what became of its tests.
pub struct Successors<'a> {
    start: &'a Inventory,
    items: Vec<SourceItem<'a>>,
    by_fingerprint: HashMap<Fingerprint, Vec<SourceItem<'a>>>,
    doctests: Vec<SourceDoctest<'a>>,
    /// The fingerprint of all that the changed files held at the start.
    known: HashSet<Fingerprint>,
}

impl<'a> Successors<'a> {
    /// `before` and `after` hold the two versions of each file whose content or place has changed.
    /// Only the tests that stood in such files need to be asked about.
    pub fn new(
        start: &'a Inventory,
        now: &Inventory,
        before: &SourceFiles,
        after: &'a SourceFiles,
    ) -> Successors<'a> {
        let mut known = HashSet::from_iter(all_items(before).map(|old| old.item.fingerprint));
        let old_doctests = before.values().flat_map(SourceFile::doctests);
        known.extend(old_doctests.map(|old| old.fingerprint));

        // A file that has left the module tree still holds its tests, but they no longer run.
        let is_reached = |path| now.files.contains_key(path) || !start.files.contains_key(path);
        let items = Vec::from_iter(all_items(after).filter(|new| is_reached(new.path)));
        let mut by_fingerprint: HashMap<_, Vec<_>> = HashMap::new();
        for new in &items {
            by_fingerprint
                .entry(new.item.fingerprint)
                .or_default()
                .push(*new);
        }
        let mut doctests = Vec::new();
        for (path, file) in after.iter().filter(|(path, _)| is_reached(path)) {
            doctests.extend(file.doctests().map(|doctest| (path, doctest)));
        }
        Successors {
            start,
            items,
            by_fingerprint,
            doctests,
            known,
        }
    }

    /// The item with the same code and at least the same parts, and with the fewest new gates.
    pub fn copy_of(&self, old: &SourceItem) -> Option<SourceItem<'a>> {
        let copies = self
            .by_fingerprint
            .get(&old.item.fingerprint)?
            .iter()
            .copied();
        let copy = copies
            .filter(|new| keeps_all_parts(old.item, new.item))
            .filter(|new| new.is_where_tests_run() || !old.is_where_tests_run())
            .min_by_key(|new| {
                (
                    self.new_gates(old, new).len(),
                    new.item.parts.len(),
                    !new.is_beside(old),
                )
            })?;
        // A faithful copy, elsewhere or behind a gate, does not excuse an edit where it stands.
        let is_in_place = copy.is_beside(old) && self.new_gates(old, &copy).is_empty();
        if is_in_place || old.item.kind == ItemKind::MacroCall {
            return Some(copy);
        }
        let candidates = self.candidates(old);
        (!candidates.iter().any(|new| new.is_namesake_of(old))).then_some(copy)
    }

    /// The new test code that the item may have turned into, the likeliest first.
    pub fn candidates(&self, old: &SourceItem) -> Vec<SourceItem<'a>> {
        let mut candidates = self.items.clone();
        candidates.retain(|new| {
            // A table keeps its fingerprint when its rows change.
            let is_new = !self.known.contains(&new.item.fingerprint)
                || new.item.fingerprint == old.item.fingerprint && new.item.parts != old.item.parts;
            is_new
                && new.item.kind == old.item.kind
                && new.is_test_code()
                && (new.is_where_tests_run() || !old.is_where_tests_run())
        });
        candidates.sort_by_key(|new| (new.item.name != old.item.name, !new.is_beside(old)));
        candidates
    }

    pub fn new_gates(&self, old: &SourceItem, new: &SourceItem) -> Vec<String> {
        let mut gates = Vec::new();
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
                gates.push(gate.clone());
            }
        }
        gates
    }

    /// Whether the doctest is still there, and still runs if it did.
    pub fn has_doctest(&self, old: &Doctest) -> bool {
        let mut all = self.doctests.iter();
        all.any(|(_, new)| new.fingerprint == old.fingerprint && (old.no_run || !new.no_run))
    }

    /// The new doctests that this one may have turned into, the likeliest first.
    pub fn doctest_candidates(&self, (path, old): SourceDoctest) -> Vec<SourceDoctest<'a>> {
        let mut candidates = self.doctests.clone();
        candidates.retain(|(_, new)| {
            !self.known.contains(&new.fingerprint) || new.fingerprint == old.fingerprint
        });
        candidates.sort_by_key(|(new_path, new)| (new.item != old.item, *new_path != path));
        candidates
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
    revised: HashMap<Fingerprint, Fingerprint>,
}

impl<'a> Originals<'a> {
    pub fn new(start: &'a Inventory, now: &'a Inventory, revisions: &[Revision]) -> Originals<'a> {
        let mut items: HashMap<_, Vec<_>> = HashMap::new();
        for old in all_items(&start.files) {
            items.entry(old.item.fingerprint).or_default().push(old);
        }
        Originals {
            now,
            items,
            revised: revision::originals(revisions),
        }
    }

    /// The item as it stood in the start commit. Returns `None` for new code, which includes a
    /// copy of an item that is still where it was.
    pub fn original_of(&self, new: &SourceItem) -> Option<SourceItem<'a>> {
        let fingerprint = &new.item.fingerprint;
        let candidates = self
            .items
            .get(self.revised.get(fingerprint).unwrap_or(fingerprint))?;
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
