//! `cargo ralph` calls a coding agent in a loop until cargo and git prove a task done.
//!
//! docs/architecture.md is the map of these modules.

mod agent;
mod cargo;
mod checkout;
mod checks;
mod cli;
mod config;
mod evaluate;
mod git;
mod journal;
mod model;
mod process;
mod run;
mod syntax;
mod ui;
mod util;

fn main() {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    std::process::exit(cli::run(&args));
}
