//! What a prompt says of the rules, and of the findings so far.

use super::page::bullets;
use crate::checks::rules;
use crate::model::finding::Finding;
use crate::model::markers::UNQUOTED;
use crate::model::rules::Level;
use crate::model::task::Task;
use crate::util::text;

pub fn describe_rules(task: &Task) -> String {
    let mut lines = vec![
        "Every target that builds must still build, and every test that passes must still pass."
            .to_owned(),
    ];
    lines.extend(rules::describe(task, &[Level::Forbid]));
    if !task.workspace.is_root() {
        lines.push(format!(
            "Paths here start at the repository's root. You are in its folder `{}`.",
            task.workspace
        ));
    }
    let mut text = format!(
        "Work that breaks one is thrown away whole. Partial progress within them is kept.\n\n{}",
        bullets(&lines)
    );
    let on_request = rules::describe(task, &[Level::Ask, Level::Deny]);
    if !on_request.is_empty() {
        text += &format!(
            "\nThe same goes for the rules below, unless you ask. If the goal truly needs an exception, \
             as when an old test is wrong, make the change and add a line to your answer that starts \
             with `RALPH_REQUEST:` and says why, {UNQUOTED}. Your work is then kept, and a person \
             decides.\n\n{}",
            bullets(&on_request)
        );
    }
    text
}

/// Without this, a fresh context would take an earlier exception for a mistake and undo it.
pub fn granted(findings: &[Finding]) -> String {
    let granted = findings
        .iter()
        .filter(|it| it.is_approved || (it.is_open() && it.request.is_some()));
    let lines = Vec::from_iter(granted.map(with_request));
    if lines.is_empty() {
        return String::new();
    }
    format!(
        "These exceptions are asked for or approved already. Changing one further needs a new request.\n\n{}",
        bullets(&lines)
    )
}

/// Says where, and what to do instead. How it was noticed would only teach the agent to hide it.
pub fn questioned(findings: &[Finding]) -> String {
    let mut lines = Vec::new();
    for finding in findings
        .iter()
        .filter(|it| it.is_open() && it.request.is_none())
    {
        if let Some(path) = &finding.reason.path {
            let line = finding.reason.line.map(|line| format!(", line {line}"));
            lines.push(format!(
                "`{path}`{}: {}",
                line.unwrap_or_default(),
                finding.advice
            ));
        }
    }
    bullets(&lines)
}

pub fn with_request(finding: &Finding) -> String {
    let message = text::one_line(&finding.reason.message, 300);
    match &finding.request {
        Some(why) => format!("{message} (the reason given: {})", text::one_line(why, 300)),
        None => message,
    }
}
