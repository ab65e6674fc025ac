//! `cargo ralph log`

use std::time::Duration;

use anyhow::Result;

use crate::cli::args::RunChoice;
use crate::cli::context::Context;
use crate::journal::StoredRun;
use crate::model::progress::Progress;
use crate::process;
use crate::ui::json::Message;
use crate::ui::{Live, views};
use crate::util::error::Exit;

pub fn run(context: &Context, choice: &RunChoice) -> Result<Exit> {
    let terminal = context.terminal;
    let (_, run) = context.chosen_run(choice)?;
    if terminal.is_json() {
        for message in run.records.iter().filter_map(Message::of_record) {
            terminal.json(&message);
        }
    } else {
        terminal.print(&views::log(&run));
    }
    Ok(Exit::Done)
}

/// Shows the run as its own terminal does, from its beginning.
pub fn follow(context: &Context, choice: &RunChoice) -> Result<Exit> {
    let (repo, run) = context.chosen_run(choice)?;
    let (live, mut shown) = (Live::new(context.terminal, run.state.pipeline()), 0);
    loop {
        // This is asked first, so that no line comes between the last reading and the end.
        let is_live = run.folder.is_live();
        let records = StoredRun::read(&repo, &run.folder)?.records;
        records
            .iter()
            .skip(shown)
            .for_each(|record| live.event(record));
        shown = records.len();
        if !is_live {
            return Ok(Exit::Done);
        }
        std::thread::sleep(Duration::from_millis(500));
        process::check_interrupt()?;
    }
}
