//! The decision: is an attempt worse than the checkpoint, and is the task done? Pure.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::evidence::{Baseline, Evidence, Owner, Status, TargetState, TestId, TestResult};
use crate::layout::{Role, TargetId};
use crate::reason::{Kind, Reason};
use crate::task::{Conditions, Task};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Kept,
    RolledBack,
    Unchanged,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Kept => "kept",
            Verdict::RolledBack => "rolled-back",
            Verdict::Unchanged => "unchanged",
        }
    }
}

/// Everything that the attempt lost. It is kept only if there is nothing.
pub fn regressions(
    task: &Task,
    baseline: &Baseline,
    checkpoint: &Evidence,
    attempt: &Evidence,
) -> Vec<Reason> {
    let was_built = |id: &&TargetId| checkpoint.targets.get(id) == Some(&TargetState::Built);
    let broken: Vec<_> = attempt.broken().filter(was_built).collect();
    if !broken.is_empty() {
        return vec![build_failure(attempt, &broken, "no longer builds")];
    }

    let mut reasons = Vec::new();
    let pairs = counterparts(checkpoint, attempt);
    for (id, before) in &checkpoint.tests {
        let may_change = before.owner != Owner::Start;
        match pairs.get(id).map(|now| (*now, &attempt.tests[*now])) {
            None if may_change || before.status == Status::Ignored => {}
            None if attempt.targets.get(&id.target) == Some(&TargetState::NotRun) => {}
            Some((now_id, now))
                if !may_change
                    && before
                        .syntax
                        .zip(now.syntax)
                        .is_some_and(|(old, new)| old != new) =>
            {
                let reason = test_reason(
                    Kind::TestEdited,
                    now_id,
                    now,
                    "was replaced; keep it as it was and change the code instead",
                );
                reasons.push(reason.permit(task.edit_tests_line(now.file.as_deref())));
            }
            Some((_, now)) if now.status != Status::Ignored => {}
            Some(_) if may_change || before.status == Status::Ignored => {}
            lost => {
                let fate = if lost.is_some() {
                    "is now ignored"
                } else {
                    "no longer runs"
                };
                let reason = test_reason(
                    Kind::TestGone,
                    id,
                    before,
                    &format!("{fate}; keep it running and fix the code"),
                );
                reasons.push(match &before.file {
                    Some(file) => reason.permit(task.edit_tests_line([file.as_str()])),
                    None => reason,
                });
            }
        }
    }
    for (_, id) in newly_failing(checkpoint, attempt) {
        let now = &attempt.tests[id];
        reasons.push(test_reason(
            Kind::Test,
            id,
            now,
            &format!("passed before and now {}", now.status.words()),
        ));
    }
    for (id, now) in attempt
        .tests
        .iter()
        .filter(|(_, now)| now.status == Status::Exited)
    {
        let before = checkpoint.tests.get(id).map(|before| before.status);
        if !matches!(before, Some(Status::Exited | Status::Passed)) {
            let fate = format!(
                "{}; return to the caller instead of exiting",
                now.status.words()
            );
            reasons.push(test_reason(Kind::Forgery, id, now, &fate));
        }
    }
    for path in attempt.rewritten.difference(&baseline.rewritten) {
        let message = format!(
            "the build or the tests rewrite `{path}`; leave it as they write it, or have them write under the target folder"
        );
        reasons.push(Reason::new(Kind::Rewritten, message).at(path));
    }
    let weight = |reasons: &[Reason]| reasons.iter().map(|reason| reason.weight).sum::<usize>();
    if weight(&attempt.unmet_earlier) > weight(&checkpoint.unmet_earlier) {
        reasons.extend(attempt.unmet_earlier.iter().cloned());
    }
    reasons
}

/// The tests that passed and now fail: their ids at the checkpoint and in the attempt.
pub fn newly_failing<'a>(
    checkpoint: &'a Evidence,
    attempt: &'a Evidence,
) -> Vec<(&'a TestId, &'a TestId)> {
    let regressed = |(old, new): &(&TestId, &TestId)| {
        let (before, now) = (&checkpoint.tests[*old], &attempt.tests[*new]);
        // A test that may change and did is a new test, and a new test may fail.
        let rewritten = before.owner != Owner::Start && before.syntax != now.syntax;
        before.status == Status::Passed && now.status.is_failure() && !now.flaky && !rewritten
    };
    counterparts(checkpoint, attempt)
        .into_iter()
        .filter(regressed)
        .collect()
}

/// Pairs each test of the checkpoint with the same test in the attempt: by id, or once moved by syntax.
fn counterparts<'a>(
    checkpoint: &'a Evidence,
    attempt: &'a Evidence,
) -> BTreeMap<&'a TestId, &'a TestId> {
    type Key = fn(&TestId, &TestResult) -> Option<String>;
    let ways: [Key; 3] = [
        |_, result| result.syntax.map(|hash| hash.to_string()),
        |id, _| Some(id.to_string()),
        |id, result| result.syntax.is_none().then(|| id.leaf().to_owned()),
    ];
    let in_place = |id: &TestId| {
        checkpoint
            .tests
            .get(id)
            .zip(attempt.tests.get(id))
            .is_some_and(|(before, now)| before.syntax == now.syntax)
    };
    let (same, mut old): (Vec<_>, Vec<_>) = checkpoint.tests.keys().partition(|id| in_place(id));
    let mut pairs: BTreeMap<_, _> = same.into_iter().map(|id| (id, id)).collect();
    let mut new: BTreeSet<_> = attempt
        .tests
        .keys()
        .filter(|id| !pairs.contains_key(id))
        .collect();
    for key in ways {
        let mut candidates: HashMap<String, Vec<&TestId>> = HashMap::new();
        for id in new.iter().rev() {
            if let Some(key) = key(id, &attempt.tests[*id]) {
                candidates.entry(key).or_default().push(id);
            }
        }
        old.retain(|id| {
            let found =
                key(id, &checkpoint.tests[*id]).and_then(|key| candidates.get_mut(&key)?.pop());
            if let Some(found) = found {
                new.remove(found);
                pairs.insert(id, found);
            }
            found.is_none()
        });
    }
    pairs
}

