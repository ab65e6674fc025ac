//! The command line. The doc comments here are the help that users read.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum};

use crate::model::agent::Agent;
use crate::model::pipeline::Shard;

const HOOK_EXAMPLE: &str = concat!(
    "Example, in .claude/settings.json:\n  ",
    r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "#,
    r#""command": "cargo ralph hook fix-auth", "timeout": 900}]}]}}"#
);

fn examples(commands: &[&str]) -> String {
    let title = if commands.len() == 1 {
        "Example"
    } else {
        "Examples"
    };
    format!("{title}:\n  {}", commands.join("\n  "))
}

/// Runs a coding agent in a loop until cargo and git prove the task done.
#[derive(Parser)]
#[command(
    name = "cargo-ralph",
    bin_name = "cargo ralph",
    version,
    after_help = examples(&["cargo ralph demo"])
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Global {
    /// Path to Cargo.toml
    #[arg(long, global = true, value_name = "PATH")]
    pub manifest_path: Option<PathBuf>,
    /// The package whose task is meant, where two use one name
    #[arg(long, short, global = true)]
    pub package: Option<String>,
    /// With `json`, standard output has only JSON lines
    #[arg(long, global = true, value_name = "FORMAT", default_value = "human")]
    pub message_format: MessageFormat,
    /// Print no status lines
    #[arg(long, short, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Print every step, and all that the agent does
    #[arg(long, short, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
    /// When to use colours
    #[arg(
        long,
        global = true,
        value_name = "WHEN",
        env = "CARGO_TERM_COLOR",
        default_value = "auto"
    )]
    pub color: ColorChoice,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum MessageFormat {
    Human,
    Json,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run or resume tasks
    #[command(after_help = examples(&[
        "cargo ralph task fix-auth",
        "cargo ralph task --all --jobs 4",
        "cargo ralph task --goal \"A token still works after it has expired.\"",
        "cargo ralph task --issue 7 --pr",
"cargo ralph task fix-auth --config clippy=true",
    ]))]
    Task(TaskArgs),
    /// Judge the working tree with no agent; exit 0 if the task is done
    #[command(after_help = examples(&[
        "cargo ralph check fix-auth",
        "cargo ralph check --base origin/main",
        "cargo ralph check --base origin/main --allow dependency",
    ]))]
    Check(CheckArgs),
    /// List the tasks
    #[command(after_help = examples(&["cargo ralph list"]))]
    List {
        /// Print only their names
        #[arg(long)]
        names: bool,
    },
    /// Say where the open runs stand
    #[command(after_help = examples(&["cargo ralph status"]))]
    Status {
        /// Only this task
        name: Option<String>,
    },
    /// List the iterations of a run
    #[command(after_help = examples(&["cargo ralph log fix-auth", "cargo ralph log --follow"]))]
    Log {
        #[command(flatten)]
        choice: RunChoice,
        /// Show a live run as it goes on, until it ends
        #[arg(long, short)]
        follow: bool,
    },
    /// Show the diff of a run, or one attempt with its diff and reasons
    #[command(after_help = examples(&["cargo ralph show fix-auth", "cargo ralph show fix-auth 2 --prompt"]))]
    Show(ShowArgs),
    /// Agree to the changes that a run has asked about
    #[command(after_help = examples(&[
        "cargo ralph approve fix-auth",
        "cargo ralph approve fix-auth --attempt 2",
    ]))]
    Approve {
        /// The task. By default, that of this branch or of the only open run
        name: Option<String>,
        /// Take back this rolled-back iteration, approve what it was denied, and judge it again
        #[arg(long, value_name = "N")]
        attempt: Option<usize>,
    },
    /// Add to the prompts of a run, which reopens a finished one
    #[command(after_help = examples(&["cargo ralph hint \"The clock is in seconds.\""]))]
    Hint {
        /// What to tell the agent
        text: String,
        /// The task, where several runs are open
        #[arg(long = "task", value_name = "NAME")]
        name: Option<String>,
    },
    /// Stop live runs after their current iteration
    #[command(after_help = examples(&["cargo ralph stop"]))]
    Stop {
        /// Only this task
        name: Option<String>,
    },
    /// Bring a run into your branch
    #[command(after_help = examples(&["cargo ralph merge fix-auth --squash"]))]
    Merge {
        /// The task. By default, that of this branch or of the only open run
        name: Option<String>,
        /// Make one commit through git, with your hooks and signing
        #[arg(long)]
        squash: bool,
        /// The message of that commit
        #[arg(
            long,
            short,
            value_name = "TEXT",
            requires = "squash",
            allow_hyphen_values = true
        )]
        message: Option<String>,
        /// Merge a run that is not complete
        #[arg(long)]
        force: bool,
    },
    /// Push a run, and open or update a draft pull request
    #[command(after_help = examples(&["cargo ralph pr fix-auth"]))]
    Pr {
        /// The task. By default, that of this branch or of the only open run
        name: Option<String>,
        /// Offer a run that is not complete
        #[arg(long)]
        force: bool,
    },
    /// Close a run without merging it, and remove its branch and its checkout
    #[command(after_help = examples(&["cargo ralph abort fix-auth"]))]
    Abort {
        /// The task. By default, that of this branch or of the only open run
        name: Option<String>,
    },
    /// Find the first iteration at which a test or a command goes bad
    #[command(after_help = examples(&[
        "cargo ralph bisect fix-auth --test logout --with tests/logout.rs",
        "cargo ralph bisect fix-auth -- cargo run --example smoke",
    ]))]
    Bisect(BisectArgs),
    /// Write a run as one HTML page, or as a pull request's description
    #[command(after_help = examples(&[
        "cargo ralph report fix-auth --output run.html",
        "cargo ralph report fix-auth --format markdown",
    ]))]
    Report(ReportArgs),
    /// Delete the journals, logs and refs of merged and aborted runs
    #[command(after_help = examples(&["cargo ralph prune --older-than 30d"]))]
    Prune(PruneArgs),
    /// Write a first task, from the installed agent and the failing tests
    #[command(after_help = examples(&["cargo ralph init"]))]
    Init,
    /// Add a task to Cargo.toml
    #[command(after_help = examples(&[
        "cargo ralph add fix-auth --goal \"Refuse expired tokens.\" --test expired_token",
    ]))]
    Add {
        /// Letters, digits, `-` and `_`
        #[arg(value_name = "NAME")]
        new_name: String,
        /// What to achieve, in prose
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        goal: String,
        /// A filter for the tests that must pass
        #[arg(long = "test", value_name = "FILTER")]
        tests: Vec<String>,
        #[command(flatten)]
        config: Config,
    },
    /// Take a task out of Cargo.toml
    #[command(after_help = examples(&["cargo ralph remove fix-auth"]))]
    Remove {
        /// The task
        name: String,
    },
    /// Act as Claude Code's Stop hook: block stopping until `check` passes
    #[command(after_help = HOOK_EXAMPLE)]
    Hook { name: Option<String> },
    /// Run the loop on a sample project in a temporary folder, with no account
    #[command(after_help = examples(&[
        "cargo ralph demo",
        "cargo ralph demo --agent claude",
    ]))]
    Demo {
        /// A real agent for `fix-auth`, in place of the scripted attempts
        #[arg(long, value_parser = parse_agent)]
        agent: Option<Agent>,
    },
    /// Print a completion script for your shell
    #[command(after_help = examples(&["source <(cargo ralph completions bash)"]))]
    Completions { shell: clap_complete::Shell },
    /// Print the JSON Schema of the manifest's tables
    #[command(after_help = examples(&["cargo ralph schema > ralph.schema.json"]))]
    Schema,
}

