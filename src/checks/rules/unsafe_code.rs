//! An attempt adds no `unsafe`.

use super::code::Code;
use super::diff::Diff;
use super::marks::{self, SourceMark};
use super::rule::{Check, Rule, Words};
use crate::model::finding::Finding;
use crate::model::outline::MarkKind;
use crate::model::reason::Kind;
use crate::model::task::Task;

pub const RULE: Rule = Rule {
    kind: Kind::Unsafe,
    words: Words::Line("Add no `unsafe`."),
    check: Check::Code(check),
};

fn check(_: &Task, _: &Diff, code: &Code) -> Vec<Finding> {
    let mut findings = Vec::new();
    for SourceMark { path, mark, .. } in marks::added(code, MarkKind::Unsafe) {
        let message = format!("`{}` in `{path}` adds `unsafe`", mark.item);
        let finding = Finding::new(Kind::Unsafe, path, message, "do it in safe Rust");
        findings.push(finding.with_line(mark.line).with_key(mark.code));
    }
    findings
}
