//! `cargo ralph prune`

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::cli::args::PruneArgs;
use crate::cli::context::Context;
use crate::journal;
use crate::ui::Tone;
use crate::ui::json::Message;
use crate::util::error::Exit;
use crate::util::{clock, files, text};
use crate::worktree::{displaced, slot};

/// The folders of the shared store whose entries belong to no run.
const OTHER_FOLDERS: [&str; 3] = ["displaced", "hooks", "reports"];

pub fn run(context: &Context, args: &PruneArgs) -> Result<Exit> {
    let (repo, terminal) = (context.repo()?, context.terminal());
    let &PruneArgs {
        older_than,
        dry_run,
    } = args;
    let verb = if dry_run { "Would prune" } else { "Pruned" };
    let trash = repo.shared_store().join("trash");
    let _at_work = (!dry_run).then(|| repo.locks().begin_work());
    if !dry_run {
        repo.locks().clear_after_kills()?;
        files::remove(&trash)?;
    }

    let (old, kept): (Vec<_>, Vec<_>) = journal::runs(&repo, None)?.into_iter().partition(|run| {
        run.state.phase().is_closed()
            && clock::between(run.state.last_event(), clock::now()) >= older_than
    });
    for folder in old.iter().map(|run| &run.folder) {
        if !dry_run {
            journal::delete_run(&repo, folder, &trash)?;
        }
        let (task, run) = (folder.task(), folder.run_id());
        terminal.status(Tone::Good, verb, &format!("{task} {run}"));
        terminal.json(&Message::RunPruned { task, run, dry_run });
    }
    for folder in OTHER_FOLDERS {
        for path in files::children(&repo.shared_store().join(folder)) {
            if age(&path).is_none_or(|age| age < older_than) {
                continue;
            }
            if !dry_run {
                files::remove_in_one_step(&path, &trash)?;
            }
            terminal.status(Tone::Good, verb, &path.display().to_string());
        }
    }
    for name in repo.refs().list(displaced::REFS)? {
        if displaced::time_of(&name)
            .is_some_and(|it| clock::between(it, clock::now()) >= older_than)
        {
            if !dry_run {
                journal::delete_refs(&repo, std::slice::from_ref(&name))?;
            }
            terminal.status(Tone::Good, verb, &name);
        }
    }
    // These are only a cache, so their age does not matter.
    for folder in slot::idle(&repo) {
        if !dry_run {
            slot::empty(&folder)?;
        }
        let what = format!(
            "the dependencies built for the proof, in {}",
            folder.display()
        );
        terminal.status(Tone::Good, verb, &what);
    }
    let message = format!(
        "{} old, {} open or younger",
        text::count(old.len(), "run"),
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
