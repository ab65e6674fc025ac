//! `list`: the tasks, and how their last runs ended.

use anyhow::Result;
use serde_json::json;

use super::Context;
use crate::error::Exit;
use crate::manifest::Overrides;
use crate::view::{Tone, history};
use crate::{journal, text};

pub fn run(context: &Context, only_names: bool) -> Result<Exit> {
    let (project, terminal) = (context.project()?, context.terminal);
    let catalog = project.catalog(Overrides::default())?;
    let chosen = context
        .package(&project)?
        .map(|package| package.name.as_str());
    let wanted = catalog
        .names()
        .filter(|(_, package)| chosen.is_none() || *package == chosen);
    if only_names && !terminal.json {
        // Completion calls this, and should work while a task is half written.
        wanted.for_each(|(name, _)| terminal.print(name));
        return Ok(Exit::Done);
    }
    let mut rows = Vec::new();
    for (name, package) in wanted {
        let task = catalog.task(name, package)?;
        let last = journal::runs(&project.repo, Some(name))?
            .pop()
            .map(|run| run.state.standing(run.address.is_live()));
        if terminal.json {
            terminal.print_json(&json!({ "reason": "task", "task": name, "package": package, "goal": task.goal, "needs": task.needs, "state": last }));
        }
        rows.push(vec![
            name.into(),
            package.unwrap_or("(workspace)").into(),
            last.unwrap_or_else(|| "-".into()),
            text::one_line(&task.goal, 70),
        ]);
    }
    if rows.is_empty() {
        terminal.status(
            Tone::Plain,
            "Next",
            "no task is declared; `cargo ralph init` proposes one",
        );
    } else if !terminal.json {
        terminal.print(&history::table(
            &["task", "package", "last run", "goal"],
            rows,
        ));
    }
    Ok(Exit::Done)
}
