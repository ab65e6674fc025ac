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
pub mod list;
pub mod log;
pub mod merge;
pub mod prune;
pub mod remove;
pub mod report;
pub mod schema;
pub mod show;
mod side_by_side;
pub mod status;
pub mod stop;
pub mod task;
