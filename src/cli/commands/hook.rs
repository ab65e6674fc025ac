//! `cargo ralph hook`, which speaks the protocol of Claude Code's Stop hook.

use std::io::{IsTerminal, Read};
use std::path::PathBuf;

use anyhow::Result;

use crate::agent::prompt;
use crate::cli::context::Context;
use crate::git::Repo;
use crate::model::id::TreeId;
use crate::model::progress::Silent;
use crate::model::task::Limits;
use crate::run::gate::{Author, Gate, Ruling};
use crate::run::hook::{self, Decision, StopAttempt};
use crate::ui::Tone;
use crate::util::error::{Exit, Refusal};
use crate::util::printed::Seen;

/// Exit code 2 sends the agent back to work with what we print. Any other lets it stop.
const KEEP_WORKING: Exit = Exit::Refused;
const GIVE_UP: Exit = Exit::NotDone;
const LONGEST_INPUT: u64 = 4 << 20;

/// Where the task stands.
struct Standing {
    task: String,
    limits: Limits,
    tree: TreeId,
    /// A Markdown list, which is empty if the task is done.
    left: String,
}

pub fn run(context: &Context, name: Option<&str>) -> Exit {
    // Within a run, the loop is the judge.
    if std::env::var_os("RALPH_TASK").is_some() {
        return Exit::Done;
    }
    answer(context, name).unwrap_or_else(|error| {
        context.terminal.error(&error);
        GIVE_UP
    })
}

fn answer(context: &Context, name: Option<&str>) -> Result<Exit> {
    let attempt = read_input()?;
    let context = &find_project(context, &attempt, name)?;
    let repo = context.repo()?;
    let since = attempt.first_tree(&repo)?;
    attempt.remember_first_tree(&repo, &since)?;
    // Set up for this event too, the hook needs no transcript to know where the conversation began.
    if attempt.hook_event_name == "SessionStart" {
        return Ok(Exit::Done);
    }
    let Standing {
        task,
        limits,
        tree,
        left,
    } = standing(context, &repo, &since, name)?;
    if left.is_empty() {
        attempt.end_streak(&repo)?;
        return Ok(Exit::Done);
    }

    if attempt.decide(&repo, &tree, &limits)? == Decision::GiveUp {
        let message = format!("{task} is NOT done, and the agent is getting no further:\n{left}");
        context
            .terminal
            .labelled(Tone::Doubtful, "cargo ralph", &message);
        return Ok(GIVE_UP);
    }
    let message = format!(
        "{task} is not done. Keep working:\n{}\nIf it cannot be done honestly, end your \
         answer with \
         a line that starts with `RALPH_BLOCKED:` and says why.",
        left.trim_end()
    );
    context
        .terminal
        .labelled(Tone::Bad, "cargo ralph", &message);
    Ok(KEEP_WORKING)
}

/// The agent may have gone to any folder. The task is looked for in the repository that it is in,
/// and then in the one where the conversation began.
fn find_project<'a>(
    context: &Context<'a>,
    attempt: &StopAttempt,
    name: Option<&str>,
) -> Result<Context<'a>> {
    if context.manifest_path.is_some() {
        return Ok(context.clone());
    }
    let project = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
    let folders = [
        attempt.cwd.clone(),
        std::env::current_dir().ok(),
        project.clone(),
    ];
    for folder in folders.into_iter().flatten().flat_map(dunce::canonicalize) {
        if let Ok(repo) = Repo::open(&folder)
            && let Ok(first) = attempt.first_tree(&repo)
            && let Some(manifest) = hook::manifest_with_task(&repo, &first, &folder, name)?
        {
            return Ok(context.with_manifest_path(manifest));
        }
    }
    // A member of that workspace may have the task, or its defaults may be all that is meant.
    let manifest = project
        .map(|folder| folder.join("Cargo.toml"))
        .filter(|it| it.exists());
    Ok(manifest.map_or(context.clone(), |it| context.with_manifest_path(it)))
}

fn read_input() -> Result<StopAttempt> {
    let mut bytes = Vec::new();
    if !std::io::stdin().is_terminal() {
        std::io::stdin()
            .take(LONGEST_INPUT)
            .read_to_end(&mut bytes)?;
    }
    Ok(serde_json::from_slice(&bytes).unwrap_or_default())
}

fn standing(
    context: &Context,
    repo: &Repo,
    since: &TreeId,
    name: Option<&str>,
) -> Result<Standing> {
    let ruling = context.workspace(repo).and_then(|workspace| {
        let gate = Gate {
            repo,
            workspace: &workspace,
            name,
            package: context.package,
            allowed: &[],
            config: &[],
            progress: &Silent,
        };
        gate.judge_working_tree(Author::Agent, since)
    });
    match ruling {
        Ok(Ruling {
            task,
            tree,
            evaluation,
        }) => Ok(Standing {
            task: task.name,
            limits: task.limits,
            tree,
            left: prompt::list_reasons(&evaluation.reasons(), &mut Seen::default()),
        }),
        Err(error) if error.is::<Refusal>() && is_agents_doing(context, repo, since, name) => {
            Ok(Standing {
                task: name.unwrap_or("the task").into(),
                limits: Limits::default(),
                tree: TreeId::default(),
                left: format!("- {error}\n- Undo the edit that causes this."),
            })
        }
        Err(error) => Err(error),
    }
}

/// Whether the task cannot be read because of an edit that the agent can undo. A mistake in the
/// hook's own set-up must never keep the agent from stopping.
fn is_agents_doing(context: &Context, repo: &Repo, since: &TreeId, name: Option<&str>) -> bool {
    match context.workspace(repo) {
        Ok(workspace) => hook::has_edited_terms(repo, &workspace, since, name).unwrap_or(false),
        Err(error) => error.to_string().starts_with("cargo cannot read"),
    }
}
