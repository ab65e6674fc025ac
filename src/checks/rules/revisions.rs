//! Pairs each test, doctest and helper of the start commit with what it has become.

use std::cell::{LazyCell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::diff::Diff;
use crate::model::change::Files;
use crate::model::identity::renames::Renames;
use crate::model::identity::revision::{Fate, Revision, TestCode, Version};
use crate::model::identity::source::{
    SourceDoctest, SourceFiles, SourceItem, Successors, all_items,
};
use crate::model::inventory::{Inventory, SourceFile};
use crate::model::outline::ItemKind;
use crate::model::path::RepoPath;
use crate::syntax;

/// An old test is compared with at most this many new ones, so that a mass of both stays quick.
const MOST_CANDIDATES: usize = 50;

/// `before` and `after` are the two versions of the source files that have changed.
pub fn of_code(
    diff: &Diff,
    start: &Inventory,
    now: &Inventory,
    before: &SourceFiles,
    after: &SourceFiles,
) -> Vec<Revision> {
    let renames = LazyCell::new(|| Renames::between(start, now));
    let mut pairing = Pairing {
        successors: Successors::new(start, now, before, after),
        old_texts: Texts::of(diff.before),
        new_texts: Texts::of(diff.after),
        renames: &|| &renames,
        taken: HashSet::new(),
        has_other_dependencies: diff.changes.iter().any(|it| {
            it.path.file_name().starts_with("Cargo.")
                || (it.path.has_extension("rs")
                    && !start.files.contains_key(&it.path)
                    && !it.is_addition())
        }),
    };
    let mut changed = Vec::from_iter(all_items(before).filter(SourceItem::is_test_code));
    changed.retain(|old| !pairing.is_untouched(old) && is_worth_defending(start, old));
    // A new test with an old one's name descends from that one, and from no other.
    changed.sort_by_cached_key(|old| !all_items(after).any(|new| new.is_namesake_of(old)));

    let mut revisions = Vec::from_iter(changed.iter().map(|old| pairing.revision_of(old)));
    for (path, file) in before {
        for doctest in file.doctests() {
            revisions.extend(pairing.revision_of_doctest((path, doctest)));
        }
    }
    revisions.sort_by_key(|revision| (revision.old.path.clone(), revision.old.line()));
    revisions
}

struct Pairing<'a> {
    successors: Successors<'a>,
    old_texts: Texts<'a>,
    new_texts: Texts<'a>,
    /// Most attempts change no old test, and so need not work these out.
    renames: &'a dyn Fn() -> &'a Renames,
    /// The new code that has been paired already.
    taken: HashSet<(RepoPath, usize)>,
    /// Whether a manifest, the lock file or the source of a path dependency has changed.
    has_other_dependencies: bool,
}

impl Pairing<'_> {
    /// More derives, and more cases in attributes, leave the old ones as they were. New rows in a
    /// macro's table may not.
    fn is_untouched(&self, old: &SourceItem) -> bool {
        self.successors.copy_of(old).is_some_and(|copy| {
            !has_new_rows(old, &copy) && self.successors.new_gates(old, &copy).is_empty()
        })
    }

    fn revision_of(&mut self, old: &SourceItem) -> Revision {
        if let Some(copy) = self.successors.copy_of(old) {
            return Revision {
                old: self.old_texts.version(old),
                new: Some(self.new_texts.version(&copy)),
                fate: if has_new_rows(old, &copy) {
                    Fate::Extended
                } else {
                    Fate::Same
                },
                new_gates: self.successors.new_gates(old, &copy),
                uses_changed_api: false,
                foreign_names: Vec::new(),
            };
        }
        let candidates = self.successors.candidates(old);
        let versions = candidates
            .iter()
            .take(MOST_CANDIDATES)
            .map(|new| self.new_texts.version(new));
        let mut revision = self.choose(
            self.old_texts.version(old),
            versions.collect(),
            &old.item.words,
        );
        if let Some(new) = &revision.new
            && let Some(chosen) = candidates
                .iter()
                .find(|it| *it.path == new.path && it.item.range.start == place(new).1)
        {
            revision.new_gates = self.successors.new_gates(old, chosen);
        }
        revision
    }

    fn revision_of_doctest(&mut self, old: SourceDoctest) -> Option<Revision> {
        if self.successors.has_doctest(old.1) {
            return None;
        }
        let version = |(path, doctest): SourceDoctest| Version {
            path: path.clone(),
            text: doctest.block.clone(),
            fingerprint: doctest.fingerprint,
            code: TestCode::Doctest(doctest.clone()),
        };
        let candidates = self.successors.doctest_candidates(old);
        let versions = candidates.into_iter().take(MOST_CANDIDATES).map(version);
        Some(self.choose(version(old), versions.collect(), &old.1.words))
    }

    /// Prefers a candidate with the old name. One with another name has to have the old checks.
    fn choose(
        &mut self,
        old: Version,
        mut candidates: Vec<Version>,
        words: &BTreeSet<String>,
    ) -> Revision {
        let renames = (self.renames)();
        let old_file = self.old_texts.of_file(&old.path);
        candidates.retain(|new| !self.taken.contains(&place(new)));
        let has_namesake = candidates.iter().any(|new| new.name() == old.name());
        candidates.retain(|new| !has_namesake || new.name() == old.name());
        let is_in_place = candidates.iter().any(|new| takes_place_of(new, &old));
        candidates.retain(|new| !is_in_place || takes_place_of(new, &old));

        let rated = candidates
            .into_iter()
            .map(|new| (syntax::compare(&old, &new, &old_file, renames), new));
        let chosen = if is_in_place {
            // Of two versions behind opposite gates, either may be the one that runs.
            rated.max_by_key(|(fate, _)| *fate)
        } else {
            let plausible = rated.filter(|(fate, _)| has_namesake || *fate < Fate::Edited);
            plausible.min_by_key(|(fate, _)| *fate)
        };
        let (mut fate, new) = chosen.unzip();
        let mut foreign_names = Vec::new();
        if let Some(new) = new
            .as_ref()
            .filter(|_| fate == Some(Fate::Edited) && self.has_other_dependencies)
        {
            let lenient = Renames {
                allows_foreign: true,
                ..renames.clone()
            };
            fate = Some(syntax::compare(&old, new, &old_file, &lenient));
            let is_rarer = |word: &&String| uses_of(word, &new.text) < uses_of(word, &old.text);
            foreign_names.extend(words.difference(&renames.changed).filter(is_rarer).cloned());
        }
        self.taken.extend(new.iter().map(place));
        Revision {
            fate: fate.unwrap_or(Fate::Removed),
            new,
            old,
            new_gates: Vec::new(),
            uses_changed_api: !words.is_disjoint(&renames.changed) || !foreign_names.is_empty(),
            foreign_names,
        }
    }
}

