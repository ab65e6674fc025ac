//! Gathers what a run has stored for the next prompt.

use std::path::Path;

use anyhow::Result;

use crate::agent::prompt::{Briefing, LONGEST_REJECTED_PATCH};
use crate::git::Repo;
use crate::journal::{RunFolder, State};
use crate::util::files;

const MOST_BYTES_READ: u64 = 256 * 1024;

/// The caller adds what is left to do.
pub fn of_run<'a>(repo: &Repo, folder: &RunFolder, state: &'a State) -> Result<Briefing<'a>> {
    let mut rejected_patch = String::new();
    if let Some(last) = state.iterations().last()
        && last.was_rolled_back()
    {
        let before = repo.tree_of(&repo.objects().first_parent(&last.commit)?)?;
        rejected_patch = repo
            .diff(&before, &last.tree)
            .patch(LONGEST_REJECTED_PATCH)?;
    }
    // Hints are already in the iteration's folder if its first call was dropped.
    let hints = read(&folder.hints_of(state.history().next_number())) + &read(&folder.new_hints());
    Ok(Briefing {
        iterations: state.iterations(),
        rejected_patch,
        notes: read(&folder.notes()),
        hints,
        ..Briefing::default()
    })
}

/// Moves the new hints to the iteration that is about to hear them, so that it alone does.
pub fn deliver_hints(folder: &RunFolder, iteration: usize) -> Result<()> {
    if folder.new_hints().exists() && !folder.hints_of(iteration).exists() {
        files::relocate(&folder.new_hints(), &folder.hints_of(iteration))?;
    }
    Ok(())
}

fn read(file: &Path) -> String {
    files::read_end(file, MOST_BYTES_READ).unwrap_or_default()
}
