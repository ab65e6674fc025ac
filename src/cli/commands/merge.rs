//! `cargo ralph merge`

use anyhow::Result;

use crate::cli::context::Context;
use crate::run::merge::{self, MergeOptions};
use crate::run::{lookup, migration};
use crate::ui::{Live, Tone};
use crate::util::error::Exit;

pub fn run(context: &Context, name: Option<&str>, options: MergeOptions) -> Result<Exit> {
    let repo = context.repo()?;
    let live = Live::new(context.terminal, name.unwrap_or_default());
    migration::migrate(&repo, name.as_slice(), false, &live)?;
    let (runs, _lock) = lookup::at_rest(&repo, name)?;
    merge::merge(&repo, &runs, options, &live)?;
    for run in &runs.all {
        live.findings(run.load(&repo)?.state.findings.standing());
    }

    let (pipeline, head) = (runs.last.state.pipeline(), repo.refs().head()?);
    let message = format!("{pipeline} into {head}, now at {}", head.commit.short());
    context.terminal.status(Tone::Good, "Merged", &message);
    Ok(Exit::Done)
}
