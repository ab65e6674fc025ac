//! `cargo ralph merge`

use anyhow::Result;

use crate::cli::context::Context;
use crate::run::lookup;
use crate::run::merge::{self, MergeOptions};
use crate::ui::{Live, Tone};
use crate::util::error::Exit;

pub fn run(context: &Context, name: Option<&str>, options: MergeOptions) -> Result<Exit> {
    let repo = context.repo()?;
    let (runs, _lock) = lookup::to_close(&repo, name)?;
    let pipeline = runs.last().state.pipeline();
    let live = Live::new(context.terminal(), pipeline);
    let head = merge::merge(&repo, &runs, options, &live)?;

    for run in runs.all() {
        live.findings(run.state.findings().standing());
    }
    let message = format!("{pipeline} into {head}, now at {}", head.commit.short());
    context.terminal().status(Tone::Good, "Merged", &message);
    Ok(Exit::Done)
}
