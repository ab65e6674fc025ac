//! Builds the start commit in a fresh checkout while the agent thinks. That leaves the proof its
//! dependencies, and tells how the other builds fared at the start.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crate::cargo::{self, Builds, Workspace};
use crate::evaluate::baseline::Baseline;
use crate::worktree::{Access, WorkingCopy};

pub enum Prepared {
    /// With how the other builds fared.
    Fully(Builds),
    /// The call ended first. The dependencies that were finished by then are kept.
    Partly,
    /// The proof will meet the same error, and report it.
    Failed,
}

/// Builds for as long as `call` takes.
pub fn prepare_during<T>(
    source: &WorkingCopy<impl Access>,
    workspace: &Workspace,
    baseline: &Baseline,
    call: impl FnOnce() -> T,
) -> (T, Prepared) {
    let task = baseline.task();
    let scratch = WorkingCopy::scratch(source, workspace, baseline.tree(), task.outward_reach());
    let Ok((_checkout, workspace)) = scratch else {
        return (call(), Prepared::Failed);
    };
    let stop = AtomicBool::new(false);
    thread::scope(|scope| {
        let builder = scope.spawn(|| cargo::build_ahead(&workspace, &task.selection, &stop));
        let result = call();
        stop.store(true, Ordering::Relaxed);
        match builder.join() {
            Ok(Ok(Some(builds))) => (result, Prepared::Fully(builds)),
            Ok(Ok(None)) => (result, Prepared::Partly),
            _ => (result, Prepared::Failed),
        }
    })
}