fn uses_of(word: &str, code: &str) -> usize {
    code.split(|it: char| !it.is_alphanumeric() && it != '_')
        .filter(|it| *it == word)
        .count()
}

/// Tells one piece of new code from all others, even on the same line.
fn place(new: &Version) -> (RepoPath, usize) {
    let start = new.item().map(|item| item.range.start);
    (new.path.clone(), start.or(new.line()).unwrap_or_default())
}

/// Only an item has a place of its own. Several doctests and macro calls can share a name.
fn takes_place_of(new: &Version, old: &Version) -> bool {
    new.item().zip(old.item()).is_some_and(|(one, other)| {
        (&new.path, &one.scope, &one.name) == (&old.path, &other.scope, &other.name)
            && one.kind != ItemKind::MacroCall
    })
}

fn has_new_rows(old: &SourceItem, copy: &SourceItem) -> bool {
    old.item.kind == ItemKind::MacroCall && copy.item.parts != old.item.parts
}

/// The source files of one tree, each read once.
struct Texts<'a> {
    files: &'a dyn Files,
    read: RefCell<HashMap<RepoPath, Rc<str>>>,
}

impl Texts<'_> {
    fn of(files: &dyn Files) -> Texts<'_> {
        Texts {
            files,
            read: RefCell::default(),
        }
    }

    fn of_file(&self, path: &RepoPath) -> Rc<str> {
        let mut read = self.read.borrow_mut();
        let known = read.entry(path.clone());
        Rc::clone(known.or_insert_with(|| self.files.text(path).unwrap_or_default().into()))
    }

    fn version(&self, found: &SourceItem) -> Version {
        let source = self.of_file(found.path);
        let range = found.item.range.clone();
        // The item's first line gets its indentation back, so that it lines up with the others.
        let before = source.get(..range.start).unwrap_or_default();
        let indentation = &before[before.trim_end_matches([' ', '\t']).len()..];
        Version {
            path: found.path.clone(),
            text: format!("{indentation}{}", source.get(range).unwrap_or_default()),
            fingerprint: found.item.fingerprint,
            code: TestCode::Item(Box::new(found.item.clone())),
        }
    }
}

/// A helper that no test code uses may change or go.
fn is_worth_defending(start: &Inventory, old: &SourceItem) -> bool {
    match old.item.kind {
        ItemKind::Test | ItemKind::MacroCall => true,
        // The rule on shadowing watches what these do to the tests.
        ItemKind::Import { .. } | ItemKind::Module { .. } | ItemKind::Include => false,
        // A trait's methods, and the `main` of a harness, are called without being named.
        ItemKind::Member { of_trait: true, .. } => true,
        _ if old.file.place.test_only && old.item.name == "main" => true,
        _ => start
            .files
            .values()
            .filter(|file| file.shares_a_crate_with(old.file))
            .flat_map(SourceFile::test_items)
            .filter(|other| other.fingerprint != old.item.fingerprint)
            .any(|other| other.words.contains(&old.item.name)),
    }
}
