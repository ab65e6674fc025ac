//! From the arguments to an exit code.

use std::ffi::OsString;

use anyhow::Result;
use clap::FromArgMatches;

use super::args::{Cli, Command, Global, MessageFormat};
use super::commands::{
    abort, add, approve, bisect, check, completions, demo, hint, hook, init, list, log, merge, pr,
    prune, remove, report, schema, show, status, stop, task,
};
use super::context::Context;
use super::help;
use crate::checkout::{self, Cache};
use crate::model::progress::WarningsOnly;
use crate::run::merge::MergeOptions;
use crate::ui::{Format, Live, Terminal, Tone, Verbosity};
use crate::util::error::{Exit, refuse};
use crate::{cargo, process};

/// A shell's code for a command that could not be run.
const CANNOT_RUN: i32 = 127;

/// `args` does not include the program's own name.
pub fn run(args: &[OsString]) -> i32 {
    match run_as_helper(args) {
        None => run_as_command(args),
        Some(Ok(code)) => code,
        Some(Err(error)) => {
            Terminal::new(Format::Human, Verbosity::Quiet).labelled(
                Tone::Bad,
                "error",
                &format!("{error:#}"),
            );
            CANNOT_RUN
        }
    }
}

/// We start our own executable as the guard, the host and the sandbox of a child, as the demo's agent, and in
/// place of cargo, rustc or rustdoc. Returns `None` if this process is none of those.
fn run_as_helper(args: &[OsString]) -> Option<Result<i32>> {
    if let Some(result) = cargo::act_as_cargo(args) {
        return Some(result);
    }
    let (first, rest) = args.split_first()?;
    #[cfg(target_os = "linux")]
    if first == process::landlock::FLAG {
        return Some(process::landlock::main(rest));
    }
    if first == process::guard::FLAG {
        Some(process::guard::main(rest))
    } else if first == process::host::FLAG {
        Some(process::host::main())
    } else if first == demo::SCRIPTED_AGENT {
        Some(demo::act_as_agent())
    } else {
        cargo::act_as_compiler(args)
            .or_else(|| cargo::act_as_rustdoc(args))
            .map(Ok)
    }
}

fn run_as_command(args: &[OsString]) -> i32 {
    // Cargo passes on the subcommand's own name.
    let args = args.strip_prefix(&["ralph".into()]).unwrap_or(args);
    let Cli { command, global } = match help::command()
        .try_get_matches_from([OsString::from("cargo-ralph")].iter().chain(args))
        .and_then(|it| Cli::from_arg_matches(&it))
    {
        Ok(cli) => cli,
        Err(error) => {
            error.print().ok();
            // To the caller of a Stop hook, exit code 2 would mean "go on working".
            let is_hook = args.first().is_some_and(|first| first == "hook");
            return if is_hook {
                error.exit_code().min(1)
            } else {
                error.exit_code()
            };
        }
    };
    let terminal = open_terminal(&global);
    let context = Context {
        terminal: &terminal,
        manifest_path: global.manifest_path,
        package: global.package.as_deref(),
    };
    let exit = match process::catch_interrupts().and_then(|()| dispatch(&context, command)) {
        Ok(exit) => exit,
        Err(error) => {
            terminal.error(&error);
            Exit::of(&error)
        }
    };
    exit as i32
}

fn open_terminal(global: &Global) -> Terminal {
    match global.color {
        clap::ColorChoice::Auto => {}
        clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
    }
    let format = match global.message_format {
        MessageFormat::Human => Format::Human,
        MessageFormat::Json => Format::Json,
    };
    let verbosity = if global.quiet {
        Verbosity::Quiet
    } else if global.verbose > 0 {
        Verbosity::Verbose
    } else {
        Verbosity::Normal
    };
    Terminal::new(format, verbosity)
}

/// An agent must not steer a run, whether its own or another.
fn verify_only_reads_in_a_call(command: &Command) -> Result<()> {
    use Command::*;
    let only_reads = matches!(
        command,
        Check { .. } | List { .. } | Log { .. } | Show(_) | Status { .. } | Hook { .. } | Schema
    );
    if only_reads || std::env::var_os("RALPH_TASK").is_none() {
        return Ok(());
    }
    Err(refuse(
        "`RALPH_TASK` shows that this is an agent's call, where only `check`, `list`, `log`, `show` and `status` work",
        "an agent turns to a person with a line that starts with `RALPH_REQUEST:` or `RALPH_BLOCKED:`",
    ))
}

/// Finishes what a killed command has left. One that is about to fill the cache makes room there too.
fn tidy_up(context: &Context, command: &Command) -> Result<()> {
    let live = Live::new(context.terminal, "");
    if std::env::var_os("RALPH_TASK").is_some() {
        return context.visit().map_or(Ok(()), |it| {
            it.tear_down_after_crashes(&WarningsOnly(&live))
        });
    }
    let Ok(repo) = context.repo() else {
        return Ok(());
    };
    let cache = Cache::of(&repo);
    checkout::tear_down_after_crashes(&cache, &WarningsOnly(&live))?;
    if matches!(command, Command::Task(_) | Command::Check { .. }) {
        checkout::tidy_cache(&cache)?;
    }
    Ok(())
}

fn dispatch(context: &Context, command: Command) -> Result<Exit> {
    verify_only_reads_in_a_call(&command)?;
    if let Err(error) = tidy_up(context, &command) {
        context.terminal.labelled(
            Tone::Doubtful,
            "warning",
            &format!("could not tidy the cache folder: {error:#}"),
        );
    }
    match command {
        Command::Task(args) => task::run(context, &args),
        Command::Check(args) => check::run(context, &args),
        Command::List { names: true } if !context.terminal.is_json() => list::names(context),
        Command::List { .. } => list::run(context),
        Command::Status { name } => status::run(context, name.as_deref()),
        Command::Log {
            choice,
            follow: true,
        } => log::follow(context, &choice),
        Command::Log { choice, .. } => log::run(context, &choice),
        Command::Pr { name, force } => pr::run(context, name.as_deref(), force),
        Command::Show(args) => show::run(context, &args),
        Command::Approve { name, attempt } => approve::run(context, name.as_deref(), attempt),
        Command::Hint { text, name } => hint::run(context, name.as_deref(), &text),
        Command::Stop { name } => stop::run(context, name.as_deref()),
        Command::Merge {
            name,
            squash,
            message,
            force,
        } => merge::run(
            context,
            name.as_deref(),
            MergeOptions {
                squash,
                message: message.as_deref(),
                force,
            },
        ),
        Command::Abort { name } => abort::run(context, name.as_deref()),
        Command::Bisect(args) => bisect::run(context, &args),
        Command::Report(args) => report::run(context, &args),
        Command::Prune(args) => prune::run(context, &args),
        Command::Init => init::run(context),
        Command::Add {
            new_name,
            goal,
            tests,
            config,
        } => add::run(context, &new_name, &goal, &tests, &config.flags),
        Command::Remove { name } => remove::run(context, &name),
        Command::Hook { name } => Ok(hook::run(context, name.as_deref())),
        Command::Demo { agent } => demo::run(context, agent),
        Command::Completions { shell } => completions::run(context, shell),
        Command::Schema => schema::run(context),
    }
}
