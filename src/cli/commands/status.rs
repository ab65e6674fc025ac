//! `cargo ralph status`

use anyhow::Result;

use crate::checkout::Cache;
use crate::cli::context::Context;
use crate::journal::{self, StoredRun};
use crate::run::lookup;
use crate::ui::json::Message;
use crate::ui::views;
use crate::util::error::Exit;

pub fn run(context: &Context, name: Option<&str>) -> Result<Exit> {
    let (repo, terminal) = (context.repo()?, context.terminal);
    let show = |run: &StoredRun| {
        let path = Cache::of(&repo).root_of(run.state.branch());
        let path = path
            .filter(|_| !run.state.phase.is_closed())
            .map(|it| it.display().to_string());
        terminal.result(
            &views::status(run, path.as_deref()),
            &Message::run_status(run, path.as_deref()),
        );
    };
    let mut open = journal::open_runs(&repo)?;
    open.retain(|run| name.is_none_or(|name| run.answers_to(name)));
    for run in &open {
        match run.load(&repo) {
            Ok(run) => show(&run),
            Err(error) if open.len() == 1 => return Err(error),
            Err(error) => terminal.warn(&format!("{error:#}")),
        }
    }
    if open.is_empty() {
        match lookup::to_read(&repo, name, None) {
            Ok(latest_closed) => show(&latest_closed),
            Err(error) if name.is_some() => return Err(error),
            Err(_) if terminal.is_json() => {}
            Err(_) => {
                terminal.print("No task has been run here. Start one with `cargo ralph task NAME`.")
            }
        }
    }
    Ok(Exit::Done)
}
