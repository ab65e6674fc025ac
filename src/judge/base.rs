//! What a run is measured from, and which tests belong to it.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::LazyLock;

use crate::change::Id;
use crate::evidence::{Baseline, Evidence, Owner};
use crate::layout::Role;
use crate::paths::Globs;
use crate::syntax::Inventory;
use crate::task::Task;

pub struct Base {
    pub tree: Id,
    pub inventory: Rc<Inventory>,
    pub baseline: Option<Baseline>,
    /// The file of each test, by its syntax.
    files: HashMap<u64, String>,
}

impl Base {
    pub(super) fn new(tree: Id, inventory: Inventory, baseline: Option<Baseline>) -> Base {
        let files = inventory
            .fingerprints()
            .into_iter()
            .map(|(hash, path)| (hash, path.into()))
            .collect();
        Base {
            tree,
            inventory: Rc::new(inventory),
            baseline,
            files,
        }
    }

    pub fn baseline(&self) -> &Baseline {
        static UNKNOWN: LazyLock<Baseline> = LazyLock::new(Baseline::default);
        self.baseline.as_ref().unwrap_or(&UNKNOWN)
    }

    /// Ties each result to its source, and says whose test it is.
    pub(super) fn label(&self, task: &Task, now: &Inventory, evidence: &mut Evidence) {
        let editable = Globs::new(&task.rules.edit_tests);
        let baseline = self.baseline();
        let departed: HashSet<_> = baseline
            .iter()
            .filter(|(id, _)| !evidence.tests.contains_key(id))
            .map(|(id, _)| id.leaf().to_owned())
            .collect();
        for (id, result) in &mut evidence.tests {
            let location = match (id.target.role, &result.file, result.line) {
                (Role::Doctests, Some(file), Some(line)) => Some(now.locate_doctest(file, line)),
                _ => now.locate(&id.target, &id.name),
            };
            if let Some(location) = location {
                (result.file, result.line, result.syntax) =
                    (Some(location.file), location.line, location.syntax);
            }
            let known_by_id = self.baseline.is_none() || baseline.status(id).is_some();
            let original = match result.syntax.map(|hash| self.files.get(&hash)) {
                Some(Some(_)) if known_by_id => result.file.as_ref(),
                // Doctests are named by position, so a new one before it changes its id.
                Some(Some(file))
                    if id.target.role == Role::Doctests
                        && result.file.as_ref() == Some(file)
                        && is_unique(now, file, result.syntax) =>
                {
                    Some(file)
                }
                // A twin of a test that is still in its place is a copy, which the run may drop again.
                Some(Some(file))
                    if departed.contains(id.leaf())
                        || baseline
                            .broken
                            .iter()
                            .any(|broken| broken.package == id.target.package) =>
                {
                    Some(file)
                }
                Some(None) if known_by_id && id.target.role != Role::Doctests => {
                    result.file.as_ref()
                }
                Some(None) if known_by_id => {
                    result.file.as_ref().filter(|file| editable.matches(file))
                }
                None if known_by_id
                    || departed.contains(id.leaf())
                    || baseline.broken.contains(&id.target) =>
                {
                    Some(result.file.as_ref().unwrap_or(&id.name))
                }
                _ => None,
            };
            result.owner = original.map_or(Owner::Run, |file| {
                if editable.matches(file) {
                    Owner::Editable
                } else {
                    Owner::Start
                }
            });
        }
        let in_source = now
            .layout
            .targets()
            .filter(|(package, _)| evidence.broken().any(|id| id.package == package.name));
        let tests = in_source.flat_map(|(package, target)| now.tests_of(package, target));
        let unbuilt = tests.filter(|id| {
            evidence.broken().any(|broken| *broken == id.target) && !task.selection.skips(&id.name)
        });
        evidence.unbuilt = unbuilt.collect();
    }

    /// Takes in the tests that a person has added, changed or fixed since the start.
    pub fn amend(&mut self, evidence: &Evidence) {
        let (old, mut new) = (
            self.baseline().clone(),
            Baseline {
                tests: Default::default(),
                ..Baseline::of(evidence)
            },
        );
        for (id, result) in &evidence.tests {
            let is_theirs = result.owner != Owner::Run
                || result
                    .syntax
                    .is_some_and(|hash| self.files.contains_key(&hash));
            if is_theirs {
                // What failed at the start still has to show that it passes reliably.
                new.set(
                    id,
                    old.status(id)
                        .filter(|status| status.is_failure())
                        .unwrap_or(result.status),
                );
            }
        }
        new.rewritten.extend(old.rewritten);
        self.baseline = Some(new);
    }
}

fn is_unique(inventory: &Inventory, file: &str, syntax: Option<u64>) -> bool {
    let doctests = inventory
        .files
        .get(file)
        .into_iter()
        .flat_map(|file| file.doctests());
    doctests
        .filter(|doctest| Some(doctest.fingerprint) == syntax)
        .count()
        == 1
}
