//! Settles which agents a task will call, and refuses those that cannot serve it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::preset;
use crate::error::refuse;
use crate::progress::Progress;
use crate::task::{Agent, Task};
use crate::text;

pub fn first_installed() -> Option<Agent> {
    preset::ALL
        .iter()
        .find(|preset| which::which(preset.name).is_ok())
        .and_then(|preset| Agent::named(preset.name))
}

/// The first agent, then those to escalate to. `folder` is where they run.
pub fn roster(task: &Task, folder: &Path, progress: &dyn Progress) -> Result<Vec<Agent>> {
    let first = task
        .agents
        .first
        .clone()
        .or_else(first_installed)
        .ok_or_else(|| {
            refuse(
                format!(
                    "no agent is installed: none of {} is on PATH",
                    text::listing(Agent::PRESETS)
                ),
                "install one, or name a command in `agent = [\"…\"]`; `--agent fix` needs no model",
            )
        })?;
    let roster: Vec<_> = [first]
        .into_iter()
        .chain(task.agents.escalate.clone())
        .collect();
    let mut billed = BTreeSet::new();
    for agent in roster.iter().chain(&task.conditions.reviewer) {
        let (program, remedy, reports) = match agent {
            Agent::Fix => continue,
            Agent::Command(words) => (
                words[0].as_str(),
                "install it, or correct the task's `agent`".to_owned(),
                (false, false),
            ),
            Agent::Preset { name, .. } => {
                let preset = preset::named(name)?;
                let is_set =
                    |key: &&&str| std::env::var_os(key).is_some_and(|value| !value.is_empty());
                billed.extend(
                    preset
                        .api_keys
                        .iter()
                        .filter(is_set)
                        .map(|key| (*key, preset.name)),
                );
                (
                    preset.name,
                    format!(
                        "install it with `npm install -g {}`, or choose another with `--agent`",
                        preset.package
                    ),
                    (true, preset.reports_cost),
                )
            }
        };
        if which::which_in(program, std::env::var_os("PATH"), folder).is_err() {
            return Err(refuse(
                format!("the agent `{program}` is not installed, or cannot be run"),
                remedy,
            ));
        }
        let budgets = [
            (
                task.limits.max_tokens.is_some() && !reports.0,
                "max-tokens",
                "tokens",
            ),
            (
                task.limits.max_cost.is_some() && !reports.1,
                "max-cost",
                "cost",
            ),
        ];
        if let Some((_, key, what)) = budgets.into_iter().find(|(unmeasurable, ..)| *unmeasurable) {
            let others = if reports.0 {
                "`max-tokens`, `max-time`"
            } else {
                "`max-time`"
            };
            return Err(refuse(
                format!("`{key}` cannot be kept: the agent `{agent}` does not report its {what}"),
                format!("bound the run with {others} or `max-iterations` instead"),
            ));
        }
    }
    if task.conditions.reviewer == Some(Agent::Fix) {
        return Err(refuse(
            "the agent `fix` cannot review",
            "name a preset or a command as `reviewer`",
        ));
    }
    for (key, name) in billed {
        progress.warn(&format!(
            "{key} is set, so {name} may bill that API account instead of a subscription; unset it to prevent that"
        ));
    }
    Ok(roster)
}
