//! `cargo ralph hint`

use std::io::Write;

use anyhow::Result;

use crate::cli::context::Context;
use crate::run::lookup;
use crate::ui::Tone;
use crate::util::error::{Exit, refuse};
use crate::util::files;

const LONGEST_HINT: usize = 8_000;

pub fn run(context: &Context, name: Option<&str>, hint: &str) -> Result<Exit> {
    if hint.trim().is_empty() || hint.len() > LONGEST_HINT {
        return Err(refuse(
            format!("a hint has 1 to {LONGEST_HINT} bytes"),
            "put a long one in a file, and name the file in the hint",
        ));
    }
    let repo = context.repo()?;
    let run = match lookup::live(&repo, name)?.as_slice() {
        [only] => only.load(&repo)?,
        _ => lookup::open_branch(&repo, name)?.last,
    };
    let line = format!("{}\n", hint.trim());
    files::open_for_append(&run.folder.new_hints())?.write_all(line.as_bytes())?;
    context.terminal.status(
        Tone::Good,
        "Noted",
        &format!("for every prompt until {} is complete", run.state.name()),
    );
    if !run.folder.is_live() {
        let next = format!(
            "`cargo ralph task {}` to call the agent with it",
            run.state.pipeline()
        );
        context.terminal.status(Tone::Plain, "Next", &next);
    }
    Ok(Exit::Done)
}
