//! `cargo ralph approve`

use anyhow::Result;

use super::task;
use crate::cli::args::TaskArgs;
use crate::cli::context::Context;
use crate::git::Repo;
use crate::journal::StoredRun;
use crate::run::{approve, lookup, migration};
use crate::ui::{Live, Tone};
use crate::util::error::Exit;

pub fn run(context: &Context, name: Option<&str>, attempt: Option<usize>) -> Result<Exit> {
    let (repo, terminal) = (context.repo()?, context.terminal);
    if attempt.is_some() {
        migration::migrate(&repo, name.as_slice(), true, &Live::new(terminal, ""))?;
    }
    let run = lookup::at_rest(&repo, name)?.0.last;
    let goal = run.state.pipeline();
    let live = Live::new(terminal, goal);
    if let Some(number) = attempt {
        approve::attempt(&repo, &run, number, &live)?;
        return judge_again(context, &repo, &run);
    }

    let state = approve::open_findings(&repo, &run, &live)?;
    if run.state.findings.open().is_empty() && !state.needs_approval() {
        terminal.warn(&format!(
            "nothing in the run of `{goal}` waits for approval; `--attempt N` takes back an \
             iteration that was rolled back"
        ));
    } else if !state.needs_approval() || state.name() != goal {
        terminal.status(
            Tone::Plain,
            "Next",
            &format!("`cargo ralph task {goal}` to go on"),
        );
    }
    Ok(Exit::Done)
}

/// Resumes the run. That invocation ends after the one verdict.
fn judge_again(context: &Context, repo: &Repo, run: &StoredRun) -> Result<Exit> {
    let name = run.state.name();
    let args = TaskArgs {
        names: vec![name.into()],
        ..TaskArgs::default()
    };
    let exit = task::run(context, &args)?;
    let state = lookup::to_read(repo, Some(name), Some(&run.folder.run_id))?.state;
    Ok(match state.iterations().get(run.state.iterations().len()) {
        Some(iteration) if iteration.was_rolled_back() => Exit::NotDone,
        Some(_) => Exit::Done,
        None => exit,
    })
}
