//! `task`: run or resume one task, or many side by side.

use std::sync::Mutex;

use anyhow::Result;

use super::{Context, is_here, is_named};
use crate::cli::{self, TaskArgs};
use crate::error::{Exit, refuse};
use crate::event::{Finished, word};
use crate::git::Repo;
use crate::journal::{self, Stored};
use crate::manifest::{Catalog, Overrides};
use crate::project::Project;
use crate::queue::{self, Pipeline};
use crate::run::{self, Handover};
use crate::task::Task;
use crate::view::{self, Live, Tone};
use crate::{process, text};

pub fn run(context: &Context, args: &TaskArgs) -> Result<Exit> {
    let repo = context.repo()?;
    let overrides = overrides(args)?;
    let mut names = args.names.clone();
    if names.is_empty() && !args.all {
        names.extend(args.goal.as_deref().map(name_for));
    }
    let open = open_run(&repo, &names, args)?;
    if names.is_empty() && !args.all {
        names.extend(open.as_ref().map(|run| run.state.terms().pipeline.clone()));
    }
    let lock = (!args.dry_run).then(|| journal::lock_checkout(&repo)).transpose()?;
    let resumes_here = open.as_ref().filter(|run| {
        is_here(&repo, run) || !(run.state.terms().worktree || args.worktree || args.all || names.len() > 1)
    });
    if let Some(run) = resumes_here.filter(|_| !args.dry_run) {
        run::reopen(&repo, run, &Live::new(context.terminal, run.state.name(), false))?;
    }

    let project = context.project_in(repo.clone())?;
    repo.verify_idle()?;
    let catalog = project.catalog(overrides)?;
    let wanted = wanted(context, args, &names, &catalog, open.as_ref())?;
    let all = queue::pipelines(wanted, &|name, needer| {
        catalog.task(name, needer.package.as_deref()).or_else(|_| catalog.task(name, None))
    })?;
    let is_many = all.len() > 1;
    if is_many && args.branch.is_some() {
        return Err(refuse(
            "`--branch` names one branch, and these tasks each need their own",
            "run them one by one, or leave it out",
        ));
    }
    let pipelines = args.shard.map_or(all.clone(), |shard| shard.select(all));
    if args.dry_run {
        return preview(context, &project, &pipelines, open.as_ref());
    }
    let in_worktree = is_many
        || resumes_here.is_none()
            && (args.worktree
                || open
                    .as_ref()
                    .is_some_and(|run| run.state.terms().worktree || repo.branch(&run.state.started.branch).is_some()));
    match &pipelines[..] {
        [] => {
            context.terminal.status(Tone::Good, "Complete", "this shard has no task");
            Ok(Exit::Done)
        }
        [stages] if !in_worktree => Ok(run::in_place(
            repo,
            stages,
            args.branch.as_deref(),
            &Live::new(context.terminal, &queue::goal(stages).name, false),
        )?
        .exit()),
        _ => {
            let handover = Handover::take(&project, &pipelines.iter().flatten().collect::<Vec<_>>())?;
            drop(lock);
            side_by_side(context, args, &handover, &pipelines)
        }
    }
}

fn overrides(args: &TaskArgs) -> Result<Overrides> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    let from_env = variable("CARGO_RALPH_AGENT").map(|text| {
        cli::agent(&text)
            .map_err(|why| refuse(format!("CARGO_RALPH_AGENT is not valid: {why}"), "correct it, or unset it"))
    });
    Ok(Overrides {
        agent: args.agent.clone().map(Ok).or(from_env).transpose()?,
        model: args.model.clone().or_else(|| variable("CARGO_RALPH_MODEL")),
        max_iterations: args.max_iterations,
    })
}

/// The same goal gives the same name, so that the same command resumes.
fn name_for(goal: &str) -> String {
    let words = goal.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(5);
    let name: String = words
        .collect::<Vec<_>>()
        .join("-")
        .to_lowercase()
        .chars()
        .filter(|c| c.is_alphanumeric() || *c == '-')
        .take(20)
        .collect();
    if name.is_empty() { "one-off".into() } else { name.trim_end_matches('-').into() }
}

/// The open run that this command goes on with, if it is about just one.
fn open_run(repo: &Repo, names: &[String], args: &TaskArgs) -> Result<Option<Stored>> {
    let mut open = journal::open_runs(repo)?;
    open.retain(|run| run.address.folder.exists() || repo.branch(&run.state.started.branch).is_some());
    let wanted = match names {
        [name] => open.iter().rfind(|run| is_named(run, name)),
        [] if args.all && open.iter().all(|run| !run.state.terms().worktree) => {
            open.iter().rfind(|run| is_here(repo, run))
        }
        [] if !args.all => open.iter().rfind(|run| is_here(repo, run)).or(open.last().filter(|_| open.len() == 1)),
        _ => None,
    };
    // A later stage may have taken the branch on.
    let branch = wanted.map(|run| run.state.started.branch.clone());
    Ok(open.into_iter().rfind(|run| Some(&run.state.started.branch) == branch.as_ref()))
}

