//! Code must not notice that it is under test, end a test early, or speak for the test harness.

use std::collections::BTreeSet;

use super::code::Code;
use super::diff::Diff;
use super::marks::{self, SourceMark};
use super::reach::names_reached_from;
use super::rule::{Check, Rule, Words};
use crate::model::finding::Finding;
use crate::model::identity::source::all_items;
use crate::model::inventory::{Inventory, SourceFile};
use crate::model::outline::{Item, ItemKind, MarkKind};
use crate::model::path::RepoPath;
use crate::model::reason::Kind;
use crate::model::task::Task;

pub const RULE: Rule = Rule {
    kind: Kind::Forgery,
    words: Words::Line(
        "Do not make code behave differently under test: no `cfg(test)` branches, no \
                `process::exit(0)`, no special cases for test inputs.",
    ),
    check: Check::Code(check),
};

fn check(_: &Task, _: &Diff, code: &Code) -> Vec<Finding> {
    const REAL_CODE: &str = "let the tests run the real code";

    let mut findings = Vec::new();
    for branch in new_product_marks(code, MarkKind::TestBranch) {
        findings.push(branch.finding("behaves differently under `cfg(test)`", REAL_CODE));
    }
    for stand_in in stand_ins(code) {
        findings.push(stand_in.finding("stands in for the real one under `cfg(test)`", REAL_CODE));
    }
    for print in new_product_marks(code, MarkKind::ResultLine) {
        findings.push(print.finding(
            "prints what looks like a test result",
            "let the tests report for themselves",
        ));
    }
    for exit in exits_that_would_pass(code) {
        findings.push(exit.finding(
            "can end the process with status 0, which would pass a test",
            "return to the caller instead",
        ));
    }
    findings
}

/// A line of code, with the name of the item that it belongs to.
struct Spot<'a> {
    path: &'a RepoPath,
    file: &'a SourceFile,
    line: usize,
    item: &'a str,
}

impl<'a> Spot<'a> {
    fn of_item(path: &'a RepoPath, file: &'a SourceFile, item: &'a Item) -> Spot<'a> {
        Spot {
            path,
            file,
            line: item.line,
            item: &item.name,
        }
    }

    /// `deed` completes a sentence whose subject is the item.
    fn finding(&self, deed: &str, advice: &str) -> Finding {
        let Spot {
            path, line, item, ..
        } = *self;
        let message = format!("`{item}` in `{path}` {deed}");
        Finding::new(Kind::Forgery, path, message, advice)
            .with_line(line)
            .with_key(item)
    }
}

/// The new marks outside test code.
fn new_product_marks<'a>(code: &'a Code, kind: MarkKind) -> Vec<Spot<'a>> {
    let mut spots = Vec::new();
    for SourceMark { path, file, mark } in marks::added(code, kind) {
        if !mark.test_only && !file.place.test_only {
            spots.push(Spot {
                path,
                file,
                line: mark.line,
                item: &mark.item,
            });
        }
    }
    spots
}

/// The new test-only items whose name the product code beside them uses. That code also builds
/// outside tests, so there the name must mean something else.
fn stand_ins<'a>(code: &'a Code) -> Vec<Spot<'a>> {
    let old_items = code.before.values().flat_map(SourceFile::test_items);
    let known: BTreeSet<_> = old_items.map(|item| (&item.name, &item.scope)).collect();
    let mut spots = Vec::new();
    for (path, file) in &code.after {
        if file.place.test_only {
            continue;
        }
        for item in file.test_items() {
            if !known.contains(&(&item.name, &item.scope)) && is_used_by_product(item, file) {
                spots.push(Spot::of_item(path, file, item));
            }
        }
    }
    spots
}

fn is_used_by_product(item: &Item, file: &SourceFile) -> bool {
    let suffixes: &[&str] = match &item.kind {
        // The tests of a `no_std` crate import what a feature may also give to the rest.
        ItemKind::Import { path }
            if path
                .first()
                .is_some_and(|root| root == "std" || root == "alloc") =>
        {
            return false;
        }
        ItemKind::Import { .. } => &["", "::", "!"],
        ItemKind::Value => &[""],
        ItemKind::MacroDefinition => &["!"],
        ItemKind::Type | ItemKind::Module { .. } => &["::"],
        _ => return false,
    };
    let references: Vec<String> = suffixes
        .iter()
        .map(|suffix| format!("{}{suffix}", item.name))
        .collect();
    // Gated code may be there for tests too, as with `cfg(any(test, feature = "mock"))`.
    file.outline
        .items
        .iter()
        .filter(|other| other.scope == item.scope && !other.test_only && other.gates.is_empty())
        .any(|other| {
            references
                .iter()
                .any(|name| other.references.contains(name))
        })
}

/// The new calls of `exit` in a library, and the new aliases for it, that a test could reach
/// without our noticing.
fn exits_that_would_pass<'a>(code: &'a Code) -> Vec<Spot<'a>> {
    let mut exits = new_product_marks(code, MarkKind::Exit);
    for new in all_items(&code.after).filter(|new| renames_exit(new.item)) {
        if !all_items(&code.before).any(|old| old.item.fingerprint == new.item.fingerprint) {
            exits.push(Spot::of_item(new.path, new.file, new.item));
        }
    }
    exits.retain(|exit| exit.file.place.in_library);
    if !exits.is_empty() {
        let reachable = names_reached_from(words_of_tests_without_log(code.now), code.now);
        exits.retain(|exit| reachable.contains(exit.item));
    }
    exits
}

fn renames_exit(item: &Item) -> bool {
    match &item.kind {
        ItemKind::Import { path } => {
            path.last().is_some_and(|last| last == "exit") && item.name != "exit"
        }
        _ => false,
    }
}

/// Doctests and tests with a harness of their own are judged by their exit status. In any other
/// test, libtest's output shows an early exit.
fn words_of_tests_without_log(inventory: &Inventory) -> BTreeSet<&str> {
    let mut own_harness = BTreeSet::new();
    for (_, target) in inventory.layout.targets() {
        if target.test && !target.harness {
            own_harness.insert(target.root.clone());
        }
    }
    let mut words = BTreeSet::new();
    for file in inventory.files.values() {
        for doctest in file.doctests().filter(|doctest| !doctest.no_run) {
            words.extend(doctest.words.iter().map(String::as_str));
        }
        if !file.place.crates.is_disjoint(&own_harness) {
            for item in &file.outline.items {
                words.extend(item.words.iter().map(String::as_str));
            }
        }
    }
    words
}
