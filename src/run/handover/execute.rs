//! Carries a plan out, from its beginning or from wherever a killed command left it.

use anyhow::Result;

use super::checkout::{self, Moved};
use super::plan::{Command, Handover};
use crate::git::Repo;
use crate::journal;
use crate::model::event::Closing;
use crate::model::progress::Progress;
use crate::run::close::close;
use crate::run::settings;
use crate::util::error::decline;

/// The caller must hold the checkout's lock.
pub fn carry_out(repo: &Repo, mut plan: Handover, progress: &dyn Progress) -> Result<Handover> {
    plan.store(repo)?;
    if !finish(repo, &mut plan, progress)? {
        return Err(decline(
            "HEAD or your branch has moved meanwhile",
            "nothing was changed; try again",
        ));
    }
    Ok(plan)
}

/// Finishes the merge or abort that was cut short in this checkout, and returns it if there was one.
pub fn finish_earlier(repo: &Repo, progress: &dyn Progress) -> Result<Option<Handover>> {
    let Some(mut plan) = Handover::load(repo) else {
        return Ok(None);
    };
    let what = format!("`cargo ralph {} {}`", plan.command, plan.pipeline);
    if plan
        .checkout
        .as_ref()
        .is_some_and(|step| !step.is_possible(repo))
    {
        Handover::forget(repo)?;
    } else if finish(repo, &mut plan, progress)? {
        progress.warn(&format!(
            "an earlier {what} was cut short, and is finished now"
        ));
        return Ok(Some(plan));
    }
    progress.warn(&format!(
        "an earlier {what} was cut short, and the repository has changed since, so the run stays \
         open; `git status` shows any files that had changed already"
    ));
    Ok(None)
}

/// Returns false if the plan had to be dropped, because a person has moved HEAD or the branch.
fn finish(repo: &Repo, plan: &mut Handover, progress: &dyn Progress) -> Result<bool> {
    if let Some(step) = plan.checkout.take() {
        match checkout::make(repo, &step)? {
            Moved::To(commit) => {
                plan.merged_as = (plan.command == Command::Merge).then_some(commit)
            }
            Moved::Overtaken => return Handover::forget(repo).map(|()| false),
            Moved::CommitRefused => {
                Handover::forget(repo)?;
                return Err(decline(
                    "`git commit` refused the squashed commit",
                    "nothing was changed; put right what it reported, then try again",
                ));
            }
        }
        plan.store(repo)?;
    }
    for (task, run_id) in &plan.runs {
        let mut runs = journal::runs(repo, Some(task))?.into_iter();
        let Some(run) = runs.find(|run| run.folder.run_id() == run_id) else {
            continue;
        };
        let how = match plan.command {
            Command::Merge => Closing::Merged,
            Command::Abort => {
                settings::restore_unapproved(repo, &run, progress)?;
                Closing::Aborted
            }
        };
        close(repo, &run, how, plan.merged_as.as_ref(), progress)?;
    }
    Handover::forget(repo)?;
    Ok(true)
}
