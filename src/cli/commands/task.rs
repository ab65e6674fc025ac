//! `cargo ralph task`

use anyhow::Result;
use serde_json::Value;

use super::invocation::Invocation;
use super::sentence::{self, Sentence};
use super::side_by_side;
use crate::checkout::Project;
use crate::cli::args::{TaskArgs, parse_agent};
use crate::cli::context::Context;
use crate::config::{Catalog, Overrides, flags};
use crate::git::{Repo, UsersCheckout};
use crate::journal::StoredRun;
use crate::model::agent::Agent;
use crate::model::pipeline::Pipeline;
use crate::process;
use crate::run::merge::Destination;
use crate::run::request::{Request, Resolved};
use crate::run::{Options, migration, preview, stages};
use crate::ui::json::Message;
use crate::ui::{Live, Tone};
use crate::util::error::{Exit, refuse};
use crate::util::{files, text};

pub fn run(context: &Context, args: &TaskArgs) -> Result<Exit> {
    let (repo, terminal) = (context.repo()?, context.terminal);
    let Sentence { goal, issue } = sentence::read(&repo, args)?;
    let mut names = args.names.clone();
    if names.is_empty() {
        names.extend(issue.as_ref().map(|(name, _)| name.clone()));
    }
    if !args.dry_run {
        migration::migrate(
            &repo,
            &Vec::from_iter(names.iter().map(String::as_str)),
            true,
            &Live::new(terminal, ""),
        )?;
    }
    let request = Request {
        names: &names,
        all: args.all,
        package: context.package,
        goal: goal.as_deref(),
        tests: &args.tests,
        issue: issue.as_ref().map(|(_, url)| url.as_str()),
    };
    let request = Resolved::new(&repo, request)?;
    let agent_flags = agent_flags(args, request.open_run());
    let mut overrides = overrides(args, &agent_flags)?;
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
    if args.dry_run {
        return print_prompts(context, &repo, &project, &request, &pipelines);
    }
    if args.pr {
        let began_on = request
            .open_run()
            .map_or(&project.head.branch, |run| &run.state.setup().origin.branch);
        Destination::find(&repo, began_on.as_deref())?;
    }
    let options = Options {
        branch: args.branch.as_deref(),
        folder: args.worktree.clone().flatten(),
        is_one_of_all: args.all,
        agent_flags: &agent_flags,
    };
    let invocation = Invocation {
        terminal,
        project: &project,
        options,
        wants_pull_request: args.pr,
    };
    let _awake = process::stay_awake();
    match pipelines.as_slice() {
        [] => {
            terminal.status(Tone::Good, "Complete", "this shard has no task");
            Ok(Exit::Done)
        }
        [pipeline] => Ok(invocation
            .run(pipeline, &Live::new(terminal, &pipeline.last_stage().name))?
            .exit()),
        _ => side_by_side::run(&invocation, &pipelines, args.jobs.map_or(1, usize::from)),
    }
}

/// `--agent`, `--model` and a `reviewer` as values of `--config`, after those that the open run remembers.
fn agent_flags(args: &TaskArgs, open_run: Option<&StoredRun>) -> Vec<String> {
    let remembered = open_run.and_then(|run| files::read_json(&run.folder.agent_flags()));
    let mut all: Vec<String> = remembered.unwrap_or_default();
    let mut given = args.config.flags.clone();
    given.extend(args.agent.as_ref().map(|agent| match agent {
        Agent::Command(words) => format!("agent={}", Value::from(words.clone())),
        named => format!("agent={}", Value::from(named.to_string())),
    }));
    given.extend(
        args.model
            .clone()
            .map(|model| format!("model={}", Value::from(model))),
    );
    for key in ["agent", "model", "agent-args", "reviewer"] {
        if let Some(flag) = given
            .iter()
            .rfind(|it| flags::sets_only(it, &[key]) && flags::merge([*it]).is_ok())
        {
            // A model and its arguments belong to the agent that they were given with.
            let outdated: &[&str] = if key == "agent" {
                &["agent", "model", "agent-args"]
            } else {
                &[key]
            };
            all.retain(|it| !flags::sets_only(it, outdated));
            all.push(flag.clone());
        }
    }
    all
}

/// A flag beats its environment variable.
fn overrides(args: &TaskArgs, agent_flags: &[String]) -> Result<Overrides> {
    let others = agent_flags
        .iter()
        .filter(|it| !args.config.flags.contains(it));
    let given = Vec::from_iter(others.chain(&args.config.flags).cloned());
    let config = flags::merge(&given)?;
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
        config: given,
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
            &Live::new(context.terminal, &task.name),
        )?;
        context.terminal.result(
            &text::printable(&prompt),
            &Message::Prompt {
                task: &task.name,
                prompt: &prompt,
            },
        );
    }
    Ok(Exit::Done)
}
