//! `cargo ralph abort`

use anyhow::Result;

use crate::cli::context::Context;
use crate::run::{abort, lookup};
use crate::ui::{Live, Tone};
use crate::util::error::Exit;

pub fn run(context: &Context, name: Option<&str>) -> Result<Exit> {
    let repo = context.repo()?;
    let (runs, _lock) = lookup::to_close(&repo, name)?;
    let (task, pipeline) = (runs.last().state.name(), runs.last().state.pipeline());
    abort::abort(&repo, &runs, &Live::new(context.terminal(), task))?;

    let head = repo.refs().head()?;
    let message =
        format!("{pipeline}; you are on {head}, and `cargo ralph log {task}` still shows the run");
    context.terminal().status(Tone::Good, "Aborted", &message);
    Ok(Exit::Done)
}
