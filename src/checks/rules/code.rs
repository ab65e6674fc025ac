//! How an attempt's Rust source differs from that of the start commit.

use std::collections::BTreeSet;

use super::diff::Diff;
use super::product::{ProductChange, items_only_in};
use super::{fixtures, revisions};
use crate::model::change::Files;
use crate::model::identity::revision::Revision;
use crate::model::identity::source::SourceFiles;
use crate::model::inventory::{Inventory, Place, SourceFile};
use crate::model::path::RepoPath;
use crate::syntax::Outlines;

pub struct Code<'a> {
    pub start: &'a Inventory,
    pub now: &'a Inventory,
    /// Only the source files whose content or whose place in the module tree has changed, as they
    /// were at the start.
    pub before: SourceFiles,
    /// The same files, as they are now.
    pub after: SourceFiles,
    /// The changes to the tests, doctests, helpers and data files that the start commit had.
    pub revisions: Vec<Revision>,
    pub product: ProductChange,
}

impl<'a> Code<'a> {
    pub fn new(
        diff: &Diff,
        start: &'a Inventory,
        now: &'a Inventory,
        outlines: &mut Outlines,
    ) -> Code<'a> {
        let mut changed: BTreeSet<&RepoPath> =
            diff.changes.iter().map(|change| &change.path).collect();
        for path in start.files.keys().chain(now.files.keys()) {
            if place(start, path) != place(now, path) {
                changed.insert(path);
            }
        }
        let before = source_files(&changed, start, diff.before, outlines);
        let after = source_files(&changed, now, diff.after, outlines);
        let mut revisions = revisions::of_code(diff, start, now, &before, &after);
        let mut of_data = fixtures::revisions(diff, start, now);
        // Of a removed file, the tests that it held are named already.
        of_data.retain(|data| {
            data.new.is_some() || revisions.iter().all(|code| code.old.path != data.old.path)
        });
        revisions.extend(of_data);
        let product = ProductChange {
            old: items_only_in(&before, &after, start, diff.before),
            new: items_only_in(&after, &before, now, diff.after),
        };
        Code {
            product,
            start,
            now,
            before,
            after,
            revisions,
        }
    }
}

fn place<'a>(inventory: &'a Inventory, path: &RepoPath) -> Option<&'a Place> {
    Some(&inventory.files.get(path)?.place)
}

fn source_files(
    paths: &BTreeSet<&RepoPath>,
    inventory: &Inventory,
    files: &dyn Files,
    outlines: &mut Outlines,
) -> SourceFiles {
    let mut found = SourceFiles::new();
    for &path in paths {
        if let Some(known) = inventory.files.get(path) {
            found.insert(path.clone(), known.clone());
        } else if path.has_extension("rs")
            && let Some(outline) = outlines.get(files, path)
        {
            // A target may reach this file in a way that we cannot follow, so the rules apply.
            let place = Place {
                runs_tests: true,
                ..Place::default()
            };
            found.insert(path.clone(), SourceFile { outline, place });
        }
    }
    found
}
