//! One call of an agent: handing it the prompt, and collecting what it left.

use anyhow::Result;

use super::session::Session;
use super::{agents_git, users_refs};
use crate::agent::{self, Reply, Request};
use crate::cargo::Workspace;
use crate::checks::rules;
use crate::model::agent::{Agent, AgentRole};
use crate::model::breakers::budgets;
use crate::model::byproducts;
use crate::model::change::Change;
use crate::model::id::TreeId;
use crate::model::iteration::Iteration;
use crate::model::reason::Reason;
use crate::model::task::Task;
use crate::util::{clock, files};

pub fn ask(
    session: &Session,
    workspace: &Workspace,
    agent: &Agent,
    role: AgentRole,
    prompt: &str,
) -> Result<Reply> {
    let (task, folder, history) = (session.task(), session.folder(), session.state().history());
    let iteration = history.next_number();
    let copy = session.working_copy();
    let call_folder = copy.open_call_folder(&task.workspace, role, prompt, &folder.notes())?;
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
        workspace,
        role,
        is_first: role == AgentRole::Worker && history.invocation().escalations == 0,
        iteration,
        has_had_rollback: history.iterations().iter().any(Iteration::was_rolled_back),
        prompt,
        folder: &call_folder,
        log: &folder.transcript_of(iteration, role),
        timeout,
        allowance: budgets::allowance(&task.limits, history.invocation()),
        progress: session.progress(),
    };
    let verb = match role {
        AgentRole::Worker => "Working",
        AgentRole::Reviewer => "Reviewing",
    };
    session.progress().step(verb, &agent.to_string());
    users_refs::note_before_call(session.repo())?;
    let reply = agent::call(agent, &request)?;
    copy.close_call_folder(&task.workspace, &folder.notes())?;
    Ok(reply)
}

/// What a call left.
pub struct Collected {
    pub tree: TreeId,
    /// The rules that it broke outside that tree.
    pub violations: Vec<Reason>,
}

/// Takes a snapshot, after putting right whatever the agent did with git.
pub fn collect(session: &mut Session) -> Result<Collected> {
    session.working_copy().wait_for_git(session.progress());
    agents_git::undo_after_call(session.repo(), session.state())?;
    session.point_git_at_checkpoint()?;
    let protected = session.task().protected();
    let violations = session.working_copy_mut().collect_attempt(&protected)?;

    // An agent that runs the tests leaves what they write, and must not lose its attempt over that.
    let mut by_tests = session
        .repo()
        .diff(&session.checkpoint_tree()?, session.working_copy().tree())
        .changes()?;
    by_tests.retain(|change| {
        let is_pending = change.is_addition() && byproducts::is_pending_result(&change.path);
        is_pending
            || (!change.is_removal()
                && session.working_copy().is_written_by_tests(&change.path)
                && could_break_a_rule(session.task(), change))
    });
    let tree = session.working_copy_mut().take_back(&by_tests)?;
    Ok(Collected { tree, violations })
}

fn could_break_a_rule(task: &Task, change: &Change) -> bool {
    (change.is_addition() && task.rules.max_new_files.is_some())
        || !rules::out_of_bounds(task, std::slice::from_ref(change)).is_empty()
}
