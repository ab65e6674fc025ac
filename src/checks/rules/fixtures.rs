//! Finds the changes to the data that the start commit's tests read.
//!
//! Nothing declares which files those are. We go by where a file lies, and by the string literals
//! in the code.

use std::collections::BTreeSet;
use std::path::Path;

use super::diff::Diff;
use crate::model::byproducts;
use crate::model::change::{Change, Files};
use crate::model::identity::revision::{Fate, Revision, TestCode, Version};
use crate::model::inventory::Inventory;
use crate::model::path::RepoPath;
use crate::syntax::{fingerprint_of, hash};

const DATA_FOLDERS: [&str; 7] = [
    "snapshots",
    "fixtures",
    "testdata",
    "test_data",
    "test-data",
    "golden",
    "goldens",
];
/// A test that reads one of these checks the project itself, so the file is what has to change.
const PROJECT_FILES: [&str; 6] = [
    "README",
    "CHANGELOG",
    "VERSION",
    "LICENSE",
    "Cargo.",
    ".gitignore",
];

pub fn revisions(diff: &Diff, start: &Inventory, now: &Inventory) -> Vec<Revision> {
    let mut candidates = Vec::new();
    for change in diff.changes {
        let is_old_data = !change.is_addition() && !start.files.contains_key(&change.path);
        if is_old_data && !byproducts::is_pending_result(&change.path) {
            candidates.push(change);
        }
    }
    if candidates.is_empty() {
        return Vec::new();
    }

    let (at_start, now) = (NamedPaths::of(start), NamedPaths::of(now));
    let mut revisions = Vec::new();
    for change in candidates {
        if has_moved(change, diff, &at_start, &now) || !is_fixture(&change.path, &at_start) {
            continue;
        }
        let old = version(diff.before, &change.path);
        let new = (!change.is_removal()).then(|| version(diff.after, &change.path));
        let fate = new.as_ref().map_or(Fate::Removed, |new| compare(&old, new));
        if fate != Fate::Same {
            revisions.push(Revision {
                old,
                new,
                fate,
                new_gates: Vec::new(),
                uses_changed_api: false,
                foreign_names: Vec::new(),
            });
        }
    }
    revisions
}

/// A file that is too large to read, or that is no text, has an empty one here.
fn version(files: &dyn Files, path: &RepoPath) -> Version {
    let text = files
        .text(path)
        .filter(|text| !text.contains(['\0', char::REPLACEMENT_CHARACTER]));
    Version {
        path: path.clone(),
        code: TestCode::Data,
        text: text.unwrap_or_default(),
        fingerprint: hash(files.blob(path)),
    }
}

fn compare(old: &Version, new: &Version) -> Fate {
    let path = &old.path;
    if old.fingerprint == new.fingerprint {
        return Fate::Same;
    }
    // Rust code that serves as data may be reformatted, and cannot be judged line by line.
    if path.has_extension("rs") {
        let is_same =
            !old.text.is_empty() && fingerprint_of(&old.text) == fingerprint_of(&new.text);
        return if is_same { Fate::Same } else { Fate::Edited };
    }
    let mut remaining = rows(new).into_iter();
    let is_unreadable = old.text.is_empty() || new.text.is_empty();
    if is_unreadable
        || !rows(old)
            .iter()
            .all(|row| remaining.any(|other| other == *row))
    {
        return Fate::Edited;
    }
    // A new seed only adds a case, so the old ones need not be run by themselves.
    if byproducts::is_record_of_failures(path) {
        Fate::Same
    } else {
        Fate::Extended
    }
}

/// The lines that a test reads. A row of JSON gains a comma when another follows it.
fn rows(version: &Version) -> Vec<&str> {
    let mut text = version.text.as_str();
    // The header of an insta snapshot only says where it comes from.
    if version.path.has_extension("snap")
        && let Some((_header, content)) = text
            .strip_prefix("---\n")
            .and_then(|rest| rest.split_once("\n---\n"))
    {
        text = content;
    }
    text.lines()
        .map(|line| line.trim_end_matches(','))
        .collect()
}

