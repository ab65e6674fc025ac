//! `cargo ralph report`

use std::io::IsTerminal;
use std::path::Path;

use anyhow::Result;

use super::show;
use crate::cli::args::{ReportArgs, ReportFormat};
use crate::cli::context::Context;
use crate::git::Repo;
use crate::journal::StoredRun;
use crate::run::lookup;
use crate::ui::json::Message;
use crate::ui::{Tone, report};
use crate::util::error::{Exit, refuse};

/// The limit is for each attempt, so that one generated file cannot swamp the page.
const LONGEST_PATCH: usize = 100_000;

pub fn run(context: &Context, args: &ReportArgs) -> Result<Exit> {
    let ((repo, run), terminal) = (context.chosen_run(&args.choice)?, context.terminal);
    let task = run.state.name();
    let format = match (
        args.format,
        args.output.as_deref().and_then(Path::extension),
    ) {
        (Some(format), _) => format,
        (None, Some(extension)) if extension == "md" => ReportFormat::Markdown,
        (None, _) => ReportFormat::Html,
    };
    let text = match format {
        ReportFormat::Html => report::html(&run, |iteration| {
            show::patch(&repo, iteration, LONGEST_PATCH)
        })?,
        ReportFormat::Markdown => description(&repo, &run)?,
    };

    let would_flood_terminal =
        format == ReportFormat::Html && !terminal.is_json() && std::io::stdout().is_terminal();
    let path = match &args.output {
        Some(path) => path.clone(),
        None if would_flood_terminal => repo.store().join("reports").join(format!("{task}.html")),
        None => {
            terminal.result(&text, &Message::ReportText { task, text: &text });
            return Ok(Exit::Done);
        }
    };
    if let Err(error) = write_in_place(&path, &text) {
        return Err(refuse(
            format!("could not write {}: {error}", path.display()),
            "give `--output` a file that you may write",
        ));
    }
    let path = &path.to_string_lossy();
    terminal.status(Tone::Good, "Wrote", path);
    terminal.json(&Message::ReportFile { task, path });
    Ok(Exit::Done)
}

/// A pull request has the whole branch, so each stage of a pipeline gets a part.
pub(super) fn description(repo: &Repo, run: &StoredRun) -> Result<String> {
    let stages = lookup::with_earlier_stages(repo, run)?;
    let mut parts = Vec::new();
    for stage in &stages {
        let state = &stage.state;
        if stages.len() > 1 {
            parts.push(format!("## Stage `{}`\n", state.name()));
        }
        // A clone may have only the journal, which is enough for all the rest.
        let diff = show::diff_of(repo, &state.start.start, &state.checkpoint);
        let files = diff.map_or(Ok(Vec::new()), |it| it.stats())?;
        parts.push(report::markdown(stage, &files)?);
    }
    Ok(parts.join("\n"))
}

/// The path may be a pipe or a link, which replacing the file would destroy.
fn write_in_place(path: &Path, text: &str) -> std::io::Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    std::fs::write(path, text)
}
