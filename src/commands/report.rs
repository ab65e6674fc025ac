//! `report`: a run as one HTML page, or as the description of a pull request.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::{Context, chosen_run, history};
use crate::cli::{ReportArgs, ReportFormat};
use crate::error::{Exit, refuse};
use crate::view::{Tone, report};

/// For each attempt, so that one generated file cannot swamp the page.
const LONGEST_PATCH: usize = 100_000;

pub fn run(context: &Context, args: &ReportArgs) -> Result<Exit> {
    let (repo, terminal) = (context.repo()?, context.terminal);
    let run = chosen_run(&repo, &args.choice)?;
    let extension = args.output.as_deref().and_then(Path::extension);
    let implied = if extension.is_some_and(|end| end == "md") {
        ReportFormat::Markdown
    } else {
        ReportFormat::Html
    };
    let format = args.format.unwrap_or(implied);
    let text = match format {
        ReportFormat::Html => report::html(&run, &|iteration| {
            history::patch(&repo, iteration, LONGEST_PATCH)
        })?,
        ReportFormat::Markdown => report::markdown(&run)?,
    };

    let task = run.state.name();
    let would_flood =
        format == ReportFormat::Html && !terminal.json && std::io::stdout().is_terminal();
    let fallback =
        || would_flood.then(|| repo.store().join("reports").join(format!("{task}.html")));
    let path = args.output.clone().or_else(fallback);
    if let Some(path) = &path {
        write(path, &text)?;
        terminal.status(Tone::Good, "Wrote", &path.display().to_string());
    }
    match path {
        Some(path) if terminal.json => terminal.print_json(
            &json!({ "reason": "report", "task": task, "path": path.to_string_lossy() }),
        ),
        None if terminal.json => {
            terminal.print_json(&json!({ "reason": "report", "task": task, "text": text }))
        }
        None => terminal.print(&text),
        Some(_) => {}
    }
    Ok(Exit::Done)
}

/// Writes in place, since the path may be a pipe or a link.
fn write(path: &Path, text: &str) -> Result<()> {
    path.parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .and_then(|()| std::fs::write(path, text))
        .map_err(|error| {
            refuse(
                format!("could not write {}: {error}", path.display()),
                "give `--output` a file that you may write",
            )
        })
}