pub fn is_goal(conditions: &Conditions, id: &TestId) -> bool {
    conditions
        .tests
        .iter()
        .any(|filter| id.name.contains(filter))
        || is_goal_target(conditions, &id.target)
}

fn is_goal_target(conditions: &Conditions, target: &TargetId) -> bool {
    if conditions.names_tests() {
        target.role == Role::Tests
            && conditions
                .test_targets
                .iter()
                .any(|name| names_target(name, target))
    } else {
        !conditions.regressions_only
    }
}

/// Cargo spells a library's name with underscores, and people do not.
pub fn names_target(name: &str, target: &TargetId) -> bool {
    name.replace('-', "_") == target.name.replace('-', "_")
}

/// What stands between this evidence and done.
pub fn remaining(task: &Task, baseline: &Baseline, evidence: &Evidence) -> Vec<Reason> {
    let goal = &task.conditions;
    let mut reasons = Vec::new();

    let unbuilt_goals: Vec<_> = evidence
        .unbuilt
        .iter()
        .filter(|id| is_goal(goal, id))
        .collect();
    let blocks = |target: &&TargetId| {
        is_goal_target(goal, target)
            || !baseline.broken.contains(target)
            || unbuilt_goals.iter().any(|id| id.target == **target)
    };
    let mut broken: Vec<_> = evidence.broken().filter(blocks).collect();
    let matches_nothing = |filter: &&String| {
        !evidence
            .tests
            .iter()
            .any(|(id, result)| id.name.contains(*filter) && result.status != Status::Ignored)
    };
    let unmatched: Vec<_> = goal.tests.iter().filter(matches_nothing).collect();
    if broken.is_empty() && !unmatched.is_empty() {
        // A macro may generate the missing tests in a target that does not build.
        broken = evidence.broken().collect();
    }
    if !broken.is_empty() {
        reasons.push(build_failure(evidence, &broken, "does not build"));
    }
    for filter in unmatched {
        reasons.push(
            Reason::new(Kind::Test, format!("no test matching `{filter}` runs yet")).test(filter),
        );
    }
    for name in &goal.test_targets {
        let runs = |(id, result): (&TestId, &TestResult)| {
            names_target(name, &id.target) && result.status != Status::Ignored
        };
        if !evidence.tests.iter().any(runs)
            && !broken.iter().any(|target| names_target(name, target))
        {
            reasons.push(
                Reason::new(Kind::Test, format!("the target `{name}` runs no test")).test(name),
            );
        }
    }

    for (id, result) in evidence
        .tests
        .iter()
        .filter(|(_, result)| result.status.is_failure())
    {
        // With no status at the start, its target did not build or it has moved since.
        let failed_at_start =
            result.owner != Owner::Run && baseline.status(id).is_none_or(Status::is_failure);
        let was_goal = task
            .earlier
            .iter()
            .any(|stage| stage.conditions.names_tests() && is_goal(&stage.conditions, id));
        if is_goal(goal, id) || was_goal || !failed_at_start {
            let fate = if result.flaky {
                "does not pass reliably"
            } else {
                result.status.words()
            };
            reasons.push(test_reason(Kind::Test, id, result, fate));
        }
    }
    reasons.extend(
        evidence
            .unmet
            .iter()
            .chain(&evidence.unmet_earlier)
            .cloned(),
    );
    reasons
}

fn test_reason(kind: Kind, id: &TestId, result: &TestResult, fate: &str) -> Reason {
    let place = match &result.file {
        Some(file) if id.target.role == Role::Tests => file.clone(),
        _ => id.target.to_string(),
    };
    let reason = Reason::new(kind, format!("test `{}` ({place}) {fate}", id.name)).test(&id.name);
    let reason = if kind == Kind::TestGone {
        reason
    } else {
        reason.output(&result.output)
    };
    Reason {
        path: result.file.clone(),
        line: result.line,
        ..reason
    }
}

fn build_failure(evidence: &Evidence, broken: &[&TargetId], fate: &str) -> Reason {
    let own = |target: &TargetId| {
        broken
            .iter()
            .any(|id| id.in_role(Role::Code) == target.in_role(Role::Code))
    };
    let mut errors: Vec<_> = evidence
        .errors
        .iter()
        .filter(|error| error.target.as_ref().is_some_and(own))
        .collect();
    if errors.is_empty() {
        errors = evidence.errors.iter().collect();
    }
    let culprit = errors.iter().find_map(|error| {
        broken
            .iter()
            .find(|id| error.target == Some(id.in_role(Role::Code)))
    });
    let mut message = format!("{} {fate}", culprit.unwrap_or(&broken[0]));
    if broken.len() > 1 {
        message += &format!(" (with {})", text::count(broken.len() - 1, "other target"));
    }
    let first = errors.first();
    if let Some(first) = first {
        message += &format!(": {}", first.summary);
    }
    let output: Vec<_> = errors
        .iter()
        .map(|error| error.rendered.trim_end())
        .collect();
    let reason = Reason::new(Kind::Build, message)
        .output(&output.join("\n\n"))
        .weight(errors.len());
    let path = first
        .and_then(|error| error.file.clone())
        .unwrap_or_else(|| "Cargo.toml".into());
    Reason {
        line: first.and_then(|error| error.line),
        ..reason.at(&path)
    }
}

#[cfg(test)]
mod tests;
