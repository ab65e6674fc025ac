//! Settles which agents a task will call, and refuses those that cannot serve it.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;

use anyhow::Result;
use strum::VariantArray;

use super::presets;
use crate::model::agent::{Agent, Preset};
use crate::model::progress::Progress;
use crate::model::task::{Limits, Task};
use crate::process;
use crate::util::error::refuse;

pub fn first_installed() -> Option<Agent> {
    for &preset in Preset::VARIANTS {
        if !process::is_missing(presets::cli(preset).program) {
            return Some(Agent::Preset {
                preset,
                model: None,
            });
        }
    }
    None
}

/// The first agent, and then those to escalate to. `folder` is where they will run.
pub fn roster(task: &Task, folder: &Path) -> Result<Vec<Agent>> {
    let Some(first) = task.agents.first.clone().or_else(first_installed) else {
        return Err(refuse(
            format!(
                "no agent is installed: none of {} is on PATH",
                Preset::listing()
            ),
            "install one, or name a command in `agent = [\"…\"]`; `--agent fix` needs no model",
        ));
    };
    let mut roster = vec![first];
    roster.extend(task.agents.escalate.clone());

    let with_reviewer: Vec<&Agent> = roster.iter().chain(&task.conditions.reviewer).collect();
    for agent in &with_reviewer {
        verify_installed(agent, folder)?;
        verify_budgets(agent, &task.limits)?;
    }
    if task.conditions.reviewer == Some(Agent::Fix) {
        return Err(refuse(
            "the agent `fix` cannot review",
            "name a preset or a command as `reviewer`",
        ));
    }
    let conditions = &task.conditions;
    let needs_a_model = conditions.require_signal || conditions.reproduce;
    if needs_a_model && roster.iter().all(|agent| *agent == Agent::Fix) {
        return Err(refuse(
            "the agent `fix` writes no test and gives no signal, and the task asks for one",
            "choose another agent, or name one in `escalate`",
        ));
    }
    Ok(roster)
}

/// The same before anything is built, with warnings for the user.
pub fn verify_roster(task: &Task, folder: &Path, progress: &dyn Progress) -> Result<Vec<Agent>> {
    let roster = roster(task, folder)?;
    warn_of_api_keys(
        &Vec::from_iter(roster.iter().chain(&task.conditions.reviewer)),
        progress,
    );
    Ok(roster)
}

fn verify_installed(agent: &Agent, folder: &Path) -> Result<()> {
    let (program, help) = match agent {
        Agent::Fix => return Ok(()),
        Agent::Command(words) => (
            words[0].as_str(),
            "install it, or correct the task's `agent`".to_owned(),
        ),
        Agent::Preset { preset, .. } => {
            let cli = presets::cli(*preset);
            let help = format!(
                "install it with `npm install -g {}`, or choose another with `--agent`",
                cli.npm_package
            );
            (cli.program, help)
        }
    };
    if which::which_in(program, env::var_os("PATH"), folder).is_err() {
        let cause = format!("the agent `{program}` is not installed, or cannot be run");
        return Err(refuse(cause, help));
    }
    Ok(())
}

/// A budget can be kept only if the agent reports what it spends.
fn verify_budgets(agent: &Agent, limits: &Limits) -> Result<()> {
    let (reports_tokens, reports_cost) = match agent {
        Agent::Fix => return Ok(()),
        Agent::Command(_) => (false, false),
        Agent::Preset { preset, .. } => (true, presets::cli(*preset).reports_cost),
    };
    let (key, figure) = if limits.max_tokens.is_some() && !reports_tokens {
        ("max-tokens", "tokens")
    } else if limits.max_cost.is_some() && !reports_cost {
        ("max-cost", "cost")
    } else {
        return Ok(());
    };
    let others = if reports_tokens {
        "`max-tokens`, `max-time`"
    } else {
        "`max-time`"
    };
    Err(refuse(
        format!("`{key}` cannot be kept: the agent `{agent}` does not report its {figure}"),
        format!("bound the run with {others} or `max-iterations` instead"),
    ))
}

fn warn_of_api_keys(agents: &[&Agent], progress: &dyn Progress) {
    let mut warnings = BTreeSet::new();
    for preset in agents.iter().filter_map(|agent| agent.preset()) {
        for key in presets::cli(preset).api_keys {
            if env::var_os(key).is_some_and(|value| !value.is_empty()) {
                warnings.insert(format!(
                    "{key} is set, so {preset} may bill that API account instead of a \
                     subscription; unset it to prevent that"
                ));
            }
        }
    }
    for warning in warnings {
        progress.warn(&warning);
    }
}
