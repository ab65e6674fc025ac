//! `cargo ralph remove`

use anyhow::Result;

use crate::cli::context::Context;
use crate::config::{Catalog, Overrides, removal};
use crate::journal;
use crate::ui::Tone;
use crate::ui::json::Message;
use crate::util::error::{Exit, refuse};
use crate::util::{files, text};

pub fn run(context: &Context, name: &str) -> Result<Exit> {
    let (repo, terminal) = (context.repo()?, context.terminal);
    let catalog = Catalog::read(&context.workspace(&repo)?, Overrides::default())?;
    let (manifest, parent) = catalog.home_of(name, context.package)?;
    let needers = catalog.needers_of(name, context.package)?;
    if !needers.is_empty() {
        return Err(refuse(
            format!("`{name}` is in the `needs` of {}", text::listing(needers)),
            "take it out of there first",
        ));
    }
    if journal::open_runs(&repo)?
        .iter()
        .any(|run| run.answers_to(name))
    {
        return Err(refuse(
            format!("a run of `{name}` is open"),
            format!("end it with `cargo ralph merge {name}` or `cargo ralph abort {name}`"),
        ));
    }

    // If the manifest is a link, the file behind it is the one to replace.
    let manifest = dunce::canonicalize(repo.path(&manifest))?;
    let keys = [parent.as_ref(), "metadata", "ralph", "tasks", name];
    files::write(
        &manifest,
        removal::remove_table(&fs_err::read_to_string(&manifest)?, &keys)?,
    )?;
    let (table, path) = (&keys.join("."), &manifest.to_string_lossy());
    terminal.status(Tone::Good, "Removed", &format!("[{table}] from {path}"));
    terminal.json(&Message::TableRemoved { table, path });
    Ok(Exit::Done)
}
