//! `cargo ralph`: parses the command line, dispatches, and turns the result into an exit code.

mod agent;
mod bisect;
mod cargo;
mod change;
mod checklist;
mod cli;
mod commands;
mod conditions;
mod error;
mod event;
mod evidence;
mod files;
mod gate;
mod git;
mod journal;
mod judge;
mod layout;
mod manifest;
mod paths;
mod process;
mod progress;
mod project;
mod prompt;
mod queue;
mod reason;
mod rules;
mod run;
mod state;
mod stop;
mod syntax;
mod task;
mod text;
mod untracked;
mod verdict;
mod view;

use std::ffi::OsString;

use clap::Parser;

use cli::{Cli, MessageFormat};
use error::Exit;
use view::{Terminal, Tone};

fn main() {
    let args: Vec<OsString> = std::env::args_os().skip(1).collect();
    std::process::exit(helper(&args).unwrap_or_else(|| command(&args)));
}

/// The parts that our executable plays when we start it ourselves.
fn helper(args: &[OsString]) -> Option<i32> {
    let played = match args.split_first()? {
        (flag, rest) if flag == process::guard::FLAG => process::guard::main(rest),
        (flag, _) if flag == commands::demo::SCRIPTED => commands::demo::scripted_attempt(),
        _ => return cargo::doctest::stand_in(args),
    };
    Some(played.unwrap_or_else(|error| {
        Terminal::new(false, true, false).labelled(Tone::Bad, "error", &format!("{error:#}"));
        127
    }))
}

fn command(args: &[OsString]) -> i32 {
    // Cargo passes on the subcommand's own name.
    let args = args.strip_prefix(&["ralph".into()]).unwrap_or(args);
    let Cli { command, global } =
        match Cli::try_parse_from([OsString::from("cargo-ralph")].iter().chain(args)) {
            Ok(cli) => cli,
            Err(error) => {
                error.print().ok();
                // To a Stop hook's caller, 2 would mean "go on working".
                return if args.first().is_some_and(|first| first == "hook") {
                    error.exit_code().min(1)
                } else {
                    error.exit_code()
                };
            }
        };
    match global.color {
        clap::ColorChoice::Auto => {}
        clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
    }
    let terminal = Terminal::new(
        global.message_format == MessageFormat::Json,
        global.quiet,
        global.verbose > 0,
    );
    let context = commands::Context {
        global,
        terminal: &terminal,
    };
    let result = process::catch_interrupts().and_then(|()| commands::dispatch(&context, command));
    result.unwrap_or_else(|error| {
        terminal.error(&error);
        Exit::of(&error)
    }) as i32
}

/// Property tests give the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        rng_seed: RngSeed::Fixed(0x5eed),
        failure_persistence: None,
        ..Config::default()
    }
}
