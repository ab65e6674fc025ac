//! A file for each subcommand.

pub mod abort;
pub mod add;
pub mod approve;
pub mod bisect;
pub mod check;
pub mod completions;
pub mod demo;
pub mod hint;
pub mod hook;
pub mod init;
mod invocation;
pub mod list;
pub mod log;
pub mod merge;
pub mod pr;
pub mod prune;
pub mod remove;
pub mod report;
pub mod schema;
mod sentence;
pub mod show;
mod side_by_side;
pub mod status;
pub mod stop;
pub mod task;
