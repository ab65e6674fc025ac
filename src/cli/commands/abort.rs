//! `cargo ralph abort`

use anyhow::Result;

use crate::cli::context::Context;
use crate::run::handover::{self, Command, Handover};
use crate::run::takeover::take_over;
use crate::run::{abort, lookup};
use crate::ui::{Live, Tone};
use crate::util::error::Exit;

pub fn run(context: &Context, name: Option<&str>) -> Result<Exit> {
    let repo = context.repo()?;
    let live = Live::new(context.terminal(), name.unwrap_or_default());
    let takeover = take_over(&repo, &live)?;
    let Handover { task, pipeline, .. } = match handover::finish_earlier(&repo, &live)? {
        Some(earlier) if earlier.answers(Command::Abort, name) => earlier,
        _ => abort::abort(&repo, &lookup::to_close(&repo, name)?, &live)?,
    };
    drop(takeover);

    let head = repo.refs().head()?;
    let message =
        format!("{pipeline}; you are on {head}, and `cargo ralph log {task}` still shows the run");
    context.terminal().status(Tone::Good, "Aborted", &message);
    Ok(Exit::Done)
}
