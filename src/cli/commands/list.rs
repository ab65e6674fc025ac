//! `cargo ralph list`

use anyhow::Result;

use crate::cli::context::Context;
use crate::config::{Catalog, Overrides};
use crate::git::Repo;
use crate::journal;
use crate::ui::json::Message;
use crate::ui::{Tone, tables};
use crate::util::error::Exit;

pub fn run(context: &Context) -> Result<Exit> {
    let (repo, terminal) = (context.repo()?, context.terminal);
    let catalog = read_catalog(context, &repo)?;
    let mut rows = Vec::new();
    for (name, package) in chosen(context, &catalog) {
        let task = catalog.task(name, package)?;
        let latest = journal::runs(&repo, Some(name))?.pop();
        let status = latest.map(|run| run.load(&repo).map_or("damaged".into(), |it| it.status()));
        let state = status.as_deref();
        terminal.json(&Message::Task {
            task: name,
            package,
            goal: &task.goal,
            needs: &task.needs,
            state,
        });
        rows.push((task, status));
    }
    if rows.is_empty() {
        terminal.status(
            Tone::Plain,
            "Next",
            "no task is declared; `cargo ralph init` proposes one",
        );
    } else if !terminal.is_json() {
        terminal.print(&tables::tasks(&rows));
    }
    Ok(Exit::Done)
}

/// Shell completion calls this. It validates no task, so that it works while one is half written.
pub fn names(context: &Context) -> Result<Exit> {
    let catalog = read_catalog(context, &context.repo()?)?;
    for (name, _) in chosen(context, &catalog) {
        context.terminal.print(name);
    }
    Ok(Exit::Done)
}

/// Also refuses a `-p` that names no package.
fn read_catalog(context: &Context, repo: &Repo) -> Result<Catalog> {
    let workspace = context.workspace(repo)?;
    let catalog = Catalog::read(&workspace, Overrides::default())?;
    context.package(&workspace)?;
    Ok(catalog)
}

/// The name and package of each task that `-p` selects.
fn chosen<'a>(
    context: &'a Context,
    catalog: &'a Catalog,
) -> impl Iterator<Item = (&'a str, Option<&'a str>)> {
    let wanted = context.package;
    catalog
        .names()
        .filter(move |(_, package)| wanted.is_none() || *package == wanted)
}
