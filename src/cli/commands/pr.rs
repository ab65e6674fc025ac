//! `cargo ralph pr`

use anyhow::Result;

use super::report;
use crate::cli::context::Context;
use crate::git::Repo;
use crate::run::merge::{Destination, verify_mergeable};
use crate::run::{lookup, migration};
use crate::ui::json::Message;
use crate::ui::{Live, Terminal, Tone};
use crate::util::error::Exit;

pub fn run(context: &Context, name: Option<&str>, force: bool) -> Result<Exit> {
    let (repo, terminal) = (context.repo()?, context.terminal);
    migration::migrate(&repo, name.as_slice(), false, &Live::new(terminal, ""))?;
    offer(&repo, terminal, name, force)?;
    Ok(Exit::Done)
}

pub(super) fn offer(
    repo: &Repo,
    terminal: &Terminal,
    name: Option<&str>,
    force: bool,
) -> Result<()> {
    let (runs, _lock) = lookup::at_rest(repo, name)?;
    let (run, task) = (&runs.last, runs.last.state.pipeline());
    verify_mergeable(repo, &run.state, force)?;
    let destination = Destination::find(repo, run.state.setup().origin.branch.as_deref())?;
    let offered = destination.offer(
        run,
        &report::description(repo, run)?,
        &Live::new(terminal, task),
    )?;
    terminal.status(
        Tone::Good,
        if offered.is_new { "Opened" } else { "Updated" },
        &offered.url,
    );
    terminal.json(&Message::PullRequest {
        task,
        url: &offered.url,
        commit: &offered.commit,
        created: offered.is_new,
    });
    Ok(())
}
