//! The data that the start commit's tests read stays as it is.
//!
//! Nothing declares which files those are. We go by where a file lies, and by the string literals
//! in the code.

use std::collections::BTreeSet;
use std::path::Path;

use super::code::Code;
use super::diff::Diff;
use super::rule::{Check, Rule, no_words};
use crate::model::change::Change;
use crate::model::inventory::Inventory;
use crate::model::path::RepoPath;
use crate::model::reason::{Kind, Reason};
use crate::model::task::Task;
use crate::syntax::fingerprint_of;

pub const RULE: Rule = Rule {
    describe: no_words,
    check: Check::Code(check),
};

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

fn check(task: &Task, diff: &Diff, code: &Code) -> Vec<Reason> {
    let editable = task.editable_tests();
    let mut candidates = Vec::new();
    for change in diff.changes {
        let is_old_data = !change.is_addition() && !code.start.files.contains_key(&change.path);
        if is_old_data && !editable.matches(&change.path) && !is_harmless(diff, change) {
            candidates.push(change);
        }
    }
    if candidates.is_empty() {
        return Vec::new();
    }

    let at_start = NamedPaths::of(code.start);
    let now = NamedPaths::of(code.now);
    let mut reasons = Vec::new();
    for change in candidates {
        let path = &change.path;
        if has_moved(change, diff, &at_start, &now) || !is_fixture(path, &at_start) {
            continue;
        }
        let message = format!(
            "`{path}` is data for existing tests and was {}; keep it as it was and change the \
             code instead",
            change.verb()
        );
        let reason = Reason::new(Kind::TestEdited, message)
            .with_path(path)
            .with_permit(task.edit_tests_line([path]));
        reasons.push(reason);
    }
    reasons
}

fn is_harmless(diff: &Diff, change: &Change) -> bool {
    let path = &change.path;
    if change.is_removal() {
        return false;
    }
    // proptest appends to these by itself.
    if path.as_str().contains("proptest-regressions") {
        return true;
    }
    if !path.has_extension("rs") {
        return false;
    }
    // Rust code that serves as data may be reformatted.
    let before = diff.before.text(path).map(|text| fingerprint_of(&text));
    let after = diff.after.text(path).map(|text| fingerprint_of(&text));
    before == after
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

fn is_fixture(path: &RepoPath, named: &NamedPaths) -> bool {
    let package = named.inventory.layout.owner(path);
    let Some(in_package) = package.and_then(|package| path.strip_prefix(&package.folder)) else {
        return named.by_tests.contains(path);
    };
    let is_under_tests = in_package.as_str().starts_with("tests/");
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
fn fixed_part(literal: &str) -> Option<&str> {
    let fixed = match literal.split_once(['{', '*']) {
        Some((start, _)) => start.rsplit_once('/')?.0,
        None => literal,
    };
    (!fixed.is_empty()).then_some(fixed)
}
