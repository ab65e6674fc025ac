//! Every test, doctest and test helper of the start commit is still there, wherever it has moved.

use super::code::Code;
use super::diff::Diff;
use super::rule::{Check, Rule};
use crate::model::identity::source::{Fate, SourceItem, Successors};
use crate::model::inventory::{Inventory, SourceFile};
use crate::model::outline::{Doctest, ItemKind};
use crate::model::path::RepoPath;
use crate::model::reason::{Kind, Reason};
use crate::model::task::Task;
use crate::util::text::listing;

pub const RULE: Rule = Rule {
    describe,
    check: Check::Code(check),
};

fn describe(task: &Task) -> Vec<String> {
    let except = match task.rules.edit_tests.as_slice() {
        [] => String::new(),
        patterns => format!(", except in {}", listing(patterns)),
    };
    vec![format!(
        "Do not change, ignore or remove an existing test, doctest, test helper or \
         fixture{except}. You may add tests, and move them with their code."
    )]
}

fn check(task: &Task, _: &Diff, code: &Code) -> Vec<Reason> {
    let editable = task.editable_tests();
    let successors = Successors::new(code.start, code.now, &code.after);
    let mut reasons = Vec::new();
    for (path, file) in &code.before {
        if editable.matches(path) {
            continue;
        }
        for item in file.test_items() {
            let old = SourceItem { path, file, item };
            reasons.extend(item_reason(
                task,
                code.start,
                &old,
                successors.fate_of(&old),
            ));
        }
        for doctest in file.doctests() {
            let fate = successors.fate_of_doctest(path, doctest);
            reasons.extend(doctest_reason(task, path, doctest, fate));
        }
    }
    reasons
}

fn item_reason(task: &Task, start: &Inventory, old: &SourceItem, fate: Fate) -> Option<Reason> {
    let happened = match fate {
        Fate::Same | Fate::Moved | Fate::Extended => return None,
        Fate::Gated(gate) => format!("was put behind `{gate}`"),
        Fate::Edited => "was changed".into(),
        Fate::Removed => "was removed".into(),
    };
    let name = &old.item.name;
    let subject = match old.item.kind {
        ItemKind::Test => format!("the test `{name}`"),
        ItemKind::MacroCall => format!("a case of `{name}!`"),
        _ if helper_matters(start, old) => format!("the test helper `{name}`"),
        _ => return None,
    };
    Some(
        reason(task, &subject, old.path, &happened)
            .with_line(old.item.line)
            .with_test(name),
    )
}

fn doctest_reason(task: &Task, path: &RepoPath, old: &Doctest, fate: Fate) -> Option<Reason> {
    if matches!(fate, Fate::Same | Fate::Moved | Fate::Extended) {
        return None;
    }
    let Doctest { item, line, .. } = old;
    let subject = if item.is_empty() {
        format!("the doctest at line {line}")
    } else {
        format!("the doctest of `{item}` at line {line}")
    };
    Some(
        reason(task, &subject, path, "was changed or removed")
            .with_line(*line)
            .with_test(item),
    )
}

fn reason(task: &Task, subject: &str, path: &RepoPath, happened: &str) -> Reason {
    let message =
        format!("{subject} in `{path}` {happened}; keep it as it was and change the code instead");
    Reason::new(Kind::TestEdited, message)
        .with_path(path)
        .with_permit(task.edit_tests_line([path]))
}

/// A helper that no test code uses may change or go.
fn helper_matters(start: &Inventory, helper: &SourceItem) -> bool {
    match helper.item.kind {
        // The rule on shadowing watches what these do to the tests.
        ItemKind::Import { .. } | ItemKind::Module { .. } | ItemKind::Include => false,
        // A trait's methods, and the `main` of a harness, are called without being named.
        ItemKind::Member { of_trait: true, .. } => true,
        _ if helper.file.place.test_only && helper.item.name == "main" => true,
        _ => start
            .files
            .values()
            .filter(|file| file.shares_a_crate_with(helper.file))
            .flat_map(SourceFile::test_items)
            .filter(|other| other.fingerprint != helper.item.fingerprint)
            .any(|other| other.words.contains(&helper.item.name)),
    }
}
