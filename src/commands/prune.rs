//! `prune`: forget runs that were merged or aborted long enough ago.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::Context;
use crate::error::Exit;
use crate::view::Tone;
use crate::{event, files, journal, text};

pub fn run(context: &Context, older_than: Duration, dry_run: bool) -> Result<Exit> {
    let repo = context.repo()?;
    let cutoff = event::now().saturating_sub(older_than.as_millis().try_into().unwrap_or(u64::MAX));
    let verb = if dry_run { "Would prune" } else { "Pruned" };
    let (old, kept): (Vec<_>, Vec<_>) = journal::runs(&repo, None)?
        .into_iter()
        .partition(|run| run.state.closed.is_some() && run.state.last_event <= cutoff);
    for run in &old {
        if !dry_run {
            repo.references(&run.address.reference(""))?
                .iter()
                .try_for_each(|name| repo.delete_reference(name))?;
            files::remove(&run.address.folder)?;
        }
        context.terminal.status(
            Tone::Good,
            verb,
            &format!("{} {}", run.address.task, run.address.run),
        );
        if context.terminal.json {
            let journal::Address { task, run, .. } = &run.address;
            context.terminal.print_json(
                &json!({ "reason": "run-pruned", "task": task, "run": run, "dry_run": dry_run }),
            );
        }
    }
    let is_old = |entry: &std::fs::DirEntry| {
        entry
            .metadata()
            .and_then(|metadata| metadata.modified())
            .is_ok_and(|time| time.elapsed().is_ok_and(|age| age >= older_than))
    };
    let others = ["displaced", "hooks", "reports"]
        .into_iter()
        .filter_map(|folder| std::fs::read_dir(repo.store().join(folder)).ok())
        .flatten()
        .flatten();
    for entry in others.filter(is_old) {
        if !dry_run {
            files::remove(&entry.path())?;
        }
        context
            .terminal
            .status(Tone::Good, verb, &entry.path().display().to_string());
    }
    context.terminal.status(
        Tone::Good,
        "Finished",
        &format!(
            "{} old, {} open or younger",
            text::count(old.len(), "run"),
            kept.len()
        ),
    );
    Ok(Exit::Done)
}
