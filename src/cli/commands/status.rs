//! `cargo ralph status`

use anyhow::Result;

use crate::cli::context::Context;
use crate::journal;
use crate::run::lookup;
use crate::ui::json::Message;
use crate::ui::views;
use crate::util::error::Exit;

pub fn run(context: &Context, name: Option<&str>) -> Result<Exit> {
    let (repo, terminal) = (context.repo()?, context.terminal());
    let mut runs = journal::open_runs(&repo)?;
    runs.retain(|run| name.is_none_or(|name| run.state.answers_to(name)));
    if runs.is_empty() {
        match lookup::to_read(&repo, name, None) {
            Ok(latest_closed) => runs.push(latest_closed),
            Err(error) if name.is_some() => return Err(error),
            Err(_) if terminal.is_json() => {}
            Err(_) => {
                terminal.print("No task has been run here. Start one with `cargo ralph task NAME`.")
            }
        }
    }
    for run in &runs {
        terminal.result(&views::status(run), &Message::run_status(run));
    }
    Ok(Exit::Done)
}
