//! A goal test's result should not come to depend on new global state.

use super::code::Code;
use super::diff::Diff;
use super::goal_code::goal_code;
use super::reach::names_reached_from;
use super::rule::{Check, Rule, Words};
use crate::model::finding::Finding;
use crate::model::reason::Kind;
use crate::model::task::Task;
use crate::syntax::SignKind;

pub const RULE: Rule = Rule {
    kind: Kind::HiddenState,
    words: Words::Line("Keep no new global state that changes what a call returns."),
    check: Check::Code(check),
};

fn check(task: &Task, diff: &Diff, code: &Code) -> Vec<Finding> {
    let signs = code.product.new_signs(SignKind::GlobalState);
    if signs.is_empty() {
        return Vec::new();
    }
    let goal = goal_code(task, code.start, diff.before);
    let words = goal.iter().flat_map(|test| test.words).map(String::as_str);
    let reached = names_reached_from(words.collect(), code.now);

    let mut findings = Vec::new();
    for sign in signs {
        // A test may start a program, and so run all of it.
        let is_in_program = !code.after[&sign.owner.path].place.in_library && !goal.is_empty();
        if is_in_program || reached.contains(sign.subject.as_str()) {
            findings.push(sign.owner.finding_about(
                &sign.subject,
                Kind::HiddenState,
                sign.line,
                "keeps global state, on which a goal test can depend",
                "pass what is needed as an argument or a field",
            ));
        }
    }
    findings
}
