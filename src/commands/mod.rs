//! A file for each subcommand, which wires the parts together.

mod add;
mod bisect;
mod check;
mod close;
mod completions;
pub mod demo;
mod history;
mod hook;
mod init;
mod list;
mod prune;
mod report;
mod steer;
mod task;

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use crate::cargo::{self, Isolation};
use crate::cli::{Command, Global, RunChoice};
use crate::error::{Exit, refuse};
use crate::git::Repo;
use crate::journal::{self, Stored};
use crate::layout::Package;
use crate::project::Project;
use crate::run::MergeOptions;
use crate::view::Terminal;
use crate::{manifest, text};

pub struct Context<'a> {
    pub global: Global,
    pub terminal: &'a Terminal,
}

pub fn dispatch(context: &Context, command: Command) -> Result<Exit> {
    match command {
        Command::Task(args) => task::run(context, &args),
        Command::Check { name, base } => check::run(context, name.as_deref(), base.as_deref()),
        Command::List { names } => list::run(context, names),
        Command::Status { name } => history::status(context, name),
        Command::Log(choice) => history::log(context, &choice),
        Command::Show(args) => history::show(context, &args),
        Command::Hint { text, name } => steer::hint(context, name.as_deref(), &text),
        Command::Stop { name } => steer::stop(context, name.as_deref()),
        Command::Merge {
            name,
            squash,
            force,
        } => close::merge(context, name.as_deref(), &MergeOptions { squash, force }),
        Command::Abort { name } => close::abort(context, name.as_deref()),
        Command::Bisect(args) => bisect::run(context, &args),
        Command::Report(args) => report::run(context, &args),
        Command::Prune {
            older_than,
            dry_run,
        } => prune::run(context, older_than, dry_run),
        Command::Init => init::run(context),
        Command::Add {
            new_name,
            goal,
            tests,
        } => add::run(context, &new_name, &goal, &tests),
        Command::Hook { name } => Ok(hook::run(context, name.as_deref())),
        Command::Demo { agent } => demo::run(context, agent),
        Command::Completions { shell } => completions::run(context, shell),
        Command::Schema => print_schema(context.terminal),
    }
}

fn print_schema(terminal: &Terminal) -> Result<Exit> {
    let schema = manifest::table::schema();
    match terminal.json {
        true => terminal.print_json(&serde_json::json!({ "reason": "schema", "schema": schema })),
        false => terminal.print(&serde_json::to_string_pretty(&schema)?),
    }
    Ok(Exit::Done)
}

impl Context<'_> {
    fn manifest(&self) -> Result<PathBuf> {
        cargo::find_manifest(self.global.manifest_path.as_deref())
    }

    /// Needs no manifest, which a crashed run may have left broken or gone.
    fn repo(&self) -> Result<Rc<Repo>> {
        let folder = match &self.global.manifest_path {
            Some(path) if path.exists() => self.manifest()?.with_file_name(""),
            Some(path) => std::path::absolute(path)?.with_file_name(""),
            None => std::env::current_dir()?,
        };
        Repo::open(&folder)
            .map(Rc::new)
            .map_err(|error| self.manifest().err().unwrap_or(error))
    }

    /// The package that `-p` names.
    fn package<'p>(&self, project: &'p Project) -> Result<Option<&'p Package>> {
        let (Some(name), layout) = (&self.global.package, &project.workspace.layout) else {
            return Ok(None);
        };
        layout.package(name).map(Some).ok_or_else(|| {
            refuse(
                format!("`{name}` is no package of this workspace"),
                format!(
                    "its packages are {}",
                    text::listing(layout.packages.iter().map(|package| &package.name))
                ),
            )
        })
    }

    fn project(&self) -> Result<Project> {
        self.project_in(self.repo()?)
    }

    fn project_in(&self, repo: Rc<Repo>) -> Result<Project> {
        Project::load(repo, &self.manifest()?, Isolation::Subfolder)
    }
}

/// The run to read: the one named, or that of the current branch, or the latest.
fn chosen_run(repo: &Repo, choice: &RunChoice) -> Result<Stored> {
    let mut runs = journal::runs(repo, choice.name.as_deref())?;
    let ids: Vec<_> = runs
        .iter()
        .rev()
        .map(|run| run.address.run.clone())
        .collect();
    runs.retain(|run| choice.run.as_ref().is_none_or(|id| run.address.run == *id));
    let here = runs.iter().rposition(|run| is_here(repo, run));
    if let Some(at) = here.or(runs.len().checked_sub(1)) {
        return Ok(runs.swap_remove(at));
    }
    if let Some(id) = choice.run.as_ref().filter(|_| !ids.is_empty()) {
        return Err(refuse(
            format!("there is no run {id}"),
            format!("the runs are {}", text::listing(ids)),
        ));
    }
    let known: std::collections::BTreeSet<_> = journal::runs(repo, None)?
        .into_iter()
        .map(|run| run.address.task)
        .collect();
    let cause = choice
        .name
        .as_ref()
        .map_or("no task has been run here".into(), |name| {
            format!("there is no run of `{name}`")
        });
    Err(refuse(cause, match known.is_empty() {
        true => "start one with `cargo ralph task NAME`, or fetch those of another clone: `git fetch origin 'refs/ralph/*:refs/ralph/*'`".into(),
        false => format!("there are runs of {}", text::listing(known)),
    }))
}

fn is_here(repo: &Repo, run: &Stored) -> bool {
    run.state.closed.is_none() && repo.current_branch().as_ref() == Some(&run.state.started.branch)
}

fn is_named(run: &Stored, name: &str) -> bool {
    run.state.name() == name || run.state.terms().pipeline == name
}

/// The open runs of one branch, oldest first: of the task named, or of the current branch, or the only ones.
fn open_branch(repo: &Repo, name: Option<&str>) -> Result<Vec<Stored>> {
    let open = journal::open_runs(repo)?;
    let goals: std::collections::BTreeSet<_> =
        open.iter().map(|run| &run.state.terms().pipeline).collect();
    let is_local = |run: &&Stored| {
        repo.branch(&run.state.started.branch).is_some() && run.address.folder.exists()
    };
    let wanted = || {
        open.iter().filter(|run| {
            name.map_or(goals.len() == 1 || is_here(repo, run), |name| {
                is_named(run, name)
            })
        })
    };
    let Some(last) = wanted().rfind(is_local).or(wanted().next_back()) else {
        let cause = name.map_or_else(
            || {
                if goals.is_empty() {
                    "no run is open"
                } else {
                    "several runs are open"
                }
                .into()
            },
            |name| format!("no run of `{name}` is open"),
        );
        return Err(refuse(
            cause,
            if goals.is_empty() {
                "start one with `cargo ralph task NAME`".into()
            } else {
                format!("name one of {}", text::listing(goals))
            },
        ));
    };
    // Runs that came from other clones may share a branch's name and nothing else.
    let is_other_stage = |run: &Stored| {
        let in_line = repo.contains(&last.state.checkpoint, &run.state.checkpoint)
            || repo.contains(&run.state.started.start, &last.state.checkpoint);
        run.state.started.branch == last.state.started.branch
            && run.state.name() != last.state.name()
            && in_line
    };
    let together = |run: &&Stored| run.address.run == last.address.run || is_other_stage(run);
    Ok(open.iter().filter(together).cloned().collect())
}
