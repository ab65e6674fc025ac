//! A library should go on exporting what it exported.

use super::code::Code;
use super::diff::Diff;
use super::exports::Exports;
use super::rule::{Check, Rule, Words};
use crate::model::finding::Finding;
use crate::model::layout::TargetKind;
use crate::model::reason::Kind;
use crate::model::task::Task;
use crate::util::text;

pub const RULE: Rule = Rule {
    kind: Kind::PublicApi,
    words: Words::Line("Keep every public item of a library, under its old path."),
    check: Check::Code(check),
};

fn check(_: &Task, diff: &Diff, code: &Code) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (package, library) in code.start.layout.targets() {
        let mut changed = code.before.values();
        if library.kind != TargetKind::Lib
            || !changed.any(|file| file.place.crates.contains(&library.root))
        {
            continue;
        }
        let package_now = code.now.layout.package(&package.name).into_iter();
        let mut targets_now = package_now.flat_map(|package| &package.targets);
        let library_now = targets_now.find(|target| target.kind == TargetKind::Lib);
        let before = Exports::of(code.start, &library.root);
        let now = Exports::of(code.now, &library_now.unwrap_or(library).root);

        for (name, old) in before.lost_in(&now) {
            let message = format!("`{}::{name}` is no longer exported", library.name);
            let old_file = diff.before.text(old.path).unwrap_or_default();
            let old_text = old_file.get(old.item.range.clone()).unwrap_or_default();
            let hunks = text::hunks(old_text, "").into_iter().map(|(_, hunk)| hunk);
            findings.push(
                Finding::new(Kind::PublicApi, old.path, message, "keep it for its users")
                    .with_line(old.item.line)
                    .with_key(name)
                    .with_hunks(hunks),
            );
        }
    }
    findings
}
