//! `cargo ralph abort`

use anyhow::Result;

use crate::cli::context::Context;
use crate::model::event::Closing;
use crate::run::close::close;
use crate::run::{lookup, migration};
use crate::ui::{Live, Tone};
use crate::util::error::Exit;

pub fn run(context: &Context, name: Option<&str>) -> Result<Exit> {
    let repo = context.repo()?;
    let live = Live::new(context.terminal, name.unwrap_or_default());
    migration::migrate(&repo, name.as_slice(), false, &live)?;
    let (runs, _lock) = lookup::at_rest(&repo, name)?;
    close(&repo, &runs.all, Closing::Aborted, None, &live)?;

    let state = &runs.last.state;
    let message = format!(
        "{}; `cargo ralph log {}` still shows the run",
        state.pipeline(),
        state.name()
    );
    context.terminal.status(Tone::Good, "Aborted", &message);
    Ok(Exit::Done)
}
