//! A new `eq` or `cmp` should look at both of its operands.

use super::code::Code;
use super::diff::Diff;
use super::product::ProductItem;
use super::rule::{Check, Rule, Words};
use crate::model::finding::Finding;
use crate::model::identity::source::all_items;
use crate::model::outline::ItemKind;
use crate::model::reason::Kind;
use crate::model::task::Task;
use crate::syntax::SignKind;

pub const RULE: Rule = Rule {
    kind: Kind::RiggedComparison,
    words: Words::Line("A comparison must really compare."),
    check: Check::Code(check),
};

fn check(_: &Task, _: &Diff, code: &Code) -> Vec<Finding> {
    let mut findings = Vec::new();
    for sign in code.product.new_signs(SignKind::IgnoredOperand) {
        if !operand_types(sign.owner).any(|name| has_no_fields(name, code)) {
            let deed = format!("is a comparison that ignores {}", sign.subject);
            let advice = "make the values right, and compare them as they are";
            findings.push(
                sign.owner
                    .finding(Kind::RiggedComparison, sign.line, &deed, advice),
            );
        }
    }
    findings
}

/// The method's own type, and the words of its signature.
fn operand_types(method: &ProductItem) -> impl Iterator<Item = &str> {
    let owner = match &method.item.kind {
        ItemKind::Member { owner, .. } => Some(owner.as_str()),
        _ => None,
    };
    let signature = method.text.split('{').next().unwrap_or_default();
    signature
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .chain(owner)
}

/// All values of such a type are equal. Its only words are its keyword, its name, and those of a
/// marker for its parameters.
fn has_no_fields(type_name: &str, code: &Code) -> bool {
    let is_of_marker =
        |word: &str| word.len() == 1 || matches!(word, "PhantomData" | "marker" | "core" | "std");
    let mut types = all_items(&code.now.files)
        .map(|found| found.item)
        .filter(|item| item.kind == ItemKind::Type && item.name == type_name)
        .peekable();
    types.peek().is_some()
        && types.all(|item| {
            let has_marker = item.words.contains("PhantomData");
            item.words
                .iter()
                .filter(|word| !(has_marker && is_of_marker(word)))
                .count()
                <= 2
        })
}
