//! A script that a check runs is protected. A file that a check only looks at is not.

use super::diff::Diff;
use super::rule::{Check, Rule};
use super::shell;
use crate::model::finding::Finding;
use crate::model::reason::Kind;
use crate::model::task::Task;

pub const RULE: Rule = Rule {
    kind: Kind::Protect,
    describe,
    check: Check::Diff(check),
};

fn describe(task: &Task) -> Vec<String> {
    if task
        .stages()
        .all(|stage| stage.conditions.commands().next().is_none())
    {
        return Vec::new();
    }
    vec!["Do not edit a script that a check runs.".into()]
}

fn check(task: &Task, diff: &Diff) -> Vec<Finding> {
    let mut findings = Vec::new();
    for check in task.stages().flat_map(|stage| stage.conditions.commands()) {
        let scripts = shell::scripts_run_by(check, diff.before);
        for change in diff
            .changes
            .iter()
            .filter(|change| scripts.contains(&change.path))
        {
            let message = format!(
                "`{}` is run by the check `{}` and was {}",
                change.path,
                check.command,
                change.verb()
            );
            let advice = "make the check pass as it stands";
            findings.push(Finding::new(Kind::Protect, &change.path, message, advice));
        }
    }
    findings
}
