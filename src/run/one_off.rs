//! A task from one sentence. Nobody gives a goal that is reached already, so if all its conditions
//! hold at the start, they say too little.

use anyhow::Result;

use crate::checks::rules;
use crate::config::flags;
use crate::git::Repo;
use crate::model::agent::Agent;
use crate::model::id::TreeId;
use crate::model::linters::Linters;
use crate::model::reason::Kind;
use crate::model::rules::Level;
use crate::model::task::Task;

/// The task as `--config reproduce=true --config require-signal=true` would make it, which is also
/// how a run remembers that. A key that the user gave stays. `None` if nothing changes.
pub fn with_test_and_signal(task: &Task, repo: &Repo, start: &TreeId) -> Result<Option<Task>> {
    if !task.is_one_off || is_only_tidying(task) {
        return Ok(None);
    }
    let mut stricter = task.clone();
    let mut given = task.config.get(&task.name).cloned().unwrap_or_default();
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
