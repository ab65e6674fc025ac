//! `allow-unsafe`.

use super::{Check, Code, Diff, Rule};
use crate::reason::{Kind, Reason};
use crate::syntax::{Mark, MarkKind};
use crate::task::Task;

pub const RULE: Rule = Rule {
    words,
    check: Check::Code(check),
};

fn words(task: &Task) -> Vec<String> {
    (!task.rules.allow_unsafe)
        .then(|| "Add no `unsafe`.".into())
        .into_iter()
        .collect()
}

fn check(task: &Task, _: &Diff, code: &Code) -> Vec<Reason> {
    if task.rules.allow_unsafe {
        return Vec::new();
    }
    let reason = |path: &str, mark: &Mark| {
        let message = format!(
            "{path}:{}: `{}` adds `unsafe`; do it in safe Rust",
            mark.line, mark.item
        );
        Reason::new(Kind::Unsafe, message)
            .at_line(path, mark.line)
            .permit("allow-unsafe = true")
    };
    code.added_marks(MarkKind::Unsafe)
        .into_iter()
        .map(|(path, _, mark)| reason(path, mark))
        .collect()
}
