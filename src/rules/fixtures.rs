//! The data that the start commit's tests read stays as it is.

use std::collections::BTreeSet;

use super::{Check, Code, Diff, Rule, no_words};
use crate::change::Change;
use crate::paths::{self, Globs};
use crate::reason::{Kind, Reason};
use crate::syntax::{Inventory, fingerprint_of};
use crate::task::Task;

pub const RULE: Rule = Rule {
    words: no_words,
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
    let editable = Globs::new(&task.rules.edit_tests);
    let is_data = |change: &&Change| {
        change.before.is_some()
            && !code.start.files.contains_key(&change.path)
            && !editable.matches(&change.path)
    };
    let edited: Vec<_> = diff
        .changes
        .iter()
        .filter(is_data)
        .filter(|change| !is_harmless(diff, change))
        .collect();
    if edited.is_empty() {
        return Vec::new();
    }
    let (by_tests, by_product) = (
        named_paths(code.start, true),
        named_paths(code.start, false),
    );
    let by_tests_now = named_paths(code.now, true);
    // A test that walks a folder would not miss a case that left it.
    let has_moved = |old: &Change| {
        let is_read = |path: &str| {
            is_named(code.now, &by_tests_now, path) || !is_named(code.start, &by_tests, &old.path)
        };
        let mut twins = diff
            .changes
            .iter()
            .filter(|new| new.before.is_none() && new.after == old.before);
        let extension = |path: &str| {
            std::path::Path::new(path)
                .extension()
                .map(ToOwned::to_owned)
        };
        old.after.is_none()
            && twins.any(|new| extension(&new.path) == extension(&old.path) && is_read(&new.path))
    };
    let fixtures = edited
        .into_iter()
        .filter(|change| !has_moved(change))
        .map(|change| (&change.path, change.verb()))
        .filter(|(path, _)| {
            let Some(package) = code.start.layout.owner(path) else {
                return by_tests.contains(*path);
            };
            let inner = path[package.folder.len()..].trim_start_matches('/');
            let is_project_file = PROJECT_FILES
                .iter()
                .any(|start| paths::file_name(path).starts_with(start));
            let is_named = |names| is_named(code.start, names, path);
            let by_place = inner.starts_with("tests/")
                || inner.ends_with(".snap")
                || inner
                    .split('/')
                    .any(|folder| DATA_FOLDERS.contains(&folder));
            match is_project_file {
                true => by_place && (is_named(&by_tests) || paths::parent(inner) != "tests"),
                false => {
                    inner.starts_with("tests/")
                        || (by_place || is_named(&by_tests)) && !is_named(&by_product)
                }
            }
        });
    let reason = |(path, verb): (&String, &str)| {
        let message = format!(
            "`{path}` is data for existing tests and was {verb}; keep it as it was and change the code instead"
        );
        Reason::new(Kind::TestEdited, message)
            .at(path)
            .permit(task.edit_tests_line([path.as_str()]))
    };
    fixtures.map(reason).collect()
}

fn is_harmless(diff: &Diff, change: &Change) -> bool {
    let syntax = |files: &dyn crate::change::Files| {
        files.text(&change.path).map(|text| fingerprint_of(&text))
    };
    match &change.after {
        None => false,
        // proptest appends to these by itself.
        Some(_) if change.path.contains("proptest-regressions") => true,
        Some(_) => change.path.ends_with(".rs") && syntax(diff.before) == syntax(diff.after),
    }
}

/// Whether `names` has the file, or a folder of data around it.
fn is_named(inventory: &Inventory, names: &BTreeSet<String>, path: &str) -> bool {
    let holds_sources = |folder: &str| {
        inventory
            .files
            .keys()
            .any(|source| paths::is_within(source, folder))
    };
    paths::ancestors(path).any(|part| names.contains(part) && !holds_sources(part))
}

/// Every path that a string literal could mean, in test code or in the rest.
fn named_paths(inventory: &Inventory, in_tests: bool) -> BTreeSet<String> {
    let mut named = BTreeSet::new();
    for (path, file) in &inventory.files {
        let package = inventory
            .layout
            .owner(path)
            .map_or("", |package| &package.folder);
        let items = file
            .outline
            .items
            .iter()
            .filter(|item| file.is_test_code(item) == in_tests);
        for literal in items.flat_map(|item| &item.strings) {
            // `"data/{name}.txt"` and `"data/*.txt"` name the folder.
            let fixed = literal
                .find(['{', '*'])
                .map_or(&**literal, |at| paths::parent(&literal[..at]));
            named.extend(
                [package, paths::parent(path)]
                    .iter()
                    .filter(|_| !fixed.is_empty())
                    .map(|folder| paths::join(folder, fixed)),
            );
        }
    }
    named
}
