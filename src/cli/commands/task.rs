//! `cargo ralph task`

use anyhow::Result;

use super::side_by_side;
use crate::cargo::Workspace;
use crate::cli::args::{TaskArgs, parse_agent};
use crate::cli::context::Context;
use crate::config::{Catalog, Overrides, flags};
use crate::git::Repo;
use crate::journal;
use crate::model::event::Location;
use crate::model::pipeline::Pipeline;
use crate::run::in_worktree::StartingPoint;
use crate::run::request::{Request, Resolved};
use crate::run::takeover::take_over;
use crate::run::{handover, preview, resume, stages};
use crate::ui::json::Message;
use crate::ui::{Live, Tone};
use crate::util::error::{Exit, refuse};
use crate::util::text;

pub fn run(context: &Context, args: &TaskArgs) -> Result<Exit> {
    let (repo, terminal) = (context.repo()?, context.terminal());
    let mut overrides = overrides(args)?;
    let live = Live::new(terminal, "");
    let mut takeover = None;
    if !args.dry_run {
        takeover = Some(take_over(&repo, &live)?);
        handover::finish_earlier(&repo, &live)?;
    }
    let request = Resolved::new(
        &repo,
        Request {
            names: &args.names,
            all: args.all,
            worktree: args.worktree,
            package: context.package_name(),
            goal: args.goal.as_deref(),
            tests: &args.tests,
        },
    )?;

    // A run is recovered before the manifest is read, since an unjudged attempt may have edited it.
    if !args.dry_run
        && let Some(run) = request.run_to_reopen()
    {
        resume::reopen(&repo, run, &Live::new(terminal, run.state.name()))?;
    }
    for run in journal::open_runs(&repo)? {
        overrides.go_on_from(run.state.task());
    }
    let workspace = context.workspace(&repo)?;
    repo.verify_idle()?;
    let mut pipelines = request.pipelines(&repo, &Catalog::read(&workspace, overrides)?)?;
    let mut location = request.location(&repo);
    if pipelines.len() > 1 {
        location = Location::Worktree;
        if args.branch.is_some() {
            return Err(refuse(
                "`--branch` names one branch, and these tasks each need their own",
                "run them one by one, or leave it out",
            ));
        }
    }
    if let Some(shard) = args.shard {
        pipelines = shard.select(pipelines);
    }

    match (pipelines.as_slice(), location) {
        _ if args.dry_run => print_prompts(context, &repo, &workspace, &request, &pipelines),
        ([], _) => {
            terminal.status(Tone::Good, "Complete", "this shard has no task");
            Ok(Exit::Done)
        }
        ([pipeline], Location::InPlace) => {
            let live = Live::new(terminal, &pipeline.last_stage().name);
            Ok(stages::run_in_place(&repo, pipeline, args.branch.as_deref(), &live)?.exit())
        }
        _ => {
            let starting_point = StartingPoint::capture(&repo, &workspace, &pipelines)?;
            // From here on, the user's checkout is free for other commands.
            drop(takeover);
            side_by_side::run(terminal, args, &starting_point, &pipelines)
        }
    }
}

/// A flag beats its environment variable.
fn overrides(args: &TaskArgs) -> Result<Overrides> {
    let config = flags::merge(&args.config.flags)?;
    // As with cargo, `--config` beats the environment.
    let variable = |name, key| {
        std::env::var(name)
            .ok()
            .filter(|value| !value.trim().is_empty() && !config.contains_key(key))
    };
    let mut agent = args.agent.clone();
    if agent.is_none()
        && let Some(text) = variable("CARGO_RALPH_AGENT", "agent")
    {
        let invalid = |why| {
            refuse(
                format!("CARGO_RALPH_AGENT is not valid: {why}"),
                "correct it, or unset it",
            )
        };
        agent = Some(parse_agent(&text).map_err(invalid)?);
    }
    Ok(Overrides {
        agent,
        model: args
            .model
            .clone()
            .or_else(|| variable("CARGO_RALPH_MODEL", "model")),
        max_iterations: args.max_iterations,
        sandbox: args.sandbox,
        config: args.config.flags.clone(),
        ..Overrides::default()
    })
}

fn print_prompts(
    context: &Context,
    repo: &Repo,
    workspace: &Workspace,
    request: &Resolved,
    pipelines: &[Pipeline],
) -> Result<Exit> {
    let checked_out = request.open_run().filter(|run| run.is_checked_out(repo));
    for pipeline in pipelines {
        let task = stages::next_stage(repo, pipeline, checked_out)?;
        let run = checked_out.filter(|run| run.state.name() == task.name);
        let prompt = preview::next_prompt(
            repo,
            workspace,
            task,
            run,
            &Live::new(context.terminal(), &task.name),
        )?;
        context.terminal().result(
            &text::printable(&prompt),
            &Message::Prompt {
                task: &task.name,
                prompt: &prompt,
            },
        );
    }
    Ok(Exit::Done)
}
