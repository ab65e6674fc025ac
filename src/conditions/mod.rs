//! The conditions that are read off a checkout. Tests are the verdict's, and the proofs that need
//! a second checkout or an agent are the judge's and the run's.

mod checklist;
mod checks;
mod file_lines;
mod fmt;
mod lints;

use std::time::Duration;

use anyhow::Result;

use crate::cargo::Workspace;
use crate::change::Id;
use crate::git::Repo;
use crate::progress::Progress;
use crate::reason::Reason;
use crate::task::Task;

const ALL: [Condition; 6] = [
    checklist::CONDITION,
    file_lines::CONDITION,
    fmt::CONDITION,
    lints::CLIPPY,
    lints::DOC,
    checks::CONDITION,
];

struct Condition {
    /// What the prompt says of it. Nothing if the task does not ask for it.
    words: fn(&Task) -> Vec<String>,
    /// Refuses a task for which it could never be judged.
    verify: fn(&Task, &Workspace) -> Result<()>,
    unmet: fn(&Task, &Scene) -> Result<Vec<Reason>>,
}

pub struct Scene<'a> {
    pub workspace: &'a Workspace,
    pub repo: &'a Repo,
    pub tree: &'a Id,
    pub timeout: Duration,
    pub progress: &'a dyn Progress,
}

fn requested(task: &Task) -> impl Iterator<Item = &'static Condition> {
    ALL.iter()
        .filter(move |condition| !(condition.words)(task).is_empty())
}

pub fn words(task: &Task) -> Vec<String> {
    ALL.iter()
        .flat_map(|condition| (condition.words)(task))
        .collect()
}

pub fn verify(task: &Task, workspace: &Workspace) -> Result<()> {
    requested(task).try_for_each(|condition| (condition.verify)(task, workspace))
}

pub fn unmet(task: &Task, scene: &Scene) -> Result<Vec<Reason>> {
    Ok(requested(task)
        .map(|condition| (condition.unmet)(task, scene))
        .collect::<Result<Vec<_>>>()?
        .concat())
}

fn said_if(wanted: bool, words: &str) -> Vec<String> {
    wanted.then(|| words.into()).into_iter().collect()
}

fn verify_component(workspace: &Workspace, subcommand: &str, component: &str) -> Result<()> {
    match workspace
        .cargo(subcommand)
        .arg("--version")
        .run()?
        .succeeded()
    {
        true => Ok(()),
        false => Err(crate::error::refuse(
            format!("the task asks for `{subcommand}`, and `cargo {subcommand}` is not installed"),
            format!("run `rustup component add {component}`"),
        )),
    }
}
