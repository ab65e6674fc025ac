//! The rules: what an attempt may not do, judged by its diff from the start commit.
//!
//! Each rule is a pure function, and has a file with its words for the prompt and its check.

mod checklist;
mod dependencies;
mod fixtures;
mod forgery;
mod harness;
mod lints;
mod paths;
mod scope;
mod scripts;
mod shadowing;
mod terms;
mod tests_kept;
mod unsafe_code;

// These files are no rules. They hold what the rules work with.
mod code;
mod diff;
mod marks;
mod rule;
mod shell;
#[cfg(test)]
mod tests;
mod toml_changes;

use code::Code;
pub use diff::Diff;
pub use paths::out_of_bounds;
use rule::{Check, Rule};

use crate::model::inventory::Inventory;
use crate::model::reason::Reason;
use crate::model::task::Task;
use crate::syntax::Outlines;

/// The rules, in the order of their lines in the prompt and of their reasons.
const RULES: &[Rule] = &[
    paths::RULE,
    scripts::RULE,
    terms::RULE,
    scope::RULE,
    checklist::RULE,
    tests_kept::RULE,
    fixtures::RULE,
    shadowing::RULE,
    harness::RULE,
    forgery::RULE,
    lints::RULE,
    dependencies::RULE,
    unsafe_code::RULE,
];

/// The task's rules, as instructions to the agent.
pub fn describe(task: &Task) -> Vec<String> {
    RULES
        .iter()
        .flat_map(|rule| (rule.describe)(task))
        .collect()
}

/// Checks the rules that need nothing but the diff.
pub fn check_diff(task: &Task, diff: &Diff) -> Vec<Reason> {
    let mut reasons = Vec::new();
    for rule in RULES {
        if let Check::Diff(check) = rule.check {
            reasons.extend(check(task, diff));
        }
    }
    reasons
}

/// Checks the other rules, which need the source as it was at the start and as it is now.
pub fn check_code(
    task: &Task,
    diff: &Diff,
    start: &Inventory,
    now: &Inventory,
    outlines: &mut Outlines,
) -> Vec<Reason> {
    let code = Code::new(diff, start, now, outlines);
    let mut reasons = Vec::new();
    for rule in RULES {
        if let Check::Code(check) = rule.check {
            reasons.extend(check(task, diff, &code));
        }
    }
    reasons
}
