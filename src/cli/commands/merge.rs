//! `cargo ralph merge`

use anyhow::Result;

use crate::cli::context::Context;
use crate::run::handover::{self, Command};
use crate::run::lookup;
use crate::run::merge::{self, MergeOptions};
use crate::run::takeover::take_over;
use crate::ui::{Live, Tone};
use crate::util::error::Exit;

pub fn run(context: &Context, name: Option<&str>, options: MergeOptions) -> Result<Exit> {
    let repo = context.repo()?;
    let live = Live::new(context.terminal(), name.unwrap_or_default());
    let takeover = take_over(&repo, &live)?;
    let done = match handover::finish_earlier(&repo, &live)? {
        Some(earlier) if earlier.answers(Command::Merge, name) => earlier,
        _ => {
            let runs = lookup::to_close(&repo, name)?;
            let done = merge::merge(&repo, &runs, options, &live)?;
            for run in runs.all() {
                live.findings(run.state.findings().standing());
            }
            done
        }
    };
    drop(takeover);

    let head = repo.refs().head()?;
    let message = format!(
        "{} into {head}, now at {}",
        done.pipeline,
        head.commit.short()
    );
    context.terminal().status(Tone::Good, "Merged", &message);
    Ok(Exit::Done)
}
