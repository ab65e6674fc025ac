//! Runs test programs on several threads, until one shows a failure that the plan stops at.

use std::panic::resume_unwind;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::outcome::Outcomes;
use super::programs::Program;
use super::run_options::TestPlan;
use crate::model::layout::TargetId;

const MOST_THREADS: usize = 256;

pub struct TargetRun {
    pub target: TargetId,
    pub outcomes: Outcomes,
    pub took: Duration,
    /// Whether it has a failure that the plan stops at.
    pub stops: bool,
}

/// A program that has begun is left to finish. Cut short, it could leave a lock or a server behind.
pub fn run(
    programs: impl Iterator<Item = Program> + Send,
    plan: &TestPlan,
    jobs: Option<usize>,
    run: impl Fn(&Program) -> Result<Outcomes> + Sync,
) -> Result<Vec<TargetRun>> {
    let (programs, is_stopped) = (Mutex::new(programs), AtomicBool::new(false));
    let next = || {
        let mut programs = programs.lock().ok()?;
        if is_stopped.load(Ordering::Relaxed) {
            return None;
        }
        programs.find(|it| (plan.wants)(it.target()))
    };
    let work = || {
        let mut runs = Vec::new();
        while let Some(program) = next() {
            let (target, began) = (program.target().clone(), Instant::now());
            let outcomes = run(&program)?;

            let mut failures = outcomes.iter().filter(|(_, it)| it.status.is_failure());
            let stops = failures.any(|(label, _)| (plan.stops_at)(&target, label));
            is_stopped.fetch_or(stops, Ordering::Relaxed);
            let took = began.elapsed();
            runs.push(TargetRun {
                target,
                outcomes,
                took,
                stops,
            });
        }
        anyhow::Ok(runs)
    };

    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        let count = jobs.unwrap_or(cores).min(MOST_THREADS);
        // All threads start before any is waited for.
        let threads = Vec::from_iter((0..count).map(|_| scope.spawn(work)));
        let mut runs = Vec::new();
        for thread in threads {
            runs.extend(thread.join().unwrap_or_else(|it| resume_unwind(it))?);
        }
        Ok(runs)
    })
}
