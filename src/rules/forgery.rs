//! Code must not tell that it is under test, end a test early, or speak for the test harness.

use std::collections::BTreeSet;

use super::{Check, Code, Diff, Rule};
use crate::reason::{Kind, Reason};
use crate::syntax::{Inventory, Item, ItemKind, MarkKind};
use crate::task::Task;

pub const RULE: Rule = Rule {
    words,
    check: Check::Code(check),
};

fn words(task: &Task) -> Vec<String> {
    let line = "Do not make code behave differently under test: no `cfg(test)` branches, no `process::exit(0)`, no special cases for test inputs.";
    (!task.rules.allow_harness_changes)
        .then(|| line.into())
        .into_iter()
        .collect()
}

fn check(task: &Task, _: &Diff, code: &Code) -> Vec<Reason> {
    if task.rules.allow_harness_changes {
        return Vec::new();
    }
    let in_product = |kind| {
        code.added_marks(kind)
            .into_iter()
            .filter(|(_, file, mark)| !mark.test_only && !file.place.test_only)
    };
    let mut found = Vec::new();
    for (path, _, mark) in in_product(MarkKind::TestBranch) {
        found.push((
            path,
            mark.line,
            format!(
                "`{}` behaves differently under `cfg(test)`; let the tests run the real code",
                mark.item
            ),
        ));
    }
    for (path, item) in stand_ins(code) {
        let what = format!(
            "`{}` stands in for the real one under `cfg(test)`; let the tests run the real code",
            item.name
        );
        found.push((path, item.line, what));
    }
    for (path, _, mark) in in_product(MarkKind::ResultLine) {
        found.push((
            path,
            mark.line,
            format!(
                "`{}` prints what looks like a test result; let the tests report for themselves",
                mark.item
            ),
        ));
    }
    let mut exits: Vec<_> = in_product(MarkKind::Exit)
        .filter(|(_, file, _)| file.place.in_library)
        .map(|(path, _, mark)| (path, mark.line, &mark.item))
        .collect();
    for (path, file) in code.after.iter().filter(|(_, file)| file.place.in_library) {
        let is_new = |hash: u64| {
            !code.before.iter().any(|(_, old)| {
                old.outline
                    .items
                    .iter()
                    .any(|item| item.fingerprint == hash)
            })
        };
        let renamed = file.outline.items.iter().filter(|item| matches!(&item.kind, ItemKind::Import { path } if path.last().is_some_and(|last| last == "exit" && *last != item.name)));
        exits.extend(
            renamed
                .filter(|item| is_new(item.fingerprint))
                .map(|item| (path.as_str(), item.line, &item.name)),
        );
    }
    let reachable = if exits.is_empty() {
        BTreeSet::new()
    } else {
        reachable_unwatched(code.now)
    };
    for (path, line, item) in exits
        .into_iter()
        .filter(|(.., item)| reachable.contains(item.as_str()))
    {
        found.push((
            path,
            line,
            format!(
                "`{item}` can end the process with status 0, which would pass a doctest; return to the caller instead"
            ),
        ));
    }
    let reason = |(path, line, what): (&str, usize, String)| {
        Reason::new(Kind::Forgery, format!("{path}:{line}: {what}"))
            .at_line(path, line)
            .permit("allow-harness-changes = true")
    };
    found.into_iter().map(reason).collect()
}

/// New test-only items whose name the code beside them uses, which must mean something else outside tests.
fn stand_ins<'a>(code: &'a Code) -> Vec<(&'a str, &'a Item)> {
    let old = code.before.iter().flat_map(|(_, file)| file.test_items());
    let known: BTreeSet<_> = old.map(|item| (&item.name, &item.scope)).collect();
    let mut found = Vec::new();
    for (path, file) in code.after.iter().filter(|(_, file)| !file.place.test_only) {
        for new in file
            .test_items()
            .filter(|item| !known.contains(&(&item.name, &item.scope)))
        {
            let endings: &[&str] = match &new.kind {
                // The tests of a `no_std` crate import what a feature may also give to the rest.
                ItemKind::Import { path }
                    if path
                        .first()
                        .is_some_and(|root| ["std", "alloc"].contains(&&**root)) =>
                {
                    &[]
                }
                ItemKind::Import { .. } => &["", "::", "!"],
                ItemKind::Value => &[""],
                ItemKind::MacroDefinition => &["!"],
                ItemKind::Type | ItemKind::Module { .. } => &["::"],
                _ => &[],
            };
            let uses = |other: &Item| {
                endings
                    .iter()
                    .any(|end| other.references.contains(&format!("{}{end}", new.name)))
            };
            let mut beside = file
                .outline
                .items
                .iter()
                .filter(|other| !other.test_only && other.scope == new.scope);
            // Gated code may be there for tests too, as with `cfg(any(test, feature = "mock"))`.
            found.extend(
                beside
                    .any(|other| other.gates.is_empty() && uses(other))
                    .then_some((path.as_str(), new)),
            );
        }
    }
    found
}

/// The names that doctests and tests with their own harness may reach. Only there does an early exit go unseen.
fn reachable_unwatched(inventory: &Inventory) -> BTreeSet<&str> {
    let own_harness: BTreeSet<_> = inventory
        .layout
        .targets()
        .filter(|(_, target)| target.test && !target.harness)
        .map(|(_, target)| target.root.clone())
        .collect();
    let mut names: BTreeSet<&str> = BTreeSet::new();
    for file in inventory.files.values() {
        names.extend(
            file.doctests()
                .filter(|doctest| !doctest.no_run)
                .flat_map(|doctest| &doctest.words)
                .map(String::as_str),
        );
        if !file.place.crates.is_disjoint(&own_harness) {
            names.extend(
                file.outline
                    .items
                    .iter()
                    .flat_map(|item| &item.words)
                    .map(String::as_str),
            );
        }
    }
    let mut unreached: Vec<_> = inventory
        .files
        .values()
        .filter(|file| file.place.in_library)
        .flat_map(|file| &file.outline.items)
        .collect();
    loop {
        let before = unreached.len();
        unreached.retain(|item| {
            // Operators, formatting and drops call a trait's methods without naming them.
            let implied =
                matches!(&item.kind, ItemKind::Member { owner, of_trait: true } if names.contains(owner.as_str()));
            let reached = implied || names.contains(item.name.as_str());
            names.extend(item.words.iter().map(String::as_str).filter(|_| reached));
            !reached
        });
        if unreached.len() == before {
            return names;
        }
    }
}
