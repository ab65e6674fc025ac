//! The command line, and a file for each command. They wire the other parts together.

mod args;
mod commands;
mod context;
mod dispatch;
mod help;

pub use dispatch::run;
