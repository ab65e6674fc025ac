//! `cargo ralph log`

use anyhow::Result;

use crate::cli::args::RunChoice;
use crate::cli::context::Context;
use crate::run::lookup;
use crate::ui::json::Message;
use crate::ui::views;
use crate::util::error::Exit;

pub fn run(context: &Context, choice: &RunChoice) -> Result<Exit> {
    let terminal = context.terminal();
    let run = lookup::to_read(
        &context.repo()?,
        choice.name.as_deref(),
        choice.run.as_deref(),
    )?;
    if terminal.is_json() {
        for message in run.records.iter().filter_map(Message::of_record) {
            terminal.json(&message);
        }
    } else {
        terminal.print(&views::log(&run));
    }
    Ok(Exit::Done)
}
