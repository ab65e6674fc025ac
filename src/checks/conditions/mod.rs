//! The conditions for done, a file each. While one does not hold, work is kept and the loop goes
//! on.
//!
//! This file lists them, and asks them tier by tier.

mod checklist;
mod checks;
mod condition;
mod file_lines;
mod fixed_point;
mod fmt;
mod graft;
mod holdout;
mod lints;
mod metric;
mod reproduce;
mod reviewer;
mod signal;
mod tests;

use anyhow::Result;

pub use condition::{Candidate, Judgement, Probe, Subject, Word};
pub use reproduce::plainly_unmet;
pub use signal::unfinished;
pub use tests::validate_goal_tests;

use crate::cargo::Workspace;
use crate::model::reason::Reason;
use crate::model::task::Task;
use crate::util::error::refuse;
use condition::{Condition, Tier};

/// The prompt lists the conditions in this order, and each tier checks its own in this order.
const ALL: &[Condition] = &[
    tests::CONDITION,
    reproduce::CONDITION,
    holdout::CONDITION,
    checklist::CONDITION,
    file_lines::CONDITION,
    fmt::CONDITION,
    lints::CLIPPY,
    lints::DOC,
    checks::CONDITION,
    metric::CONDITION,
    signal::CONDITION,
    fixed_point::CONDITION,
    reviewer::CONDITION,
];

fn requested(task: &Task) -> impl Iterator<Item = &'static Condition> {
    ALL.iter()
        .filter(|condition| (condition.is_requested)(task))
}

fn takes_a_call(condition: &Condition) -> bool {
    matches!(condition.tier, Tier::AgentsWord(_) | Tier::Review)
}

/// Whether the task can be done only after a call, however good the evidence is.
pub fn need_a_call(task: &Task) -> bool {
    requested(task).any(takes_a_call)
}

/// The conditions that cargo and git can show, with those of earlier stages that must keep holding.
pub fn describe_evidence(task: &Task) -> Vec<String> {
    let mut lines = Vec::new();
    for condition in requested(task).filter(|condition| !takes_a_call(condition)) {
        lines.extend((condition.describe)(task));
    }
    for stage in &task.earlier {
        for condition in requested(stage) {
            if matches!(condition.tier, Tier::EveryAttempt(_) | Tier::Measured) {
                lines.extend((condition.describe)(stage));
            }
        }
    }
    lines
}

/// All conditions, in words for the agent.
pub fn describe_for_agent(task: &Task) -> Vec<String> {
    let mut lines = describe_evidence(task);
    for condition in requested(task).filter(|condition| takes_a_call(condition)) {
        lines.extend((condition.describe)(task));
    }
    lines
}

/// All conditions, in words for the reader of a report. Those that take a call are worded anew, since `describe`
/// speaks to the agent.
pub fn describe_for_report(task: &Task) -> Vec<String> {
    let (mut lines, conditions) = (describe_evidence(task), &task.conditions);
    for (is_requested, line) in [
        (conditions.require_signal, "The agent says that it is done."),
        (conditions.fixed_point, "A whole pass changes nothing."),
        (
            conditions.reviewer.is_some(),
            "A reviewing agent finds no test that fails, and has no objection.",
        ),
    ] {
        lines.extend(is_requested.then(|| line.into()));
    }
    lines
}

/// Refuses a task that has a condition which could never be checked.
pub fn validate(task: &Task, workspace: &Workspace) -> Result<()> {
    let mut validations = requested(task).filter_map(|condition| condition.validate);
    validations.try_for_each(|validate| validate(task, workspace))
}

/// Refuses a task with something left to do that no attempt could.
pub fn verify_winnable(remaining: &[Reason]) -> Result<()> {
    for reason in remaining {
        if let Some(help) = &reason.obstacle {
            return Err(refuse(
                format!("no agent could finish this task: {}", reason.message),
                help,
            ));
        }
    }
    Ok(())
}

/// Checks all conditions of `Tier::EveryAttempt`, and returns those that do not hold.
pub fn check_attempt(task: &Task, subject: &Subject) -> Result<Vec<Reason>> {
    let mut unmet = Vec::new();
    for condition in requested(task) {
        if let Tier::EveryAttempt(check) = condition.tier {
            unmet.extend(check(task, subject)?);
        }
    }
    Ok(unmet)
}

/// The same for the earlier stages of the task's pipeline.
pub fn check_earlier_stages(task: &Task, subject: &Subject) -> Result<Vec<Reason>> {
    let mut unmet = Vec::new();
    for stage in &task.earlier {
        let reasons = check_attempt(stage, subject)?;
        unmet.extend(reasons.into_iter().map(|reason| needed_by(stage, reason)));
    }
    Ok(unmet)
}

fn needed_by(stage: &Task, mut reason: Reason) -> Reason {
    reason.message += &format!(", which the stage `{}` needs", stage.name);
    reason
}

/// Checks the conditions of `Tier::SecondBuild`, of earlier stages too, up to the first that does
/// not hold.
pub fn check_with_second_build(
    task: &Task,
    candidate: &Candidate,
    probe: Probe,
) -> Result<Judgement> {
    let mut all = Judgement::default();
    for condition in requested(task) {
        if let Tier::SecondBuild(check) = condition.tier
            && all.unmet.is_none()
        {
            let judgement = check(task, candidate, probe)?;
            all.unmet = judgement.unmet;
            all.remarks.extend(judgement.remarks);
        }
    }
    for stage in &task.earlier {
        // An earlier stage's new test is an old one by now, and is defended like any other.
        let mut stage = stage.clone();
        stage.conditions.reproduce = false;
        stage.earlier.clear();
        if all.unmet.is_none() {
            let unmet = check_with_second_build(&stage, candidate, probe)?.unmet;
            all.unmet = unmet.map(|reason| needed_by(&stage, reason));
        }
    }
    Ok(all)
}

/// The first condition of `Tier::AgentsWord` that does not hold.
pub fn check_agents_word(task: &Task, word: &Word) -> Option<Reason> {
    requested(task).find_map(|condition| match condition.tier {
        Tier::AgentsWord(check) => check(word),
        _ => None,
    })
}
