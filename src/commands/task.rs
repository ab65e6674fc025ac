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
    let wanted = with_begun_stages(wanted, &repo, &catalog, open.as_ref())?;
    let all = queue::pipelines(wanted, &|name, needer| needed(&catalog, name, needer))?;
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
        (None, [], _) => match declared.iter().enumerate().find(|(at, name)| declared[..*at].contains(name)) {
            Some((_, name)) => Err(refuse(
                format!("two manifests declare a task `{name}`, and each would need the branch `ralph/{name}`"),
                "rename one, or run one package's tasks at a time with `-p`",
            )),
            None => declared.iter().map(|name| catalog.task(name, package)).collect(),
        },
        (None, names, _) => names.iter().map(|name| catalog.task(name, package)).collect(),
    }
}

/// Tasks that share a need share a branch, so resuming one means first finishing those that began there before it.
fn with_begun_stages(wanted: Vec<Task>, repo: &Repo, catalog: &Catalog, open: Option<&Stored>) -> Result<Vec<Task>> {
    let ([goal], Some(open)) = (&wanted[..], open) else { return Ok(wanted) };
    let mut runs = journal::open_runs(repo)?;
    runs.retain(|run| run.state.started.branch == open.state.started.branch);
    let begun = runs.iter().map(|run| &run.state.terms().task).take_while(|task| task.name != goal.name);
    let begun = begun.filter_map(|task| catalog.task(&task.name, task.package.as_deref()).ok());
    Ok(begun.chain([goal.clone()]).collect())
}

/// A package's own task comes before another of that name.
fn needed(catalog: &Catalog, name: &str, needer: &Task) -> Result<Task> {
    let owners: Vec<_> = catalog.names().filter(|(other, _)| *other == name).map(|(_, owner)| owner).collect();
    if owners.is_empty() {
        let names = || catalog.names().map(|(name, _)| name);
        let help = match text::nearest(name, names()) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => format!("the tasks are {}", text::listing(names())),
        };
        return Err(refuse(format!("`{}` needs `{name}`, which is no task", needer.name), help));
    }
    catalog.task(name, needer.package.as_deref().filter(|package| owners.contains(&Some(package))))
}

/// Prints for each pipeline the prompt of its first stage that is not finished.
fn preview(context: &Context, project: &Project, pipelines: &[Pipeline], open: Option<&Stored>) -> Result<Exit> {
    let (repo, runs, head) = (&project.repo, journal::runs(&project.repo, None)?, project.repo.head()?.commit);
    let is_finished =
        |task: &Task| runs.iter().any(|run| run.state.name() == task.name && run.is_finished_in(repo, &head));
    for stages in pipelines {
        let begun = open.and_then(|run| stages.iter().position(|stage| stage.name == run.state.name()));
        let mut ahead = stages[begun.filter(|_| open.is_some_and(|run| is_here(repo, run))).unwrap_or(0)..].iter();
        let task = ahead.find(|stage| !is_finished(stage)).unwrap_or(queue::goal(stages));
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

/// How a pipeline ended.
struct Ended<'a> {
    stages: &'a Pipeline,
    exit: Exit,
    /// The closing word of the last stage that ran, unless there was an error.
    closing: Option<Finished>,
}

fn side_by_side(context: &Context, args: &TaskArgs, handover: &Handover, pipelines: &[Pipeline]) -> Result<Exit> {
    let (terminal, is_many) = (context.terminal, pipelines.len() > 1);
    let run = |stages| {
        let name = &queue::goal(stages).name;
        let live = Live::new(terminal, name, is_many);
        match run::in_worktree(handover, stages, args.branch.as_deref(), &live) {
            Ok(outcome) => Ended { stages, exit: outcome.exit(), closing: live.closing() },
            Err(error) => {
                let exit = Exit::of(&error);
                terminal.error(&if is_many { error.context(name.clone()) } else { error });
                Ended { stages, exit, closing: None }
            }
        }
    };
    let waiting = Mutex::new(pipelines.iter());
    let next = || waiting.lock().ok()?.next().filter(|_| process::check_interrupt().is_ok());
    let work = || std::iter::from_fn(next).map(run).collect::<Vec<_>>();
    let ended: Vec<_> = std::thread::scope(|scope| {
        let jobs = args.jobs.map_or(1, usize::from).min(pipelines.len());
        // As much as the main thread has, for deeply nested source.
        let spawn = |_| std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work);
        let workers = (0..jobs).map(spawn).collect::<Result<Vec<_>, _>>()?;
        let results = workers.into_iter().map(|worker| worker.join());
        anyhow::Ok(results.flat_map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect())
    })?;
    if is_many {
        let mut rows: Vec<_> = pipelines.iter().map(|stages| summary_row(stages, &ended)).collect();
        rows.sort();
        let table = view::history::table(&["task", "outcome", "iterations", "time", "cost", "branch"], rows);
        terminal.status(Tone::Plain, "Summary", table.trim_end());
    }
    let skipped = (ended.len() < pipelines.len()).then_some(Exit::Interrupted);
    Ok(ended.iter().map(|ended| ended.exit).chain(skipped).max().unwrap_or(Exit::Done))
}

fn summary_row(stages: &Pipeline, ended: &[Ended]) -> Vec<String> {
    let names: Vec<_> = stages.iter().map(|stage| stage.name.as_str()).collect();
    let bare = |outcome: &str| [outcome, "", "", "", ""].map(String::from);
    let cells = match ended.iter().find(|ended| std::ptr::eq(ended.stages, stages)).map(|ended| &ended.closing) {
        None => bare("not started"),
        Some(None) => bare("error"),
        Some(Some(closing)) => [
            word(closing.outcome),
            closing.iterations.to_string(),
            view::seconds(closing.seconds),
            view::cost(closing.usage),
            closing.branch.clone().unwrap_or_default(),
        ],
    };
    [names.join(" → ")].into_iter().chain(cells).collect()
}
