//! Ends runs for good. Their branch and checkout go, and their commits stay under `refs/ralph/`.

use anyhow::Result;

use super::call;
use super::session::Session;
use crate::checkout::{Cache, Checkout};
use crate::git::Repo;
use crate::journal::{Heading, RunRef};
use crate::model::event::{Closing, Event};
use crate::model::id::CommitId;
use crate::model::progress::Progress;

/// `runs` are the stages on one branch, whose lock the caller holds. `merged_as` is the commit that
/// `merge` has put on the user's branch. If this is cut short, it can be called again.
pub fn close(
    repo: &Repo,
    runs: &[Heading],
    how: Closing,
    merged_as: Option<&CommitId>,
    progress: &dyn Progress,
) -> Result<()> {
    let Some((last, earlier)) = runs.split_last() else {
        return Ok(());
    };
    let mut session = Session::open(repo, &last.folder, progress)?;
    let tip = repo.refs().branch(&last.branch);
    if let Some(mut checkout) = Checkout::as_left(repo, &last.branch)? {
        session.leaks = checkout.project().leaks().with_arguments_of(session.task());
        checkout.close_call(None)?;
        let taken = call::take(&mut session, &mut checkout)?;
        taken.left_out().for_each(|it| progress.warn(it));
        session.save_apart(&taken.tree)?;
    }
    Cache::of(repo).free(&last.branch)?;

    if let Some(tip) = &tip {
        session.set_ref(RunRef::Tip, tip)?;
        match repo.refs().checkout_on(&last.branch) {
            Some(root) => progress.warn(&format!(
                "the branch `{}` stays, since it is checked out in {}",
                last.branch,
                root.display()
            )),
            None => repo.refs().delete_branch(&last.branch, tip)?,
        }
    }
    let closed = || Event::RunClosed {
        how,
        commit: merged_as.cloned(),
    };
    for run in earlier {
        Session::open(repo, &run.folder, progress)?.conclude(closed())?;
    }
    session.conclude(closed())
}
