//! `hook`: Claude Code's Stop hook. Exit 2 sends the agent back to work with what we print; 0 and 1 let it stop.

use std::io::{IsTerminal, Read};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Context, check};
use crate::agent::markers;
use crate::change::{Files, Id};
use crate::error::{Exit, Refusal};
use crate::view::{Live, Terminal, Tone};
use crate::{files, manifest, paths, prompt, text};

const BLOCK: Exit = Exit::Refused;
const GIVE_UP: Exit = Exit::NotDone;
const LONGEST_INPUT: u64 = 4 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    session_id: String,
    /// Whether this stop follows a block.
    stop_hook_active: Option<bool>,
    last_assistant_message: Option<String>,
}

/// The blocks since the agent last stopped of its own accord.
#[derive(Default, Serialize, Deserialize)]
struct Streak {
    blocks: usize,
    idle: usize,
    tree: Id,
}

pub fn run(context: &Context, name: Option<&str>) -> Exit {
    // Within a run, the loop is the judge.
    if std::env::var_os("RALPH_TASK").is_some() {
        return Exit::Done;
    }
    decide(context, name).unwrap_or_else(|error| {
        context.terminal.error(&error);
        GIVE_UP
    })
}

fn decide(context: &Context, name: Option<&str>) -> Result<Exit> {
    let mut bytes = Vec::new();
    if !std::io::stdin().is_terminal() {
        std::io::stdin()
            .take(LONGEST_INPUT)
            .read_to_end(&mut bytes)?;
    }
    let input: Input = serde_json::from_slice(&bytes).unwrap_or_default();
    // Input that does not say counts as a repeat, so that the limits below still end the loop.
    let is_repeat = input.stop_hook_active.unwrap_or(true);
    let session: String = input
        .session_id
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .take(64)
        .collect();
    let file = context
        .repo()?
        .store()
        .join("hooks")
        .join(format!("session-{session}.json"));
    let streak: Streak = files::read_json(&file)
        .filter(|_| is_repeat)
        .unwrap_or_default();

    let silent = Terminal::new(false, true, false);
    let (name, limits, tree, left) =
        match check::rule(context, name, true, &Live::new(&silent, "", false)) {
            Ok(ruling) => (
                ruling.task.name,
                ruling.task.limits,
                ruling.tree,
                prompt::reasons(
                    &[ruling.assessment.violations, ruling.assessment.remaining].concat(),
                ),
            ),
            Err(error)
                if error
                    .downcast_ref()
                    .is_some_and(|refusal| is_agents_doing(context, name, refusal)) =>
            {
                (
                    name.unwrap_or("the task").into(),
                    Default::default(),
                    Id::default(),
                    format!("- {error}\n- Undo the edit that causes this."),
                )
            }
            Err(error) => return Err(error),
        };
    let streak = Streak {
        blocks: streak.blocks + 1,
        idle: if streak.tree == tree && streak.blocks > 0 {
            streak.idle + 1
        } else {
            0
        },
        tree,
    };
    let is_blocked = input
        .last_assistant_message
        .as_deref()
        .and_then(markers::blocked)
        .is_some();
    if left.is_empty()
        || is_blocked
        || streak.blocks > limits.max_iterations
        || streak.idle >= limits.max_stalls
    {
        files::remove(&file)?;
        if left.is_empty() {
            return Ok(Exit::Done);
        }
        context.terminal.labelled(
            Tone::Doubtful,
            "cargo ralph",
            &format!("{name} is NOT done, and the agent is getting no further:\n{left}"),
        );
        return Ok(GIVE_UP);
    }
    files::write_json(&file, &streak)?;
    let way_out = "If it cannot be done honestly, end your answer with a line that starts with `RALPH_BLOCKED:` and says why.";
    context.terminal.labelled(
        Tone::Bad,
        "cargo ralph",
        &format!(
            "{name} is not done. Keep working:\n{}\n{way_out}",
            left.trim_end()
        ),
    );
    Ok(BLOCK)
}

/// Whether the task cannot be read because of an edit, which the agent can undo. A mistake in the setup never blocks.
fn is_agents_doing(context: &Context, name: Option<&str>, refusal: &Refusal) -> bool {
    refusal.cause.starts_with("cargo cannot read")
        || has_edited_terms(context, name).unwrap_or(false)
}

/// Whether a manifest that declares the task in HEAD has other terms now.
fn has_edited_terms(context: &Context, name: Option<&str>) -> Result<bool> {
    let project = context.project()?;
    let (repo, workspace) = (&project.repo, &project.workspace);
    let committed = repo.files(&repo.tree_of(&repo.head()?.commit)?)?;
    let mut folders = workspace
        .layout
        .packages
        .iter()
        .map(|package| &package.folder)
        .chain([&workspace.folder]);
    Ok(folders.any(|folder| {
        let path = paths::join(folder, "Cargo.toml");
        let before = manifest::to_json(&committed.text(&path).unwrap_or_default());
        let now = manifest::to_json(&text::decode(
            &std::fs::read(repo.path(&path)).unwrap_or_default(),
        ));
        ["package", "workspace"].iter().any(|parent| {
            let terms = &before[parent]["metadata"]["ralph"];
            let is_declared = name.map_or(!terms.is_null(), |name| !terms["tasks"][name].is_null());
            is_declared && *terms != now[parent]["metadata"]["ralph"]
        })
    }))
}
