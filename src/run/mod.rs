//! The loop, and the life of a run around it.
//!
//! | step | file |
//! |---|---|
//! | which run or task is meant | `lookup`, `request` |
//! | where it works | `takeover`, `branch`, `in_worktree`, `stages` |
//! | beginning and going on | `start`, `resume` |
//! | the loop | `drive`, which uses `call`, `judge` and `review` |
//! | a person's yes | `approve`, `reinstate` |
//! | the end | `merge` and `abort` make a plan, which `handover` carries out with `close` |
//! | judging without a loop | `gate`, `in_call`, `hook`, `bisect`, `preview` |
//!
//! Each step is in the journal before, or right after, it touches the checkout. From any point in
//! between, `resume` can go on. docs/architecture.md lists the invariants.

pub mod abort;
mod agents_git;
pub mod approve;
pub mod bisect;
mod blocked_items;
mod branch;
mod briefing;
mod call;
mod close;
mod commits;
mod drive;
#[cfg(test)]
mod examples;
pub mod gate;
pub mod handover;
pub mod hook;
pub mod in_call;
pub mod in_worktree;
mod judge;
pub mod lookup;
pub mod merge;
mod one_off;
mod persons_work;
pub mod preview;
mod reinstate;
pub mod request;
pub mod resume;
mod review;
mod session;
mod settings;
pub mod stages;
mod start;
mod survey;
pub mod takeover;
mod usage_limit;
mod users_refs;
mod way_back;
mod workplace;
