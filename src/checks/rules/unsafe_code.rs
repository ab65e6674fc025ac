//! An attempt adds no `unsafe`, unless the task has `allow-unsafe`.

use super::code::Code;
use super::diff::Diff;
use super::marks::{self, SourceMark};
use super::rule::{Check, Rule};
use crate::model::outline::MarkKind;
use crate::model::reason::{Kind, Reason};
use crate::model::task::Task;

pub const RULE: Rule = Rule {
    describe,
    check: Check::Code(check),
};

fn describe(task: &Task) -> Vec<String> {
    if task.rules.allow_unsafe {
        return Vec::new();
    }
    vec!["Add no `unsafe`.".into()]
}

fn check(task: &Task, _: &Diff, code: &Code) -> Vec<Reason> {
    if task.rules.allow_unsafe {
        return Vec::new();
    }
    let mut reasons = Vec::new();
    for SourceMark { path, mark, .. } in marks::added(code, MarkKind::Unsafe) {
        let message = format!(
            "{path}:{}: `{}` adds `unsafe`; do it in safe Rust",
            mark.line, mark.item
        );
        let reason = Reason::new(Kind::Unsafe, message)
            .with_path(path)
            .with_line(mark.line)
            .with_permit("allow-unsafe = true");
        reasons.push(reason);
    }
    reasons
}
