//! Every test, doctest and test helper of the start commit is still there, wherever it has moved.

use std::collections::{BTreeSet, HashMap};

use super::{Check, Code, Diff, Rule};
use crate::paths::Globs;
use crate::reason::{Kind, Reason};
use crate::syntax::{Item, ItemKind, SourceFile};
use crate::task::Task;
use crate::text::listing;

pub const RULE: Rule = Rule {
    words,
    check: Check::Code(check),
};

fn words(task: &Task) -> Vec<String> {
    let except = match &task.rules.edit_tests[..] {
        [] => String::new(),
        globs => format!(", except in {}", listing(globs)),
    };
    vec![format!(
        "Do not change, ignore or remove an existing test, doctest, test helper or fixture{except}. You may add tests, and move them with their code."
    )]
}

fn check(task: &Task, _: &Diff, code: &Code) -> Vec<Reason> {
    let editable = Globs::new(&task.rules.edit_tests);
    // A file that left the module tree still holds its tests, but they no longer run.
    let reached = || {
        code.after.iter().filter(|(path, _)| {
            code.now.files.contains_key(path) || !code.start.files.contains_key(path)
        })
    };
    let mut survivors: HashMap<u64, Vec<Site>> = HashMap::new();
    for (path, file) in reached() {
        file.outline.items.iter().for_each(|item| {
            survivors
                .entry(item.fingerprint)
                .or_default()
                .push(Site { path, file, item })
        });
    }
    let doctests: BTreeSet<_> = reached()
        .flat_map(|(_, file)| file.doctests())
        .map(|doctest| (doctest.fingerprint, doctest.no_run))
        .collect();

    let mut reasons = Vec::new();
    for (path, file) in code
        .before
        .iter()
        .filter(|(path, _)| !editable.matches(path))
    {
        let mut report = |what: String, name: &str, line: usize, fate: &str| {
            let reason = Reason::new(
                Kind::TestEdited,
                format!("{what} in `{path}` {fate}; keep it as it was and change the code instead"),
            );
            reasons.push(
                reason
                    .at_line(path, line)
                    .test(name)
                    .permit(task.edit_tests_line([path.as_str()])),
            );
        };
        let in_same_file = code
            .after
            .iter()
            .find(|(other, _)| other == path)
            .map(|(_, file)| file);
        for item in file.test_items() {
            let old = Site { path, file, item };
            let twins = survivors
                .get(&item.fingerprint)
                .map_or(&[][..], Vec::as_slice);
            let Some(fate) = fate(code, &old, twins, in_same_file) else {
                continue;
            };
            match &item.kind {
                ItemKind::Test => report(
                    format!("the test `{}`", item.name),
                    &item.name,
                    item.line,
                    &fate,
                ),
                ItemKind::MacroCall => report(
                    format!("a case of `{}!`", item.name),
                    &item.name,
                    item.line,
                    &fate,
                ),
                _ if matters(code, &old) => report(
                    format!("the test helper `{}`", item.name),
                    &item.name,
                    item.line,
                    &fate,
                ),
                _ => {}
            }
        }
        for doctest in file.doctests() {
            if !doctests.contains(&(doctest.fingerprint, false))
                && !doctests.contains(&(doctest.fingerprint, doctest.no_run))
            {
                let of = if doctest.item.is_empty() {
                    String::new()
                } else {
                    format!(" of `{}`", doctest.item)
                };
                report(
                    format!("the doctest{of} at line {}", doctest.line),
                    &doctest.item,
                    doctest.line,
                    "was changed or removed",
                );
            }
        }
    }
    reasons
}

struct Site<'a> {
    path: &'a str,
    file: &'a SourceFile,
    item: &'a Item,
}

impl Site<'_> {
    fn gates(&self) -> impl Iterator<Item = &String> {
        self.item.gates.iter().chain(&self.file.place.gates)
    }
}

/// What happened to an item, unless it is intact. `twins` are the items that now have its fingerprint.
fn fate(
    code: &Code,
    old: &Site,
    twins: &[Site],
    in_same_file: Option<&SourceFile>,
) -> Option<String> {
    let is_namesake = |item: &&Item| {
        (&item.kind, &item.name, &item.scope) == (&old.item.kind, &old.item.name, &old.item.scope)
    };
    let namesakes: Vec<_> = in_same_file
        .into_iter()
        .flat_map(SourceFile::test_items)
        .filter(is_namesake)
        .collect();
    let keeps_parts = |new: &&Site| {
        let mut parts = new.item.parts.iter();
        old.item
            .parts
            .iter()
            .all(|part| parts.any(|other| other == part))
    };
    let still_runs = |new: &&Site| {
        let runs = |site: &Site| site.file.place.runs_tests && !site.file.place.crates.is_empty();
        runs(new) || !runs(old)
    };
    let whole: Vec<_> = twins
        .iter()
        .filter(keeps_parts)
        .filter(still_runs)
        .collect();
    // A faithful copy elsewhere does not excuse an edit in place.
    let edited_in_place = old.item.kind == ItemKind::Test
        && !namesakes.is_empty()
        && namesakes
            .iter()
            .all(|item| item.fingerprint != old.item.fingerprint);
    if edited_in_place || whole.is_empty() {
        return Some(
            if namesakes.is_empty()
                || !twins.is_empty()
                    && twins.iter().any(|twin| keeps_parts(&twin))
                    && !edited_in_place
            {
                "was removed"
            } else {
                "was changed"
            }
            .into(),
        );
    }
    // Moving into a module that was already gated is a move like any other.
    let was_there = |new: &Site, gate: &String| {
        new.path != old.path
            && code
                .start
                .files
                .get(new.path)
                .is_some_and(|file| file.place.gates.contains(gate))
    };
    let new_gate = |new: &&Site| {
        new.gates()
            .find(|gate| !old.gates().any(|known| known == *gate) && !was_there(new, gate))
            .cloned()
    };
    let gates: Option<Vec<_>> = whole.iter().map(new_gate).collect();
    gates.map(|gates| format!("was put behind `{}`", gates[0]))
}

/// A helper that no test uses may go, as may imports and module declarations, which the shadowing rule watches.
fn matters(code: &Code, helper: &Site) -> bool {
    match helper.item.kind {
        ItemKind::Import { .. } | ItemKind::Module { .. } | ItemKind::Include => false,
        ItemKind::Member { of_trait: true, .. } => true,
        _ => {
            let neighbours = code
                .start
                .files
                .values()
                .filter(|file| !file.place.crates.is_disjoint(&helper.file.place.crates));
            let mut users = neighbours
                .flat_map(SourceFile::test_items)
                .filter(|item| item.fingerprint != helper.item.fingerprint);
            users.any(|item| item.words.contains(&helper.item.name))
                || helper.file.place.test_only && helper.item.name == "main"
        }
    }
}