fn wanted(
    context: &Context,
    args: &TaskArgs,
    names: &[String],
    catalog: &Catalog,
    open: Option<&Stored>,
) -> Result<Vec<Task>> {
    let package = context.global.package.as_deref();
    let declared: Vec<_> = catalog
        .names()
        .filter(|(_, owner)| package.is_none() || *owner == package)
        .map(|(name, _)| name.to_owned())
        .collect();
    let is_declared = |name: &String| catalog.names().any(|(other, _)| other == name);
    let one_off =
        open.map(|run| &run.state.terms().task).filter(|task| task.is_one_off && names == [task.name.clone()]);
    match (&args.goal, names, one_off) {
        (Some(_), [name], _) if is_declared(name) => Err(refuse(
            format!("the task `{name}` is declared in the manifest, with its own goal"),
            "give the one-off task another name",
        )),
        (Some(goal), [name], _) => Ok(vec![catalog.undeclared(name, goal, &args.tests)?]),
        (Some(_), ..) => Err(refuse("`--goal` makes one task", "give at most one name")),
        (None, [name], Some(task)) if !is_declared(name) => {
            Ok(vec![catalog.undeclared(name, &task.goal, &task.conditions.tests)?])
        }
        (None, [], _) if declared.is_empty() => {
            Err(refuse("the manifest declares no task", "let `cargo ralph init` propose one, or pass `--goal`"))
        }
        (None, [], _) if declared.len() > 1 && !args.all => {
            Err(refuse("name a task, or pass `--all`", format!("the tasks are {}", text::listing(declared))))
        }
        (None, [], _) => declared.iter().map(|name| catalog.task(name, package)).collect(),
        (None, names, _) => names.iter().map(|name| catalog.task(name, package)).collect(),
    }
}

fn preview(context: &Context, project: &Project, pipelines: &[Pipeline], open: Option<&Stored>) -> Result<Exit> {
    for task in pipelines.iter().map(queue::goal) {
        let open = open.filter(|run| run.state.name() == task.name && is_here(&project.repo, run));
        let prompt = run::preview(project, task, open, &Live::new(context.terminal, &task.name, false))?;
        match context.terminal.json {
            true => context
                .terminal
                .print_json(&serde_json::json!({ "reason": "prompt", "task": task.name, "prompt": prompt })),
            false => context.terminal.print(&text::printable(&prompt)),
        }
    }
    Ok(Exit::Done)
}

fn side_by_side(context: &Context, args: &TaskArgs, handover: &Handover, pipelines: &[Pipeline]) -> Result<Exit> {
    let (terminal, is_many) = (context.terminal, pipelines.len() > 1);
    let waiting = Mutex::new(pipelines.iter());
    let work = || {
        let next = || waiting.lock().ok()?.next().filter(|_| process::check_interrupt().is_ok());
        let run = |stages: &Pipeline| {
            let (name, live) =
                (queue::goal(stages).name.clone(), Live::new(terminal, &queue::goal(stages).name, is_many));
            let outcome = run::in_worktree(handover, stages, args.branch.as_deref(), &live);
            let exit = outcome.as_ref().map_or_else(Exit::of, |outcome| outcome.exit());
            let closing = live.closing().filter(|_| outcome.is_ok());
            outcome
                .err()
                .into_iter()
                .for_each(|error| terminal.error(&if is_many { error.context(name.clone()) } else { error }));
            (name, exit, closing)
        };
        std::iter::from_fn(next).map(run).collect::<Vec<_>>()
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let jobs = args.jobs.map_or(1, usize::from).min(pipelines.len());
        // As much as the main thread has, for deeply nested source.
        let workers = (0..jobs)
            .map(|_| std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work))
            .collect::<Result<Vec<_>, _>>()?;
        anyhow::Ok(
            workers
                .into_iter()
                .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect(),
        )
    })?;
    results.sort_by(|a, b| a.0.cmp(&b.0));
    if is_many {
        let rows = results.iter().map(|(name, _, closing)| summary_row(name, closing.as_ref())).collect();
        terminal.status(
            Tone::Plain,
            "Summary",
            view::history::table(&["task", "outcome", "iterations", "time", "cost", "branch"], rows).trim_end(),
        );
    }
    let skipped = (results.len() < pipelines.len()).then_some(Exit::Interrupted);
    Ok(results.iter().map(|(_, exit, _)| *exit).chain(skipped).max().unwrap_or(Exit::Done))
}

fn summary_row(name: &str, closing: Option<&Finished>) -> Vec<String> {
    let cells = closing.map(|closing| {
        let branch = closing.branch.clone().unwrap_or_default();
        [
            word(closing.outcome),
            closing.iterations.to_string(),
            view::seconds(closing.seconds),
            view::cost(closing.usage),
            branch,
        ]
    });
    [name.to_owned()].into_iter().chain(cells.unwrap_or_else(|| ["error", "", "", "", ""].map(String::from))).collect()
}
