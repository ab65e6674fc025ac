//! A task from one sentence. Old tests say nothing of whether a sentence has come true, so it needs a new
//! test, the agent's word, and a second opinion.

use anyhow::Result;

use crate::agent;
use crate::checks::rules;
use crate::config::flags;
use crate::git::Repo;
use crate::model::agent::Agent;
use crate::model::id::TreeId;
use crate::model::linters::Linters;
use crate::model::reason::Kind;
use crate::model::rules::Level;
use crate::model::task::Task;

/// With one of these on the command line, the user has said what done means.
const CONDITIONS: [&str; 11] = [
    "checklist",
    "checks",
    "clippy",
    "doc",
    "fmt",
    "holdout",
    "max-file-lines",
    "metric",
    "test-targets",
    "tests",
    "until",
];

/// The task as `--config` with `reproduce`, `require-signal` and `reviewer` would make it, which is also
/// how a run remembers that. A key that the user gave stays. `None` if nothing changes.
///
/// Nobody gives a goal that is reached already, so conditions that `hold_already` count as none.
pub fn with_conditions(
    task: &Task,
    repo: &Repo,
    start: &TreeId,
    hold_already: bool,
) -> Result<Option<Task>> {
    let mut given = task.config.get(&task.name).cloned().unwrap_or_default();
    let has_conditions = !task.conditions.tests.is_empty()
        || flags::merge(&given)?
            .keys()
            .any(|key| CONDITIONS.contains(&key.as_str()));
    if !task.is_one_off || is_only_tidying(task) || (has_conditions && !hold_already) {
        return Ok(None);
    }
    let mut stricter = task.clone();
    let mut turn_on = |key: &str, condition: &mut bool| {
        if !given.iter().any(|flag| flags::sets_only(flag, &[key])) {
            *condition = true;
            given.push(format!("{key}=true"));
        }
    };
    if may_change_code(task, repo, start)? {
        turn_on("reproduce", &mut stricter.conditions.reproduce);
    }
    turn_on("require-signal", &mut stricter.conditions.require_signal);
    let first = task.agents.first.clone().or_else(agent::first_installed);
    if let Some(preset) = first.filter(|it| it.preset().is_some())
        && task.conditions.reviewer.is_none()
        && !task.agents.declines_review
    {
        given.push(format!(
            "reviewer={}",
            serde_json::Value::from(preset.to_string())
        ));
        stricter.conditions.reviewer = Some(preset);
    }
    stricter.config.insert(task.name.clone(), given);
    Ok((stricter.conditions != task.conditions).then_some(stricter))
}

fn may_change_code(task: &Task, repo: &Repo, tree: &TreeId) -> Result<bool> {
    let mut sources = Vec::from_iter(repo.entries(tree)?.into_iter().map(|(path, _)| path));
    sources.retain(|path| path.has_extension("rs"));
    Ok(task.rules.level(Kind::CodeEdited, None) < Level::Forbid
        && rules::closed_among(task, &sources).len() < sources.len())
}

/// For the built-in agent, no warning left is all that a goal can mean.
fn is_only_tidying(task: &Task) -> bool {
    task.agents.first == Some(Agent::Fix) && Linters::of(task).any()
}
