//! `cargo ralph stop`

use anyhow::Result;

use crate::cli::context::Context;
use crate::run::lookup;
use crate::ui::Tone;
use crate::util::error::{Exit, refuse};
use crate::util::files;

pub fn run(context: &Context, name: Option<&str>) -> Result<Exit> {
    let live = lookup::live(&context.repo()?, name)?;
    if live.is_empty() {
        return Err(refuse(
            "no such run is live",
            "`cargo ralph status` shows the open runs",
        ));
    }
    for run in live {
        files::write(&run.folder.stop_request(), "")?;
        let message = format!("{} after its current iteration", run.name());
        context.terminal.status(Tone::Good, "Stopping", &message);
    }
    Ok(Exit::Done)
}
