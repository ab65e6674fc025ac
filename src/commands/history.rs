//! `status`, `log` and `show`.

use anyhow::Result;
use serde_json::json;

use super::{Context, chosen_run, is_named};
use crate::cli::{RunChoice, ShowArgs};
use crate::error::{Exit, refuse};
use crate::event::{Event, Iteration};
use crate::git::Repo;
use crate::verdict::Verdict;
use crate::view::{history, json};
use crate::{journal, text};

const LONGEST_PATCH: usize = 16 << 20;

pub fn status(context: &Context, name: Option<String>) -> Result<Exit> {
    let (repo, terminal) = (context.repo()?, context.terminal);
    let mut runs = journal::open_runs(&repo)?;
    runs.retain(|run| name.as_ref().is_none_or(|name| is_named(run, name)));
    if runs.is_empty() {
        match chosen_run(
            &repo,
            &RunChoice {
                name: name.clone(),
                run: None,
            },
        ) {
            Ok(latest) => runs.push(latest),
            Err(error) if name.is_some() => return Err(error),
            Err(_) if terminal.json => {}
            Err(_) => {
                terminal.print("No task has been run here. Start one with `cargo ralph task NAME`.")
            }
        }
    }
    for run in runs {
        let (state, usage) = (&run.state, run.state.spent.usage());
        match terminal.json {
            false => terminal.print(&history::status(&run)),
            true => terminal.print_json(&json!({
                "reason": "run-status",
                "task": state.name(),
                "run": run.address.run,
                "branch": state.started.branch,
                "state": state.standing(run.address.is_live()),
                "outcome": state.finished.as_ref().map(|finished| finished.outcome),
                "iterations": state.iterations.len(),
                "commit": state.checkpoint,
                "score": state.score(),
                "tokens": usage.tokens,
                "cost": usage.cost,
            })),
        }
    }
    Ok(Exit::Done)
}

pub fn log(context: &Context, choice: &RunChoice) -> Result<Exit> {
    let run = chosen_run(&*context.repo()?, choice)?;
    match context.terminal.json {
        true => run
            .records
            .iter()
            .filter_map(json::line)
            .for_each(|line| context.terminal.print_json(&line)),
        false => context.terminal.print(&history::log(&run)),
    }
    Ok(Exit::Done)
}

/// What an attempt changed, whether it was kept or not.
pub(super) fn patch(repo: &Repo, iteration: &Iteration, limit: usize) -> Result<String> {
    if iteration.verdict == Verdict::Unchanged {
        return Ok(String::new());
    }
    // A clone may have fetched the journal and not every attempt.
    match repo.parent_of(&iteration.commit) {
        Ok(parent) => repo.patch(&repo.tree_of(&parent)?, &iteration.tree, limit),
        Err(_) => Ok(
            "This clone lacks the commit. Fetch it: git fetch origin 'refs/ralph/*:refs/ralph/*'\n"
                .into(),
        ),
    }
}

pub fn show(context: &Context, args: &ShowArgs) -> Result<Exit> {
    let repo = context.repo()?;
    let run = chosen_run(
        &repo,
        &RunChoice {
            name: Some(args.name.clone()),
            run: args.run.clone(),
        },
    )?;
    let found = run.records.iter().find_map(|record| match &record.event {
        Event::IterationFinished(iteration) if iteration.iteration == args.iteration => {
            Some((record, iteration))
        }
        _ => None,
    });
    let name = run.state.name();
    let (record, iteration) = found.ok_or_else(|| {
        let help = format!(
            "it has {}; `cargo ralph log {name}` lists them",
            text::count(run.state.iterations.len(), "iteration")
        );
        refuse(
            format!("the run of `{name}` has no iteration {}", args.iteration),
            help,
        )
    })?;
    let patch = patch(&repo, iteration, LONGEST_PATCH)?;
    let asked = [
        (args.prompt, "prompt", "Prompt", "prompt.md"),
        (args.transcript, "transcript", "Transcript", "agent.log"),
        (
            args.transcript,
            "review",
            "The reviewer's transcript",
            "review.log",
        ),
    ];
    let read = |file| {
        std::fs::read(run.address.iteration_file(args.iteration, file))
            .ok()
            .map(|bytes| text::decode(&bytes))
    };
    let extras: Vec<_> = asked
        .into_iter()
        .filter(|(wanted, ..)| *wanted)
        .filter_map(|(_, key, title, file)| Some((key, title, read(file)?)))
        .collect();
    if (args.prompt || args.transcript) && extras.is_empty() {
        context
            .terminal
            .warn("prompts and transcripts stay in the clone where the run was made");
    }
    if let Some(mut line) = json::line(record).filter(|_| context.terminal.json) {
        line["diff"] = patch.into();
        extras
            .into_iter()
            .for_each(|(key, _, text)| line[key] = text.into());
        context.terminal.print_json(&line);
    } else {
        context.terminal.print(&history::show(
            name,
            iteration,
            &patch,
            &extras
                .into_iter()
                .map(|(_, title, text)| (title, text))
                .collect::<Vec<_>>(),
        ));
    }
    Ok(Exit::Done)
}
