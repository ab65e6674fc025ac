//! The part of `cargo ralph task` that runs several pipelines, `--jobs` at a time.

use std::sync::{Mutex, OnceLock};
use std::thread;
use std::vec::IntoIter;

use anyhow::Result;

use super::invocation::Invocation;
use crate::model::pipeline::Pipeline;
use crate::process;

use crate::ui::tables::{self, PipelineEnd};
use crate::ui::{Live, Tone};
use crate::util::error::Exit;

/// A job gets as much stack as the main thread has, for parsing deeply nested source.
const STACK_SIZE: usize = 8 << 20;

pub fn run(invocation: &Invocation, pipelines: &[Pipeline], at_a_time: usize) -> Result<Exit> {
    // A result stays empty if an interrupt comes before its pipeline's turn.
    let results = Vec::from_iter(pipelines.iter().map(|_| OnceLock::new()));
    let work = |queue: &Mutex<IntoIter<usize>>| {
        let next = || queue.lock().ok()?.next();
        while let Some(at) = next().filter(|_| process::check_interrupt().is_ok()) {
            results[at].get_or_init(|| run_one(invocation, &pipelines[at]));
        }
    };
    let (measured, others): (Vec<_>, Vec<_>) =
        (0..pipelines.len()).partition(|&at| has_metric(&pipelines[at]));
    let (measured, others) = (
        Mutex::new(measured.into_iter()),
        Mutex::new(others.into_iter()),
    );
    let at_a_time = at_a_time.min(pipelines.len());
    if at_a_time > 1 {
        process::share_cores(at_a_time)?;
    }
    thread::scope(|scope| {
        for _ in 0..at_a_time {
            thread::Builder::new()
                .stack_size(STACK_SIZE)
                .spawn_scoped(scope, || work(&others))?;
        }
        anyhow::Ok(())
    })?;
    // Builds and agents of other jobs would disturb a measure, so these have the machine to themselves.
    work(&measured);

    let mut worst = Exit::Done;
    let mut ends = Vec::new();
    for (pipeline, result) in pipelines.iter().zip(results) {
        let (exit, end) = result
            .into_inner()
            .unwrap_or((Exit::Interrupted, PipelineEnd::NotStarted));
        worst = worst.max(exit);
        ends.push((pipeline, end));
    }
    invocation
        .terminal
        .status(Tone::Plain, "Summary", tables::pipelines(&ends).trim_end());
    Ok(worst)
}

fn has_metric(pipeline: &Pipeline) -> bool {
    let mut stages = pipeline.stages().iter();
    stages.any(|stage| stage.conditions.metric.is_some())
}

/// An error is shown at once, and does not stop the other pipelines.
fn run_one(invocation: &Invocation, pipeline: &Pipeline) -> (Exit, PipelineEnd) {
    let name = &pipeline.last_stage().name;
    let (terminal, mut invocation) = (invocation.terminal, invocation.clone());
    // Each pipeline gets a folder within that of `--worktree`.
    invocation
        .options
        .folder
        .iter_mut()
        .for_each(|it| it.push(name));
    let live = Live::prefixed(terminal, name);
    match invocation.run(pipeline, &live) {
        Ok(outcome) => match live.last_summary() {
            Some(summary) => (outcome.exit(), PipelineEnd::Finished(Box::new(summary))),
            None => (outcome.exit(), PipelineEnd::Error),
        },
        Err(error) => {
            let error = error.context(name.clone());
            terminal.error(&error);
            (Exit::of(&error), PipelineEnd::Error)
        }
    }
}
