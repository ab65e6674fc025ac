//! Runs pipelines in worktrees, several at once, and sums them up.

use std::sync::Mutex;

use anyhow::Result;

use crate::cli::TaskArgs;
use crate::commands::Context;
use crate::error::Exit;
use crate::event::{Finished, word};
use crate::process;
use crate::queue::{self, Pipeline};
use crate::run::{self, Handover};
use crate::view::{self, Live, Tone};

/// How a pipeline ended.
struct Ended<'a> {
    stages: &'a Pipeline,
    exit: Exit,
    /// The closing word of the last stage that ran, unless there was an error.
    closing: Option<Finished>,
}

pub fn side_by_side(
    context: &Context,
    args: &TaskArgs,
    handover: &Handover,
    pipelines: &[Pipeline],
) -> Result<Exit> {
    let (terminal, is_many) = (context.terminal, pipelines.len() > 1);
    let run = |stages| {
        let name = &queue::goal(stages).name;
        let live = Live::new(terminal, name, is_many);
        match run::in_worktree(handover, stages, args.branch.as_deref(), &live) {
            Ok(outcome) => Ended {
                stages,
                exit: outcome.exit(),
                closing: live.closing(),
            },
            Err(error) => {
                let exit = Exit::of(&error);
                terminal.error(&if is_many {
                    error.context(name.clone())
                } else {
                    error
                });
                Ended {
                    stages,
                    exit,
                    closing: None,
                }
            }
        }
    };
    let waiting = Mutex::new(pipelines.iter());
    let next = || {
        waiting
            .lock()
            .ok()?
            .next()
            .filter(|_| process::check_interrupt().is_ok())
    };
    let work = || std::iter::from_fn(next).map(run).collect::<Vec<_>>();
    let ended: Vec<_> = std::thread::scope(|scope| {
        let jobs = args.jobs.map_or(1, usize::from).min(pipelines.len());
        // As much as the main thread has, for deeply nested source.
        let spawn = |_| {
            std::thread::Builder::new()
                .stack_size(8 << 20)
                .spawn_scoped(scope, work)
        };
        let workers = (0..jobs).map(spawn).collect::<Result<Vec<_>, _>>()?;
        let results = workers.into_iter().map(|worker| worker.join());
        anyhow::Ok(
            results
                .flat_map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect(),
        )
    })?;
    if is_many {
        let mut rows: Vec<_> = pipelines
            .iter()
            .map(|stages| summary_row(stages, &ended))
            .collect();
        rows.sort();
        let table = view::history::table(
            &["task", "outcome", "iterations", "time", "cost", "branch"],
            rows,
        );
        terminal.status(Tone::Plain, "Summary", table.trim_end());
    }
    let skipped = (ended.len() < pipelines.len()).then_some(Exit::Interrupted);
    Ok(ended
        .iter()
        .map(|ended| ended.exit)
        .chain(skipped)
        .max()
        .unwrap_or(Exit::Done))
}

fn summary_row(stages: &Pipeline, ended: &[Ended]) -> Vec<String> {
    let names: Vec<_> = stages.iter().map(|stage| stage.name.as_str()).collect();
    let bare = |outcome: &str| [outcome, "", "", "", ""].map(String::from);
    let cells = match ended
        .iter()
        .find(|ended| std::ptr::eq(ended.stages, stages))
        .map(|ended| &ended.closing)
    {
        None => bare("not started"),
        Some(None) => bare("error"),
        Some(Some(closing)) => [
            word(closing.outcome),
            closing.iterations.to_string(),
            view::seconds(closing.seconds),
            view::cost(closing.usage),
            closing.branch.clone().unwrap_or_default(),
        ],
    };
    [names.join(" → ")].into_iter().chain(cells).collect()
}
