//! `hint` and `stop`, from another terminal.

use std::io::Write;

use anyhow::Result;

use super::{Context, is_named, open_branch};
use crate::error::{Exit, refuse};
use crate::files;
use crate::journal::{self, Stored};
use crate::view::Tone;

const LONGEST_HINT: usize = 8_000;

fn live_runs(context: &Context, name: Option<&str>) -> Result<Vec<Stored>> {
    let open = journal::open_runs(&*context.repo()?)?;
    Ok(open
        .into_iter()
        .filter(|run| run.address.is_live() && name.is_none_or(|name| is_named(run, name)))
        .collect())
}

pub fn hint(context: &Context, name: Option<&str>, text: &str) -> Result<Exit> {
    if text.trim().is_empty() || text.len() > LONGEST_HINT {
        return Err(refuse(
            format!("a hint has 1 to {LONGEST_HINT} bytes"),
            "put a long one in a file, and name the file in the hint",
        ));
    }
    let live = live_runs(context, name)?;
    let runs = if live.len() == 1 {
        live
    } else {
        open_branch(&*context.repo()?, name)?
    };
    let run = &runs[runs.len() - 1];
    files::open_lock(&run.address.hints())?.write_all(format!("{}\n", text.trim()).as_bytes())?;
    context.terminal.status(
        Tone::Good,
        "Noted",
        &format!("for the next prompt of {}", run.state.name()),
    );
    Ok(Exit::Done)
}

pub fn stop(context: &Context, name: Option<&str>) -> Result<Exit> {
    let live = live_runs(context, name)?;
    if live.is_empty() {
        return Err(refuse(
            "no such run is live",
            "`cargo ralph status` shows the open runs",
        ));
    }
    for run in live {
        files::write(&run.address.stop_request(), "")?;
        context.terminal.status(
            Tone::Good,
            "Stopping",
            &format!("{} after its current iteration", run.state.name()),
        );
    }
    Ok(Exit::Done)
}
