//! `cargo ralph prune`

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::checkout::{self, Cache};
use crate::cli::args::PruneArgs;
use crate::cli::context::Context;
use crate::journal;
use crate::ui::Tone;
use crate::ui::json::Message;
use crate::util::error::Exit;
use crate::util::{clock, files, text};

/// The folders in `.git/ralph` whose entries belong to no run.
const OTHER_FOLDERS: [&str; 2] = ["hooks", "reports"];

pub fn run(context: &Context, args: &PruneArgs) -> Result<Exit> {
    let (repo, terminal) = (context.repo()?, context.terminal);
    let &PruneArgs {
        older_than,
        dry_run,
    } = args;
    let verb = if dry_run { "Would prune" } else { "Pruned" };
    let is_old = |time| clock::between(time, clock::now()) >= older_than;
    let (old, kept): (Vec<_>, Vec<_>) = journal::runs(&repo, None)?
        .into_iter()
        .partition(|run| run.closed.is_some_and(is_old));
    for folder in old.iter().map(|run| &run.folder) {
        if !dry_run {
            journal::delete_run(&repo, folder)?;
        }
        let (task, run) = (&folder.task, &folder.run_id);
        terminal.status(Tone::Good, verb, &format!("{task} {run}"));
        terminal.json(&Message::RunPruned { task, run, dry_run });
    }
    for folder in OTHER_FOLDERS {
        for path in files::children(&repo.store().join(folder)) {
            if age(&path).is_none_or(|age| age < older_than) {
                continue;
            }
            if !dry_run {
                files::remove(&path)?;
            }
            terminal.status(Tone::Good, verb, &path.display().to_string());
        }
    }
    // These are only a cache, so their age does not matter.
    let cache = Cache::of(&repo);
    let is_open = |branch: &str| {
        kept.iter()
            .any(|run| run.branch == branch && run.closed.is_none())
    };
    for folder in cache.prune(&is_open, dry_run)? {
        terminal.status(Tone::Good, verb, &folder.display().to_string());
    }
    if !dry_run {
        checkout::tidy_cache(&cache)?;
    }
    for (git_folder, bytes) in checkout::sizes_of_projects(&cache) {
        let project = git_folder.parent().filter(|_| git_folder.ends_with(".git"));
        let line = format!(
            "{} MB for {}",
            bytes.div_ceil(1_000_000),
            project.unwrap_or(&git_folder).display()
        );
        terminal.status(Tone::Plain, "Cached", &line);
    }
    let message = format!(
        "with {}; {} open or too recent",
        text::count(old.len(), "old run"),
        kept.len()
    );
    terminal.status(Tone::Good, "Finished", &message);
    Ok(Exit::Done)
}

fn age(path: &Path) -> Option<Duration> {
    path.symlink_metadata()
        .ok()?
        .modified()
        .ok()?
        .elapsed()
        .ok()
}
