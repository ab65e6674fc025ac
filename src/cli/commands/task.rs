//! `cargo ralph task`

use anyhow::Result;

use super::side_by_side;
use crate::checkout::Project;
use crate::cli::args::{TaskArgs, parse_agent};
use crate::cli::context::Context;
use crate::config::{Catalog, Overrides, flags};
use crate::git::{Repo, UsersCheckout};
use crate::model::pipeline::Pipeline;
use crate::run::request::{Request, Resolved};
use crate::run::{migration, preview, stages};
use crate::ui::json::Message;
use crate::ui::{Live, Tone};
use crate::util::error::{Exit, refuse};
use crate::util::text;

pub fn run(context: &Context, args: &TaskArgs) -> Result<Exit> {
    let (repo, terminal) = (context.repo()?, context.terminal());
    let mut overrides = overrides(args)?;
    if !args.dry_run {
        let names = Vec::from_iter(args.names.iter().map(String::as_str));
        migration::migrate(&repo, &names, true, &Live::new(terminal, ""))?;
    }
    let request = Request {
        names: &args.names,
        all: args.all,
        package: context.package_name(),
        goal: args.goal.as_deref(),
        tests: &args.tests,
    };
    let request = Resolved::new(&repo, request)?;
    request.go_on_with(&repo, &mut overrides)?;
    if request.open_run().is_none() {
        UsersCheckout::open(&repo)?.verify_idle()?;
    }
    let workspace = context.workspace(&repo)?;
    let mut pipelines = request.pipelines(&repo, &Catalog::read(&workspace, overrides)?)?;
    if pipelines.len() > 1 && args.branch.is_some() {
        return Err(refuse(
            "`--branch` names one branch, and these tasks each need their own",
            "run them one by one, or leave it out",
        ));
    }
    if let Some(shard) = args.shard {
        pipelines = shard.select(pipelines);
    }

    let tasks = Vec::from_iter(pipelines.iter().map(Pipeline::last_stage));
    let project = Project::read(&repo, &workspace, &tasks)?;
    let folder = args.worktree.clone().flatten();
    match pipelines.as_slice() {
        _ if args.dry_run => print_prompts(context, &repo, &project, &request, &pipelines),
        [] => {
            terminal.status(Tone::Good, "Complete", "this shard has no task");
            Ok(Exit::Done)
        }
        [pipeline] => {
            let live = Live::new(terminal, &pipeline.last_stage().name);
            Ok(stages::run(
                &project,
                pipeline,
                args.branch.as_deref(),
                folder.as_deref(),
                &live,
            )?
            .exit())
        }
        _ => side_by_side::run(
            terminal,
            &project,
            &pipelines,
            folder.as_deref(),
            args.jobs.map_or(1, usize::from),
        ),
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
        sandbox: (args.sandbox || args.no_sandbox).then_some(args.sandbox),
        config: args.config.flags.clone(),
        ..Overrides::default()
    })
}

fn print_prompts(
    context: &Context,
    repo: &Repo,
    project: &Project,
    request: &Resolved,
    pipelines: &[Pipeline],
) -> Result<Exit> {
    for pipeline in pipelines {
        let task = stages::next_stage(repo, pipeline, request.open_run())?;
        let prompt = preview::next_prompt(
            repo,
            project,
            task,
            request.open_run(),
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
