//! The steps of `merge`. Only the last two change anything: git's fast-forward, and closing the run.

use anyhow::Result;

use super::combined;
use super::readiness::{MergeOptions, verify_ready};
use super::replay::{Replay, squash_message};
use super::way_on::WayOn;
use crate::cargo::Workspace;
use crate::checkout::{Checkout, Project};
use crate::git::{self, Head, Repo, UsersCheckout};
use crate::journal::State;
use crate::model::event::Closing;
use crate::model::id::{CommitId, TreeId};
use crate::model::progress::Progress;
use crate::process::Launcher;
use crate::run::call;
use crate::run::close::close;
use crate::run::lookup::{self, BranchRuns};
use crate::run::persons_work::with_commits;
use crate::util::error::{decline, refuse};
use crate::util::text;

/// The caller must hold the lock on the runs' branch.
pub fn merge(
    repo: &Repo,
    runs: &BranchRuns,
    options: MergeOptions,
    progress: &dyn Progress,
) -> Result<()> {
    let state = &runs.last.state;
    UsersCheckout::open(repo)?.verify_idle()?;
    if options.message.is_some_and(|text| text.trim().is_empty()) {
        return Err(refuse(
            "the commit's message is empty",
            "give `-m` some text, or leave it out",
        ));
    }
    verify_mergeable(repo, state, options.force)?;

    let (users, branch_tip) = (
        destination(repo, state)?,
        repo.refs().branch(state.branch()),
    );
    let tip = with_commits(repo, &runs.last.folder, state, branch_tip.as_ref())?;
    let replay = Replay {
        repo,
        state,
        tip: &tip,
        onto: &users.commit,
        pushed: None,
    };
    let way_on = WayOn {
        repo,
        state,
        options,
        users: &users,
        uncommitted: replay.still_uncommitted()?,
    };
    let result = replay.result()?;
    if !result.conflicts.is_empty() {
        return Err(decline(
            format!(
                "`{}` conflicts with your branch in {}",
                state.branch(),
                text::listing(&result.conflicts)
            ),
            way_on.after_conflict(&result.conflicts)?,
        ));
    }

    let (tree, mut commit) = (result.tree, users.commit.clone());
    if tree != repo.tree_of(&users.commit)? {
        UsersCheckout::open(repo)?.verify_nothing_in_the_way(&tree)?;
        let faults = faults_of(repo, state, &users, &tree, progress)?;
        if !faults.is_empty() {
            let cause =
                format!("combined with your branch, the run's work breaks something:{faults}");
            return Err(decline(cause, way_on.after_failure()?));
        }
        let summaries = lookup::summaries(&lookup::with_earlier_stages(repo, &runs.last)?);
        let message = squash_message(state, &summaries).to_string();
        commit = match options.squash {
            true => squash(
                repo,
                state,
                &users,
                &tree,
                options.message.unwrap_or(&message),
            )?,
            false => replay.commits(&tree, &message)?,
        };
    }

    if destination(repo, state)? != users || repo.refs().branch(state.branch()) != branch_tip {
        progress.warn("a branch moved while the tests ran, so the merge begins again");
        return merge(repo, runs, options, progress);
    }
    UsersCheckout::open(repo)?.fast_forward(&users, &commit)?;
    close(repo, &runs.all, Closing::Merged, Some(&commit), progress)?;
    if runs.last.has_hints() {
        progress.warn("no agent has answered your last hint, so the merge does not reflect it");
    }
    Ok(())
}

/// Proves the tree, unless the run has. See `combined::faults`.
pub(super) fn faults_of(
    repo: &Repo,
    state: &State,
    onto: &Head,
    tree: &TreeId,
    progress: &dyn Progress,
) -> Result<String> {
    if *tree == repo.tree_of(&state.checkpoint)? {
        return Ok(String::new());
    }
    combined::faults(
        repo,
        &read_project(repo, state)?,
        state,
        onto,
        tree,
        progress,
    )
}

/// Declines a run that is not ready, or whose checkout has edits without a verdict.
pub fn verify_mergeable(repo: &Repo, state: &State, force: bool) -> Result<()> {
    verify_ready(state, force)?;
    let checkout = Checkout::as_left(repo, state.branch())?;
    let Some(checkout) = checkout.filter(|it| it.was_at_rest() && !force) else {
        return Ok(());
    };
    let leaks = checkout.project().leaks();
    if call::with_bounds(state.task(), &leaks, |bounds| checkout.look(bounds))?.tree
        == *checkout.tree()
    {
        return Ok(());
    }
    Err(decline(
        "files in the run's checkout were edited after its last verdict",
        format!(
            "have them judged with `cargo ralph task {}`, or leave them out with `--force`",
            state.pipeline()
        ),
    ))
}

/// The user's branch. If they are on the run's, it is the one that the run began from.
fn destination(repo: &Repo, state: &State) -> Result<Head> {
    match repo.refs().is_on(state.branch()) {
        true => Ok(repo.refs().way_back(&state.setup().origin)),
        false => repo.refs().head(),
    }
}

fn read_project(repo: &Repo, state: &State) -> Result<Project> {
    let manifest = repo.path(&state.task().root_manifest());
    let workspace = Workspace::load(repo.root(), &Launcher::new(None), &manifest)?;
    Project::read(repo, &workspace, &[state.task()])
}

fn squash(
    repo: &Repo,
    state: &State,
    users: &Head,
    tree: &TreeId,
    message: &str,
) -> Result<CommitId> {
    let mut checkout =
        Checkout::temporary(repo, &read_project(repo, state)?, users, tree, state.task())?;
    checkout.put(tree)?;
    checkout.show_as_staged()?;
    git::commit_with_hooks(repo, checkout.root(), message)
}
