//! Findings in words and diffs, for the terminal and the reports.

use crate::model::finding::Finding;
use crate::util::text;

/// What a person should know of the finding's standing, as one word for a status line.
pub fn label(finding: &Finding) -> &'static str {
    if finding.is_open() {
        "Asking"
    } else if finding.is_refused() {
        "Refused"
    } else if finding.is_approved {
        "Approved"
    } else {
        "Warning"
    }
}

pub fn headline(finding: &Finding) -> String {
    let reason = &finding.reason;
    let line = reason
        .line
        .map(|line| format!(", line {line}"))
        .unwrap_or_default();
    format!(
        "{} ({}{line})",
        text::one_line(&reason.message, 600),
        reason.kind
    )
}

/// Those that wait for a person come first.
pub fn in_order(findings: &[Finding]) -> Vec<&Finding> {
    let mut sorted = Vec::from_iter(findings);
    sorted.sort_by_key(|finding| (!finding.is_open(), finding.is_approved));
    sorted
}

/// A piece of a diff. Its lines are the same on both sides, or else the old ones became the new.
#[derive(Default)]
pub struct Stretch {
    pub old: String,
    pub new: String,
    pub is_changed: bool,
}

pub fn side_by_side(diff: &str) -> Vec<Stretch> {
    let mut stretches: Vec<Stretch> = Vec::new();
    for line in diff.lines() {
        let (mark, rest) = line.split_at_checked(1).unwrap_or(("", line));
        let is_changed = matches!(mark, "-" | "+");
        if stretches
            .last()
            .is_none_or(|last| last.is_changed != is_changed)
        {
            stretches.push(Stretch {
                is_changed,
                ..Stretch::default()
            });
        }
        let last = stretches.len() - 1;
        if mark != "+" {
            stretches[last].old += &format!("{rest}\n");
        }
        if mark != "-" {
            stretches[last].new += &format!("{rest}\n");
        }
    }
    stretches
}