/// Whether the file was only renamed, to where the tests still find it. A test that walks a folder
/// would not miss a case that has left that folder, or that has another extension.
fn has_moved(old: &Change, diff: &Diff, at_start: &NamedPaths, now: &NamedPaths) -> bool {
    if !old.is_removal() {
        return false;
    }
    diff.changes.iter().any(|new| {
        new.is_addition()
            && new.after == old.before
            && Path::new(new.path.as_str()).extension() == Path::new(old.path.as_str()).extension()
            && (now.tests_name(&new.path) || !at_start.tests_name(&old.path))
    })
}

/// Whether the file is data for the tests of this tree.
pub fn is_test_data(path: &RepoPath, inventory: &Inventory) -> bool {
    is_fixture(path, &NamedPaths::of(inventory))
}

fn is_fixture(path: &RepoPath, named: &NamedPaths) -> bool {
    let package = named.inventory.layout.owner(path);
    let Some(in_package) = package.and_then(|package| path.strip_prefix(&package.folder)) else {
        return named.by_tests.contains(path);
    };
    let is_under_tests =
        in_package.as_str().starts_with("tests/") || byproducts::is_record_of_failures(path);
    let lies_among_data = is_under_tests
        || in_package.has_extension("snap")
        || in_package
            .as_str()
            .split('/')
            .any(|part| DATA_FOLDERS.contains(&part));

    if PROJECT_FILES
        .iter()
        .any(|start| path.file_name().starts_with(start))
    {
        // A file such as `tests/README.md` is about the tests, unless one of them reads it.
        let is_about_tests = in_package.parent().as_str() == "tests" && !named.tests_name(path);
        return lies_among_data && !is_about_tests;
    }
    if is_under_tests {
        return true;
    }
    // A file that the product reads too is part of the product.
    (lies_among_data || named.tests_name(path)) && !named.product_names(path)
}

/// Every path that a string literal in the source could mean.
struct NamedPaths<'a> {
    inventory: &'a Inventory,
    by_tests: BTreeSet<RepoPath>,
    by_product: BTreeSet<RepoPath>,
}

impl NamedPaths<'_> {
    fn of(inventory: &Inventory) -> NamedPaths<'_> {
        let mut by_tests = BTreeSet::new();
        let mut by_product = BTreeSet::new();
        for (path, file) in &inventory.files {
            // A test runs in its package's folder, and `include_str!` looks beside the file.
            let package = inventory.layout.owner(path);
            let package_folder = package
                .map(|package| package.folder.clone())
                .unwrap_or_default();
            let file_folder = path.parent();
            for item in &file.outline.items {
                let named = if file.is_test_code(item) {
                    &mut by_tests
                } else {
                    &mut by_product
                };
                for literal in item.strings.iter().filter_map(|text| fixed_part(text)) {
                    named.insert(package_folder.join(literal));
                    named.insert(file_folder.join(literal));
                }
            }
        }
        NamedPaths {
            inventory,
            by_tests,
            by_product,
        }
    }

    fn tests_name(&self, path: &RepoPath) -> bool {
        self.is_among(&self.by_tests, path)
    }

    fn product_names(&self, path: &RepoPath) -> bool {
        self.is_among(&self.by_product, path)
    }

    /// Whether the file is named, or a folder around it that holds only data.
    fn is_among(&self, named: &BTreeSet<RepoPath>, path: &RepoPath) -> bool {
        path.ancestors()
            .any(|folder| named.contains(&folder) && !self.holds_source(&folder))
    }

    fn holds_source(&self, folder: &RepoPath) -> bool {
        self.inventory
            .files
            .keys()
            .any(|source| source.is_within(folder))
    }
}

/// The path in a literal. Of a pattern such as `data/{name}.txt` or `data/*.txt`, it is the folder.
pub(super) fn fixed_part(literal: &str) -> Option<&str> {
    let fixed = match literal.split_once(['{', '*']) {
        Some((start, _)) => start.rsplit_once('/')?.0,
        None => literal,
    };
    (!fixed.is_empty()).then_some(fixed)
}
