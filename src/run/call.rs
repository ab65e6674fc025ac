//! One call of an agent: handing it the prompt, and taking what it left.

use anyhow::Result;

use super::session::Session;
use crate::agent::{self, Reply, Request};
use crate::checkout::{Bounds, Checkout, Leaks, Taken};
use crate::checks::rules::{self, agent_config};
use crate::evaluate::Judge;
use crate::model::agent::{Agent, AgentRole};
use crate::model::breakers::budgets;
use crate::model::change::Change;
use crate::model::iteration::Iteration;
use crate::model::path::RepoPath;
use crate::model::reason::{Kind, Reason};
use crate::model::rules::Level;
use crate::model::task::Task;
use crate::util::{clock, files};

pub fn ask(
    session: &Session,
    judge: &mut Judge,
    agent: &Agent,
    role: AgentRole,
    prompt: &str,
) -> Result<Reply> {
    let (task, folder, history) = (session.task(), session.folder(), &session.state().history);
    let iteration = history.next_number();
    // The reviewer is to see only the diff.
    let notes = (role == AgentRole::Worker).then(|| folder.notes());
    let call_folder = judge.checkout().open_call(prompt, notes.as_deref())?;
    files::write(&folder.prompt_of(iteration, role), prompt)?;

    // Finished work may still be reviewed after `max-time`.
    let mut timeout = task.limits.agent_timeout;
    if role == AgentRole::Worker
        && let Some(left) = budgets::time_left(&task.limits, history.invocation(), clock::now())
    {
        timeout = timeout.min(left);
    }
    let request = Request {
        task,
        workspace: judge.workspace(),
        role,
        is_first: match role {
            AgentRole::Worker => history.invocation().escalations == 0,
            // Its arguments may choose a local model, and the code must not go to a hosted one instead.
            AgentRole::Reviewer => {
                task.is_one_off
                    && task
                        .agents
                        .first
                        .clone()
                        .or_else(agent::first_installed)
                        .as_ref()
                        == Some(agent)
            }
        },
        iteration,
        has_had_rollback: history.iterations().iter().any(Iteration::was_rolled_back),
        prompt,
        folder: &call_folder,
        log: &folder.transcript_of(iteration, role),
        timeout,
        allowance: budgets::allowance(&task.limits, history.invocation()),
        progress: session.progress,
    };
    let verb = match role {
        AgentRole::Worker => "Working",
        AgentRole::Reviewer => "Reviewing",
    };
    session.progress.step(verb, &agent.to_string());
    let reply = request
        .workspace
        .downloading_during(|| agent::call(agent, &request))?;
    judge.checkout().close_call(notes.as_deref())?;
    Ok(reply)
}

/// Makes an attempt of the files in the run's checkout.
pub fn take(session: &mut Session, checkout: &mut Checkout) -> Result<Taken> {
    session.leaks.read_env_files();
    with_bounds(session.task(), &session.leaks, |bounds| {
        checkout.take(bounds)
    })
}

pub fn with_bounds<T>(task: &Task, leaks: &Leaks, take: impl FnOnce(&Bounds) -> T) -> T {
    let (protected, settings) = (task.protected(), agent_config::places(task));
    let outside_git = |path: &RepoPath, before: Option<&str>, after: Option<&str>| {
        if protected.matches(path) {
            let message =
                format!("`{path}` is protected, though git does not track it; leave it alone");
            return Some(Reason::new(Kind::Protect, message));
        }
        let is_guarded = task.rules.level(Kind::AgentConfig, None) >= Level::Ask
            && settings.iter().any(|place| path.is_within(place));
        let finding = is_guarded.then(|| agent_config::judge(task, path, before, after))??;
        Some(finding.reason)
    };
    let is_costly = |change: &Change| {
        (change.is_addition() && task.rules.max_new_files.is_some())
            || !rules::out_of_bounds(task, std::slice::from_ref(change)).is_empty()
    };
    take(&Bounds {
        leaks,
        outside_git: &outside_git,
        is_costly: &is_costly,
    })
}