#[derive(Args, Default)]
pub struct TaskArgs {
    /// The tasks. With none, the open run or the only task
    #[arg(id = "name", value_name = "NAME")]
    pub names: Vec<String>,
    /// Run every task
    #[arg(long, conflicts_with_all = ["name", "one_off"])]
    pub all: bool,
    /// How many tasks run side by side
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Run only this machine's share of the tasks, K from 1
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// Put the run's checkout in this new or empty folder, in place of the cache folder
    #[arg(long, value_name = "DIR", require_equals = true)]
    pub worktree: Option<Option<PathBuf>>,
    /// The branch to work on, in place of ralph/NAME
    #[arg(long, value_name = "BRANCH")]
    pub branch: Option<String>,
    /// claude, codex, gemini, opencode, fix, or a command [env: CARGO_RALPH_AGENT]
    #[arg(long, value_parser = parse_agent)]
    pub agent: Option<Agent>,
    /// The model for a preset [env: CARGO_RALPH_MODEL]
    #[arg(long)]
    pub model: Option<String>,
    /// The most iterations in this invocation
    #[arg(long, value_name = "N")]
    pub max_iterations: Option<NonZeroUsize>,
    /// Confine the agent and its code, even if the task says otherwise
    #[arg(long)]
    pub sandbox: bool,
    /// Let the agent and its code run with your rights
    #[arg(long, conflicts_with = "sandbox")]
    pub no_sandbox: bool,
    /// Print the prompt and call no agent
    #[arg(long)]
    pub dry_run: bool,
    /// The goal of a one-off task that no manifest declares
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        group = "one_off"
    )]
    pub goal: Option<String>,
    /// The same from a file, or with `-` from standard input
    #[arg(long, value_name = "PATH", group = "one_off")]
    pub goal_file: Option<PathBuf>,
    /// The same from an issue, which `gh` fetches
    #[arg(long, value_name = "N|URL", group = "one_off", value_parser = parse_issue)]
    pub issue: Option<String>,
    /// Open a draft pull request once the task is complete
    #[arg(long)]
    pub pr: bool,
    /// A filter for the tests that the one-off task must make pass
    #[arg(long = "test", value_name = "FILTER", requires = "one_off")]
    pub tests: Vec<String>,
    #[command(flatten)]
    pub config: Config,
}

