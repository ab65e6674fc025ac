//! `merge` and `abort`.

use std::fs::File;
use std::rc::Rc;

use anyhow::Result;

use super::{Context, open_branch};
use crate::error::{Exit, refuse};
use crate::git::{Head, Repo};
use crate::journal::{self, Stored};
use crate::run::{self, MergeOptions};
use crate::view::{Live, Tone};

fn claim(context: &Context, name: Option<&str>) -> Result<(Rc<Repo>, Vec<Stored>, File)> {
    let repo = context.repo()?;
    let lock = journal::lock_checkout(&repo)?;
    let runs = open_branch(&repo, name)?;
    if let Some(live) = runs.iter().find(|run| run.address.is_live()) {
        return Err(refuse(
            format!("the run of `{}` is still at work", live.state.name()),
            "wait for it, or end it with `cargo ralph stop`",
        ));
    }
    if runs.iter().any(|run| {
        repo.worktree(&run.state.started.branch)
            .is_some_and(|worktree| worktree.root() == repo.root())
    }) {
        return Err(refuse(
            "this is the run's own worktree, which is about to be removed",
            "run this command in your checkout",
        ));
    }
    Ok((repo, runs, lock))
}

fn place(head: &Head) -> String {
    head.branch
        .clone()
        .unwrap_or_else(|| format!("the detached HEAD {}", head.commit.short()))
}

pub fn merge(context: &Context, name: Option<&str>, options: &MergeOptions) -> Result<Exit> {
    let (repo, runs, _lock) = claim(context, name)?;
    let goal = &runs[runs.len() - 1].state.terms().pipeline;
    let head = run::merge(
        &repo,
        &runs,
        options,
        &Live::new(context.terminal, goal, false),
    )?;
    context.terminal.status(
        Tone::Good,
        "Merged",
        &format!(
            "{goal} into {}, now at {}",
            place(&head),
            head.commit.short()
        ),
    );
    Ok(Exit::Done)
}

pub fn abort(context: &Context, name: Option<&str>) -> Result<Exit> {
    let (repo, runs, _lock) = claim(context, name)?;
    let state = &runs[runs.len() - 1].state;
    run::abort(
        &repo,
        &runs,
        &Live::new(context.terminal, state.name(), false),
    )?;
    let message = format!(
        "{}; you are on {}, and `cargo ralph log {}` still shows the run",
        state.terms().pipeline,
        place(&repo.head()?),
        state.name()
    );
    context.terminal.status(Tone::Good, "Aborted", &message);
    Ok(Exit::Done)
}
