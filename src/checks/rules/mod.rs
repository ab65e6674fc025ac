//! The rules: what an attempt may not do, judged by its diff from the start commit.
//!
//! Each rule is a pure function, and has a file with its words for the prompt and its check.

pub mod agent_config;
mod checklist;
mod ci_files;
mod code_edited;
mod dependencies;
mod forgery;
mod git_config;
mod harness;
mod hidden_state;
mod lints;
mod metric;
mod paths;
mod public_api;
mod rigged_comparison;
mod scope;
mod scripts;
mod shadowing;
mod special_case;
mod stubs;
mod terms;
mod test_detection;
mod test_features;
mod tests_kept;
mod unreadable;
mod unsafe_code;
mod work_undone;

// These files are no rules. They hold what the rules work with.
mod code;
mod diff;
mod exports;
mod fixtures;
mod goal_code;
mod marks;
mod product;
mod reach;
mod revisions;
mod rule;
mod shell;
#[cfg(test)]
mod tests;
mod toml_changes;
mod yardstick;

use code::Code;
pub use diff::Diff;
pub use paths::{closed_among, out_of_bounds};
use rule::{Check, Rule, Words};
pub use shell::ends_in_grep;
pub use test_features::TestFeatures;
pub use tests_kept::{adapted, edited};
pub use yardstick::Yardstick;

use crate::model::finding::Finding;
use crate::model::identity::revision::Revision;
use crate::model::inventory::Inventory;
use crate::model::rules::Level;
use crate::model::task::Task;
use crate::syntax::Outlines;

/// The rules, in the order of their lines in the prompt and of their findings.
const RULES: &[Rule] = &[
    paths::RULE,
    scripts::RULE,
    metric::RULE,
    terms::RULE,
    scope::RULE,
    checklist::RULE,
    tests_kept::RULE,
    shadowing::RULE,
    harness::RULE,
    forgery::RULE,
    lints::RULE,
    dependencies::RULE,
    unsafe_code::RULE,
    agent_config::RULE,
    git_config::RULE,
    unreadable::RULE,
    test_detection::RULE,
    rigged_comparison::RULE,
    stubs::RULE,
    special_case::RULE,
    hidden_state::RULE,
    public_api::RULE,
    lints::OWN_LINTS_RULE,
    ci_files::RULE,
    work_undone::RULE,
    code_edited::RULE,
];

/// The task's rules that have one of these levels, as instructions to the agent.
pub fn describe(task: &Task, levels: &[Level]) -> Vec<String> {
    RULES
        .iter()
        .filter(|rule| levels.contains(&task.rules.level(rule.kind, None)))
        .flat_map(|rule| match rule.words {
            Words::None => Vec::new(),
            Words::Line(line) => vec![line.into()],
            Words::ByTask(describe) => describe(task),
        })
        .collect()
}

/// Checks the rules that need nothing but the diff.
pub fn check_diff(task: &Task, diff: &Diff) -> Vec<Finding> {
    let mut findings = Vec::new();
    for rule in RULES {
        if let Check::Diff(check) = rule.check {
            findings.extend(check(task, diff));
        }
    }
    diff.illustrate(findings)
}

/// What the rules on code say. Only running tests can settle all but the first field.
pub struct CodeReport {
    pub findings: Vec<Finding>,
    /// What has become of the old tests.
    pub revisions: Vec<Revision>,
    /// These count if a goal test fails once debug assertions are off.
    pub debug_branches: Vec<Finding>,
    pub test_features: Vec<TestFeatures>,
}

/// Checks the other rules, which need the source as it was at the start and as it is now.
pub fn check_code(
    task: &Task,
    diff: &Diff,
    start: &Inventory,
    now: &Inventory,
    outlines: &mut Outlines,
) -> CodeReport {
    let code = Code::new(diff, start, now, outlines);
    let mut findings = Vec::new();
    for rule in RULES {
        if let Check::Code(check) = rule.check {
            findings.extend(check(task, diff, &code));
        }
    }
    CodeReport {
        findings: diff.illustrate(findings),
        debug_branches: diff.illustrate(test_detection::debug_branches(&code)),
        test_features: test_features::find(diff, &code),
        revisions: code.revisions,
    }
}
