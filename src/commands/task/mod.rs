//! `task`: run or resume one task, or many.

mod choose;
mod side_by_side;

use anyhow::Result;

use self::choose::{name_for, needed, open_run, wanted, with_begun_stages};
use self::side_by_side::side_by_side;
use super::{Context, is_here};
use crate::cli::{self, TaskArgs};
use crate::error::{Exit, refuse};
use crate::journal::{self, Stored};
use crate::manifest::Overrides;
use crate::project::Project;
use crate::queue::{self, Pipeline};
use crate::run::{self, Handover};
use crate::task::Task;
use crate::text;
use crate::view::{Live, Tone};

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
    let lock = (!args.dry_run)
        .then(|| journal::lock_checkout(&repo))
        .transpose()?;
    let resumes_here = open.as_ref().filter(|run| {
        is_here(&repo, run)
            || !(run.state.terms().worktree || args.worktree || args.all || names.len() > 1)
    });
    if let Some(run) = resumes_here.filter(|_| !args.dry_run) {
        run::reopen(
            &repo,
            run,
            &Live::new(context.terminal, run.state.name(), false),
        )?;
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
    let is_elsewhere = |run: &Stored| {
        run.state.terms().worktree || repo.branch(&run.state.started.branch).is_some()
    };
    let in_worktree = is_many
        || resumes_here.is_none() && (args.worktree || open.as_ref().is_some_and(is_elsewhere));
    match &pipelines[..] {
        [] => {
            context
                .terminal
                .status(Tone::Good, "Complete", "this shard has no task");
            Ok(Exit::Done)
        }
        [stages] if !in_worktree => {
            let live = Live::new(context.terminal, &queue::goal(stages).name, false);
            Ok(run::in_place(repo, stages, args.branch.as_deref(), &live)?.exit())
        }
        _ => {
            let handover =
                Handover::take(&project, &pipelines.iter().flatten().collect::<Vec<_>>())?;
            drop(lock);
            side_by_side(context, args, &handover, &pipelines)
        }
    }
}

fn overrides(args: &TaskArgs) -> Result<Overrides> {
    let variable = |name| {
        std::env::var(name)
            .ok()
            .filter(|value| !value.trim().is_empty())
    };
    let from_env = variable("CARGO_RALPH_AGENT").map(|text| {
        cli::agent(&text).map_err(|why| {
            refuse(
                format!("CARGO_RALPH_AGENT is not valid: {why}"),
                "correct it, or unset it",
            )
        })
    });
    Ok(Overrides {
        agent: args.agent.clone().map(Ok).or(from_env).transpose()?,
        model: args.model.clone().or_else(|| variable("CARGO_RALPH_MODEL")),
        max_iterations: args.max_iterations,
    })
}

/// Prints for each pipeline the prompt of its first stage that is not finished.
fn preview(
    context: &Context,
    project: &Project,
    pipelines: &[Pipeline],
    open: Option<&Stored>,
) -> Result<Exit> {
    let (repo, runs, head) = (
        &project.repo,
        journal::runs(&project.repo, None)?,
        project.repo.head()?.commit,
    );
    let is_finished = |task: &Task| {
        runs.iter()
            .any(|run| run.state.name() == task.name && run.is_finished_in(repo, &head))
    };
    for stages in pipelines {
        let begun = open.and_then(|run| {
            stages
                .iter()
                .position(|stage| stage.name == run.state.name())
        });
        let mut ahead = stages[begun
            .filter(|_| open.is_some_and(|run| is_here(repo, run)))
            .unwrap_or(0)..]
            .iter();
        let task = ahead
            .find(|stage| !is_finished(stage))
            .unwrap_or(queue::goal(stages));
        let open = open.filter(|run| run.state.name() == task.name && is_here(&project.repo, run));
        let prompt = run::preview(
            project,
            task,
            open,
            &Live::new(context.terminal, &task.name, false),
        )?;
        match context.terminal.json {
            true => context.terminal.print_json(
                &serde_json::json!({ "reason": "prompt", "task": task.name, "prompt": prompt }),
            ),
            false => context.terminal.print(&text::printable(&prompt)),
        }
    }
    Ok(Exit::Done)
}
