//! The loop, and the life of a run around it.
//!
//! | step | file |
//! |---|---|
//! | which run or task is meant | `lookup`, `request` |
//! | where it works | `branch`, `stages` |
//! | beginning and going on | `start`, `resume`, with `opening` |
//! | the loop | `driver`, and `iterate`, which uses `call`, `verdict` and `review` |
//! | what a person does | `approve`, `persons_work` |
//! | the end | `merge`, `close` |
//! | judging without a loop | `gate`, `in_call`, `hook`, `bisect`, `preview` |
//! | runs of earlier releases | `migration` |
//!
//! Each step is in the journal before it changes the run's branch, and `resume` can go on from any
//! point in between. docs/architecture.md lists the invariants.

pub mod approve;
pub mod bisect;
mod blocked_items;
mod branch;
mod briefing;
mod call;
pub mod close;
mod commits;
mod driver;
#[cfg(test)]
mod examples;
pub mod gate;
pub mod hook;
pub mod in_call;
mod iterate;
pub mod lookup;
pub mod merge;
pub mod migration;
mod one_off;
mod opening;
mod persons_work;
pub mod preview;
pub mod request;
mod resume;
mod review;
mod reviewers_tests;
mod session;
pub mod stages;
mod start;
mod usage_limit;
mod verdict;
mod workplace;

pub use workplace::Options;
