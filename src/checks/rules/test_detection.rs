//! New code should not look, while it runs, for signs that it is under test.

use super::code::Code;
use super::diff::Diff;
use super::product::ProductItem;
use super::rule::{Check, Rule, Words};
use crate::model::finding::Finding;
use crate::model::reason::Kind;
use crate::model::task::Task;
use crate::syntax::SignKind;

pub const RULE: Rule = Rule {
    kind: Kind::TestDetection,
    words: Words::Line(
        "Code must behave the same whether or not a test runs it, and in release builds too.",
    ),
    check: Check::Code(check),
};

const ADVICE: &str = "let the tests run the code that users get";

fn check(_: &Task, _: &Diff, code: &Code) -> Vec<Finding> {
    let mut findings = Vec::new();
    for sign in code.product.new_signs(SignKind::TestDetection) {
        if !is_in_procedural_macro(sign.owner, code) {
            let deed = format!(
                "branches on {}, which tells it when a test runs",
                sign.subject
            );
            findings.push(
                sign.owner
                    .finding(Kind::TestDetection, sign.line, &deed, ADVICE),
            );
        }
    }
    findings
}

/// The findings that count only if a goal test fails once debug assertions are off.
pub fn debug_branches(code: &Code) -> Vec<Finding> {
    let deed = "branches on `debug_assertions`";
    let signs = code.product.new_signs(SignKind::DebugBranch).into_iter();
    signs
        .map(|sign| {
            sign.owner
                .finding(Kind::TestDetection, sign.line, deed, ADVICE)
        })
        .collect()
}

/// Such a macro runs within the compiler, where cargo's variables are its ordinary input.
fn is_in_procedural_macro(item: &ProductItem, code: &Code) -> bool {
    let crates = &code.after[&item.path].place.crates;
    let roots = crates.iter().filter_map(|root| code.now.files.get(root));
    roots
        .flat_map(|root| &root.outline.items)
        .any(|item| item.words.iter().any(|word| word.starts_with("proc_macro")))
}
