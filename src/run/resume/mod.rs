//! Takes up a run again, in three steps. `plan` decides each of them.
//!
//! 1. `reopen` gets the checkout back onto the run's branch.
//! 2. `recover` finishes an iteration that a crash or an interrupt cut short.
//! 3. `go_on` commits a person's edits, and starts the loop with the task as it is now.
//!
//! The first two never read the manifest, since the checkout may hold an attempt that no rule has
//! seen.

mod go_on;
mod plan;
mod recover;
mod reopen;

pub(super) use go_on::{go_on, restate_finished};
pub(super) use recover::recover;
pub use reopen::reopen;
