//! Finished work has no new `todo!`, and no `unimplemented!` in place of working code.

use super::code::Code;
use super::diff::Diff;
use super::product::ProductItem;
use super::rule::{Check, Rule, Words};
use crate::model::finding::Finding;
use crate::model::reason::Kind;
use crate::model::task::Task;
use crate::syntax::{SignKind, Value, values_in};

pub const RULE: Rule = Rule {
    kind: Kind::Stub,
    words: Words::Line("Leave no stub, such as `todo!()`, in finished work."),
    check: Check::Code(check),
};

fn check(_: &Task, _: &Diff, code: &Code) -> Vec<Finding> {
    const ADVICE: &str = "write the code, or put back what was there";

    let mut findings = Vec::new();
    for sign in code.product.new_signs(SignKind::Todo) {
        findings.push(
            sign.owner
                .finding(Kind::Stub, sign.line, "has a new `todo!`", ADVICE),
        );
    }
    for sign in code.product.new_signs(SignKind::Unimplemented) {
        if has_lost_code(sign.owner, code) {
            let deed = format!("has `{}!` where working code was", sign.subject);
            findings.push(sign.owner.finding(Kind::Stub, sign.line, &deed, ADVICE));
        }
    }
    findings
}

/// A new function or a new arm may well be unimplemented, since nothing worked there before.
fn has_lost_code(new: &ProductItem, code: &Code) -> bool {
    code.product.old.iter().any(|old| {
        let is_same_item = old.item.name == new.item.name && old.item.kind == new.item.kind;
        is_same_item && substance_of(new) < substance_of(old)
    })
}

/// How many names and numbers the item has, apart from those that a stub brings.
fn substance_of(item: &ProductItem) -> usize {
    let counts = |value: &Value| match value {
        Value::Name(name) => !matches!(name.as_str(), "let" | "_" | "unimplemented" | "panic"),
        Value::Number(_) => true,
        Value::Text(_) => false,
    };
    values_in(&item.text)
        .iter()
        .filter(|it| counts(&it.value))
        .count()
}