#[derive(Args)]
pub struct CheckArgs {
    /// The task
    pub name: Option<String>,
    /// Take the terms, rules and passing tests from the merge base with this revision
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    /// Let findings of this kind through with a warning, as when a maintainer has agreed
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    pub allow: Vec<String>,
    /// Build and test with your rights
    #[arg(long)]
    pub no_sandbox: bool,
    #[command(flatten)]
    pub config: Config,
}

#[derive(Args, Default)]
pub struct Config {
    /// Set any key of the task, in TOML
    #[arg(long = "config", value_name = "KEY=VALUE")]
    pub flags: Vec<String>,
}

#[derive(Args, Default)]
pub struct RunChoice {
    /// The task. By default, that of this branch or of the latest run
    pub name: Option<String>,
    /// An earlier run of the task, by its id
    #[arg(long, value_name = "ID")]
    pub run: Option<String>,
}

#[derive(Args)]
pub struct ShowArgs {
    #[command(flatten)]
    pub choice: RunChoice,
    /// The iteration, as `log` numbers it. By default, all that the run has kept
    #[arg(value_name = "N")]
    pub iteration: Option<usize>,
    /// Also print the prompt
    #[arg(long, requires = "iteration")]
    pub prompt: bool,
    /// Also print what the agent and the reviewer wrote
    #[arg(long, requires = "iteration")]
    pub transcript: bool,
}

#[derive(Args)]
pub struct BisectArgs {
    #[command(flatten)]
    pub choice: RunChoice,
    /// An iteration is bad if a test matching this filter fails
    #[arg(
        long,
        value_name = "FILTER",
        required_unless_present = "command",
        conflicts_with = "command"
    )]
    pub test: Option<String>,
    /// A file or folder to carry, as it is today, into every iteration
    #[arg(long, value_name = "PATH")]
    pub with: Vec<PathBuf>,
    /// An iteration is bad if this command fails; exit code 125 skips it
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<String>,
}

#[derive(Args)]
pub struct PruneArgs {
    /// Keep what is younger
    #[arg(long, value_name = "AGE", default_value = "30d", value_parser = humantime::parse_duration)]
    pub older_than: Duration,
    /// Only say what would go
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct ReportArgs {
    #[command(flatten)]
    pub choice: RunChoice,
    /// The file to write, in place of standard output
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// By default html, or markdown for a FILE that ends in .md
    #[arg(long)]
    pub format: Option<ReportFormat>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ReportFormat {
    Html,
    #[value(alias = "md")]
    Markdown,
}

fn parse_issue(text: &str) -> Result<String, String> {
    let is_valid = text.starts_with("http") || text.trim_start_matches('#').parse::<u64>().is_ok();
    is_valid
        .then(|| text.into())
        .ok_or("expected a number or a URL".into())
}

/// Reads the name of an agent, or else a command line.
pub fn parse_agent(text: &str) -> Result<Agent, String> {
    if let Some(agent) = Agent::named(text) {
        return Ok(agent);
    }
    match shlex::split(text) {
        Some(words) if words.first().is_some_and(|program| !program.is_empty()) => {
            Ok(Agent::Command(words))
        }
        _ => Err("expected a preset, `fix`, or a command with its quotes closed".into()),
    }
}
