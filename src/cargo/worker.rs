//! One of the threads that take test programs from the queue and run them.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::deadlines::Deadlines;
use super::merging::Merging;
use super::outcome::Outcomes;
use super::plan::TestPlan;
use super::queue::TestQueue;
use super::run_options::{RunOptions, TestWatcher, Tests};
use super::tally::Tally;
use super::test_program::TestProgram;
use crate::model::layout::TargetId;
use crate::model::task::Task;

/// The results of one test program.
pub struct TargetRun {
    pub target: TargetId,
    pub outcomes: Outcomes,
    /// `None` if the program was stopped halfway.
    pub took: Option<Duration>,
}

/// Runs programs until the queue gives no more.
pub fn work(
    queue: &TestQueue,
    task: &Task,
    plan: &TestPlan,
    deadlines: &Deadlines,
    merging: &Merging,
    tally: &Tally,
) -> Result<Vec<TargetRun>> {
    let mut runs = Vec::new();
    while let Some(program) = queue.take() {
        let target = program.target();
        let early_stop = EarlyStop {
            target,
            plan,
            queue,
            tally,
        };
        let options = RunOptions {
            selection: &task.selection,
            timeouts: deadlines.for_tests(task, target),
            watcher: &early_stop,
        };
        let run = run_timed(&program, plan, merging, options)?;
        // Some failures, such as a crash, are in no log, so the watcher has not heard of them yet.
        for (label, outcome) in &run.outcomes {
            if outcome.status.is_failure() {
                early_stop.test_failed(label);
            }
        }
        if target.is_test_binary() {
            queue.binary_finished();
        }
        runs.push(run);
    }
    Ok(runs)
}

fn run_timed(
    program: &TestProgram,
    plan: &TestPlan,
    merging: &Merging,
    options: RunOptions,
) -> Result<TargetRun> {
    let began = Instant::now();
    let mut was_stopped = false;
    let outcomes = match program {
        TestProgram::Binary(binary) => binary.run(Tests::All, options)?,
        TestProgram::Doctests(doctests) => {
            let run = match plan.only {
                Some(test) => doctests.run_item_of(test, options)?,
                None if merging.is_on(doctests.target()) => doctests.run_merged(options)?,
                None => doctests.run(Tests::All, options)?,
            };
            was_stopped = run.was_stopped;
            run.outcomes
        }
    };
    Ok(TargetRun {
        target: program.target().clone(),
        outcomes,
        took: if was_stopped {
            None
        } else {
            Some(began.elapsed())
        },
    })
}

/// Stops the queue at the first failure that the plan stops at.
struct EarlyStop<'a> {
    target: &'a TargetId,
    plan: &'a TestPlan<'a>,
    queue: &'a TestQueue,
    tally: &'a Tally<'a>,
}

impl TestWatcher for EarlyStop<'_> {
    fn test_finished(&self) {
        self.tally.add(1);
    }

    fn test_failed(&self, label: &str) {
        // A failure in a binary is clearer than one in a doctest, and quicker to confirm. So a
        // doctest does not keep the binaries from having their turn.
        if self.target.is_doctests() && self.queue.has_unfinished_binaries() {
            return;
        }
        if (self.plan.stops_at)(self.target, label) {
            self.queue.stop();
        }
    }

    /// A binary is left to finish. Cut short, it could leave a lock or a server behind for the
    /// next run.
    fn wants_stop(&self) -> bool {
        self.target.is_doctests() && self.queue.is_stopped()
    }
}
