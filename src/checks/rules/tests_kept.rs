//! Every test, doctest, helper and data file of the start commit still checks what it checked.
//!
//! This rule reports what the syntax settles. For the rest, `evaluate/old_tests/` runs the old
//! version on the new code, and takes its words from here.

use super::code::Code;
use super::diff::Diff;
use super::rule::{Check, Rule, Words};
use crate::model::finding::Finding;
use crate::model::identity::revision::{Fate, Revision, TestCode, Version};
use crate::model::outline::ItemKind;
use crate::model::reason::Kind;
use crate::model::task::Task;
use crate::syntax::fingerprint_of;
use crate::util::text::{self, listing};

pub const RULE: Rule = Rule {
    kind: Kind::TestEdited,
    words: Words::ByTask(describe),
    check: Check::Code(check),
};

fn describe(task: &Task) -> Vec<String> {
    let except = match task.rules.edit_tests.as_slice() {
        [] => String::new(),
        patterns => format!(", except in {}", listing(patterns)),
    };
    vec![format!(
        "Do not change or remove what an existing test, doctest, test helper or fixture checks, \
         and do not turn one off{except}. You may add tests, assertions and cases, move tests with \
         their code, and have them follow a rename."
    )]
}

fn check(_: &Task, _: &Diff, code: &Code) -> Vec<Finding> {
    let mut findings = Vec::new();
    for revision in code.revisions.iter().filter(|it| it.is_loss_by_syntax()) {
        let happened = match (revision.fate, revision.closed_gate()) {
            (Fate::Removed, _) => "was removed".into(),
            (Fate::Edited, _) if !revision.new_gates.is_empty() => {
                format!(
                    "was changed and put behind {}",
                    listing(&revision.new_gates)
                )
            }
            (Fate::Edited, _) | (_, None) => "was changed".into(),
            (_, Some(gate)) => format!("was put behind `{gate}`"),
        };
        findings.push(edited(revision, &happened));
    }
    findings
}

/// `happened` completes a sentence whose subject is the old test.
pub fn edited(revision: &Revision, happened: &str) -> Finding {
    let advice = match (&revision.old.code, revision.fate) {
        (_, Fate::Removed) => "put it back, even if it fails",
        (_, Fate::Same) => "let it run as it did, even if it fails",
        (TestCode::Data, _) => "put back what it held; new cases can go in new lines or files",
        _ => "put back what it checked; further checks can go after the old ones, or in a new test",
    };
    finding(Kind::TestEdited, revision, happened, advice)
}

pub fn adapted(revision: &Revision) -> Finding {
    let advice = "put it back word for word, and keep what it calls as it is";
    finding(Kind::TestAdapted, revision, "was reworded", advice)
}

fn finding(kind: Kind, revision: &Revision, happened: &str, advice: &str) -> Finding {
    let Revision { old, new, .. } = revision;
    let new_text = new.as_ref().map_or("", |new| &new.text);
    let line = new
        .as_ref()
        .filter(|new| new.path == old.path)
        .unwrap_or(old)
        .line();
    let hunks = text::hunks(&old.text, new_text)
        .into_iter()
        .map(|(_, hunk)| hunk);
    let finding = Finding::new(
        kind,
        &old.path,
        format!("{} {happened}", subject(old)),
        advice,
    )
    .with_line(line)
    .with_key(key_of(revision))
    .with_hunks(hunks);
    match old.name() {
        "" => finding,
        name => finding.with_test(name),
    }
}

/// A later change of the same test has another key, and a change of its layout has not.
fn key_of(revision: &Revision) -> String {
    let Revision {
        old,
        new,
        new_gates,
        ..
    } = revision;
    let now = match new {
        Some(new) if new.item().is_some() => fingerprint_of(&new.text),
        Some(new) => new.fingerprint,
        None => old.fingerprint,
    };
    format!("{} {now} {}", old.fingerprint, new_gates.concat())
}

fn subject(old: &Version) -> String {
    let (path, name) = (&old.path, old.name());
    match &old.code {
        TestCode::Item(item) if item.kind == ItemKind::Test => {
            format!("the test `{name}` in `{path}`")
        }
        TestCode::Item(item) if item.kind == ItemKind::MacroCall => {
            format!("a case of `{name}!` in `{path}`")
        }
        TestCode::Item(_) => format!("the test helper `{name}` in `{path}`"),
        TestCode::Doctest(_) if name.is_empty() => format!("a doctest in `{path}`"),
        TestCode::Doctest(_) => format!("a doctest of `{name}` in `{path}`"),
        TestCode::Data => format!("the test data `{path}`"),
    }
}
