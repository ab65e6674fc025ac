//! A script that one of the task's commands runs is protected. A file that a check only looks at is not.

use super::diff::Diff;
use super::rule::{Check, Rule, Words};
use super::shell;
use crate::model::finding::Finding;
use crate::model::reason::Kind;
use crate::model::task::Task;

pub const RULE: Rule = Rule {
    kind: Kind::Protect,
    words: Words::ByTask(describe),
    check: Check::Diff(check),
};

fn describe(task: &Task) -> Vec<String> {
    if task.protected_commands().next().is_none() {
        return Vec::new();
    }
    let runner = if task.services().is_some() {
        "a check, `setup`, `reset` or `teardown`"
    } else {
        "a check"
    };
    vec![format!("Do not edit a script that {runner} runs.")]
}

fn check(task: &Task, diff: &Diff) -> Vec<Finding> {
    let mut findings = Vec::new();
    for check in task.protected_commands() {
        let scripts = shell::scripts_run_by(check, diff.before);
        for change in diff
            .changes
            .iter()
            .filter(|change| scripts.contains(&change.path))
        {
            let message = format!(
                "`{}` is run by the command `{}` and was {}",
                change.path,
                check.command,
                change.verb()
            );
            let advice = "make that command pass as it stands";
            findings.push(Finding::new(Kind::Protect, &change.path, message, advice));
        }
    }
    findings
}
