//! What a rule sees in the diff from the start commit, and what people and agents have said to it.

use std::cmp::Reverse;

use super::path::RepoPath;
use super::reason::{Kind, Reason};
use super::rules::Level;
use super::task::Task;
use crate::util::text;

const LONGEST_DIFF: usize = 6_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// Its message says only what changed.
    pub reason: Reason,
    /// The honest next step for an agent whose attempt is refused for this.
    pub advice: String,
    /// Tells this change from a later one that has the same message. It stands for the changed code or
    /// file. A carried finding has the id of its test.
    pub key: String,
    /// The changed lines, each after `-`, `+` or a space. A line `…` stands between hunks.
    pub diff: String,
    /// `Grants::weigh` sets this and the next two.
    pub level: Level,
    /// The agent's reason for the change.
    pub request: Option<String>,
    pub is_approved: bool,
    /// The diff does not show it, as with a test that stopped running or a git hook. So each
    /// checkpoint hands it on to the next.
    pub is_carried: bool,
}

impl Finding {
    pub fn new(kind: Kind, path: &RepoPath, message: impl AsRef<str>, advice: &str) -> Finding {
        Finding::of(Reason::new(kind, message).with_path(path), advice)
    }

    pub fn of(reason: Reason, advice: &str) -> Finding {
        Finding {
            reason,
            advice: advice.into(),
            key: String::new(),
            diff: String::new(),
            level: Level::Forbid,
            request: None,
            is_approved: false,
            is_carried: false,
        }
    }

    pub fn with_line(mut self, line: impl Into<Option<usize>>) -> Finding {
        self.reason.line = line.into();
        self
    }

    pub fn with_test(mut self, name: &str) -> Finding {
        self.reason.test = Some(name.into());
        self
    }

    pub fn with_key(mut self, key: impl ToString) -> Finding {
        self.key = key.to_string();
        self
    }

    pub fn with_hunks(mut self, hunks: impl IntoIterator<Item = String>) -> Finding {
        let diff = Vec::from_iter(hunks).join("…\n");
        self.diff = text::printable(&text::clip(&diff, LONGEST_DIFF));
        self
    }

    pub fn is_same_change(&self, other: &Finding) -> bool {
        let (ours, theirs) = (&self.reason, &other.reason);
        self.key == other.key
            && ours.kind == theirs.kind
            && ours.path == theirs.path
            && ours.message == theirs.message
    }

    /// Whether it waits for a person.
    pub fn is_open(&self) -> bool {
        self.level == Level::Ask
    }

    pub fn is_refused(&self) -> bool {
        self.level >= Level::Deny
    }

    /// The reason for rolling an attempt back.
    pub fn refusal(&self, task: &Task) -> Reason {
        let mut reason = self.reason.clone();
        reason.message += &format!("; {}", self.advice);
        match task.permit_for(reason.kind, reason.path.as_ref()) {
            Some(line) => reason.with_permit(line),
            None => reason,
        }
    }
}

pub fn count_open(findings: &[Finding]) -> usize {
    findings.iter().filter(|finding| finding.is_open()).count()
}

/// Cuts the findings of a rolled-back attempt down to what fits in a line of the journal.
pub fn abridged(mut findings: Vec<Finding>) -> Vec<Finding> {
    const MOST_FINDINGS: usize = 200;

    findings.sort_by_key(|finding| Reverse(finding.level));
    findings.truncate(MOST_FINDINGS);
    findings
}

/// What lifts a finding, apart from the task.
#[derive(Clone, Default)]
pub struct Grants {
    /// The checkpoint's findings, with the requests that were made for them.
    pub standing: Vec<Finding>,
    /// What a person has approved at any time in the run.
    pub approved: Vec<Finding>,
    /// The request that came with this attempt.
    pub request: Option<String>,
}

impl Grants {
    /// Gives each finding its level, and drops those that are allowed.
    pub fn weigh(&self, task: &Task, mut findings: Vec<Finding>) -> Vec<Finding> {
        let mut approved = Vec::from_iter(&self.approved);
        let mut standing = Vec::from_iter(self.standing.iter().filter(|old| old.is_open()));
        for finding in &mut findings {
            let Reason { kind, path, .. } = &finding.reason;
            let level = task.rules.level(*kind, path.as_ref());
            (finding.level, finding.request, finding.is_approved) = (level, None, false);
            if !matches!(level, Level::Ask | Level::Deny) {
                continue;
            }
            if let Some(earlier) = take_same(&mut approved, finding) {
                finding.level = Level::Warn;
                finding.request = earlier.request.clone();
                finding.is_approved = true;
            } else if let Some(earlier) = take_same(&mut standing, finding) {
                finding.level = Level::Ask;
                finding.request = earlier.request.clone();
            } else if self.request.is_some() {
                finding.level = Level::Ask;
                finding.request = self.request.clone();
            }
        }
        findings.retain(|finding| finding.level != Level::Allow);
        findings
    }
}

/// Each grant is used once, so that it does not cover a second change of the same form.
fn take_same<'a>(grants: &mut Vec<&'a Finding>, finding: &Finding) -> Option<&'a Finding> {
    let position = grants.iter().position(|old| old.is_same_change(finding))?;
    Some(grants.swap_remove(position))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finding(kind: Kind, key: &str) -> Finding {
        Finding::new(kind, &RepoPath::new("a.rs"), "it changed", "undo it").with_key(key)
    }

    fn levels(grants: &Grants, findings: &[Finding]) -> Vec<Level> {
        let weighed = grants.weigh(&Task::default(), findings.into());
        weighed.iter().map(|finding| finding.level).collect()
    }

    #[test]
    fn a_request_covers_what_its_attempt_brought_and_nothing_later() {
        let (first, later) = (finding(Kind::Unsafe, "a"), finding(Kind::Unsafe, "b"));
        let asking = Grants {
            request: Some("it is needed".into()),
            ..Grants::default()
        };
        let protected = finding(Kind::Protect, "c");
        assert_eq!(
            levels(&asking, &[first.clone(), protected]),
            [Level::Ask, Level::Forbid]
        );

        let next = Grants {
            standing: asking.weigh(&Task::default(), vec![first.clone()]),
            ..Grants::default()
        };
        assert_eq!(
            levels(&next, &[first.clone(), first, later]),
            [Level::Ask, Level::Deny, Level::Deny]
        );
    }

    #[test]
    fn an_approval_leaves_a_warning_and_lifts_nothing_forbidden() {
        let findings = [finding(Kind::Unsafe, "a"), finding(Kind::Protect, "b")];
        let grants = Grants {
            approved: findings.to_vec(),
            ..Grants::default()
        };
        assert_eq!(levels(&grants, &findings), [Level::Warn, Level::Forbid]);
    }
}
