//! The part of `cargo ralph task` that runs several pipelines, `--jobs` at a time.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::Result;

use super::invocation::Invocation;
use crate::model::pipeline::Pipeline;
use crate::process;

use crate::ui::tables::{self, PipelineEnd};
use crate::ui::{Live, Tone};
use crate::util::error::Exit;

/// A job gets as much stack as the main thread has, for parsing deeply nested source.
const STACK_SIZE: usize = 8 << 20;

struct Jobs<'a> {
    invocation: &'a Invocation<'a>,
    pipelines: &'a [Pipeline],
    /// The position of the next pipeline that no job has taken.
    next: AtomicUsize,
    /// A slot for each pipeline, which stays empty if an interrupt came before its turn.
    results: Vec<OnceLock<(Exit, PipelineEnd)>>,
}

pub fn run(invocation: &Invocation, pipelines: &[Pipeline], at_a_time: usize) -> Result<Exit> {
    let jobs = Jobs {
        invocation,
        pipelines,
        next: AtomicUsize::new(0),
        results: pipelines.iter().map(|_| OnceLock::new()).collect(),
    };
    let at_a_time = at_a_time.min(pipelines.len());
    if at_a_time > 1 {
        process::share_cores(at_a_time)?;
    }
    thread::scope(|scope| {
        for _ in 0..at_a_time {
            thread::Builder::new()
                .stack_size(STACK_SIZE)
                .spawn_scoped(scope, || jobs.work())?;
        }
        anyhow::Ok(())
    })?;
    // Builds and agents of other jobs would disturb a measure, so these have the machine to themselves.
    for (pipeline, result) in pipelines.iter().zip(&jobs.results) {
        if has_metric(pipeline) && process::check_interrupt().is_ok() {
            result.get_or_init(|| jobs.run_one(pipeline));
        }
    }

    let mut worst = Exit::Done;
    let mut ends = Vec::new();
    for (pipeline, result) in pipelines.iter().zip(jobs.results) {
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

impl Jobs<'_> {
    fn work(&self) {
        while process::check_interrupt().is_ok() {
            let position = self.next.fetch_add(1, Ordering::Relaxed);
            let Some(pipeline) = self.pipelines.get(position) else {
                return;
            };
            if !has_metric(pipeline) {
                self.results[position].get_or_init(|| self.run_one(pipeline));
            }
        }
    }

    /// An error is shown at once, and does not stop the other pipelines.
    fn run_one(&self, pipeline: &Pipeline) -> (Exit, PipelineEnd) {
        let name = &pipeline.last_stage().name;
        let (terminal, mut invocation) = (self.invocation.terminal, self.invocation.clone());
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
}
