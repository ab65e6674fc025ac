//! Carries out the plan for `merge`.

use anyhow::Result;

use super::combined;
use super::plan::{self, Commit, Facts, MergeOptions};
use crate::git::{Head, Repo};
use crate::journal::{self, StoredRun};
use crate::model::change::Change;
use crate::model::event::Closing;
use crate::model::id::{CommitId, TreeId};
use crate::model::progress::Progress;
use crate::run::close::close;
use crate::run::commits::Message;
use crate::run::lookup::BranchRuns;
use crate::run::way_back::way_back;
use crate::util::error::decline;
use crate::util::text;
use crate::worktree::{ForRun, WorkingCopy};

/// Returns where the user is afterwards. The caller must hold the checkout's lock.
pub fn merge(
    repo: &Repo,
    runs: &BranchRuns,
    options: MergeOptions,
    progress: &dyn Progress,
) -> Result<Head> {
    let state = &runs.last().state;
    let origin = &state.setup().origin;
    repo.verify_idle()?;
    plan::verify_ready(state, options)?;

    let head = repo.refs().head()?;
    let ours = if repo.refs().is_on(state.branch()) {
        way_back(repo, origin)?
    } else {
        head.clone()
    };
    let theirs = repo
        .refs()
        .branch(state.branch())
        .unwrap_or_else(|| state.checkpoint().clone());
    let (our_tree, checkpoint_tree) = (
        repo.tree_of(&ours.commit)?,
        repo.tree_of(state.checkpoint())?,
    );
    let facts = Facts {
        merged: repo.graph().merge(&ours.commit, &theirs)?,
        our_tree: our_tree.clone(),
        checkpoint_tree: checkpoint_tree.clone(),
        ours_contains_theirs: repo.graph().contains(&ours.commit, &theirs),
        theirs_contains_ours: repo.graph().contains(&theirs, &ours.commit),
    };
    let plan = plan::plan(state, options, facts)?;

    let head_tree = repo.tree_of(&head.commit)?;
    let changes = repo.diff(&head_tree, &plan.tree).changes()?;
    let mut copy = WorkingCopy::for_run(repo, &head_tree)?;
    let mut users_files = snapshot_unless_at_risk(&mut copy, &changes, &origin.work)?;
    if plan.needs_testing {
        combined::verify(
            repo,
            state,
            &plan.tree,
            [&our_tree, &checkpoint_tree],
            progress,
        )?;
        // The user may have gone on editing while the tests ran.
        users_files = snapshot_unless_at_risk(&mut copy, &changes, &origin.work)?;
    }
    copy.switch(
        &repo
            .objects()
            .edit_tree(&users_files, changes.iter().map(Change::to_edit))?,
    )?;

    let commit = match &plan.commit {
        Commit::None => ours.commit.clone(),
        Commit::FastForward => theirs.clone(),
        Commit::Merge(message) => repo.objects().write_commit(
            &plan.tree,
            &[&ours.commit, &theirs],
            &message.to_string(),
        )?,
        Commit::Squash(message) => match commit_as_user(repo, &ours, &plan.tree, message) {
            Ok(commit) => commit,
            Err(error) => {
                repo.refs().set_head(&head)?;
                copy.switch(&users_files)?;
                return Err(error);
            }
        },
    };
    let merged = Head { commit, ..ours };
    repo.refs().set_head(&merged)?;
    // A commit hook may have changed the tree.
    let merged_tree = repo.tree_of(&merged.commit)?;
    repo.index().stage(
        &repo.diff(&head_tree, &merged_tree).changes()?,
        &merged_tree,
    )?;

    if runs.last().has_hints() {
        progress.warn("no agent has heard your last hint, so the merge does not reflect it");
    }
    if head.branch.as_deref() == Some(state.branch()) {
        // An edit to a file that the run changed may be meant as a correction of its work.
        let by_run = repo.diff(&our_tree, &plan.tree).changes()?;
        let mut edits = repo.diff(&head_tree, &users_files).changes()?;
        edits.retain(|edit| by_run.iter().any(|change| change.path == edit.path));
        if !edits.is_empty() {
            progress.warn(&format!(
                "your edits to {} are not part of the merge, and are still uncommitted",
                text::listing(edits.iter().map(|edit| &edit.path))
            ));
        }
    }
    for run in runs_below(repo, state.branch(), &theirs)?
        .iter()
        .chain(runs.all())
    {
        close(repo, run, Closing::Merged, Some(&merged.commit), progress)?;
    }
    Ok(merged)
}

/// Stores the user's files, and declines if the merge would overwrite uncommitted work. Work that
/// the run started from is safe, since the run has it.
fn snapshot_unless_at_risk(
    copy: &mut WorkingCopy<ForRun>,
    changes: &[Change],
    work_at_start: &CommitId,
) -> Result<TreeId> {
    let tree = copy.snapshot_with(&|path| changes.iter().any(|change| change.path == *path))?;
    let repo = copy.repo();
    let (now, at_start) = (
        repo.files(&tree)?,
        repo.files(&repo.tree_of(work_at_start)?)?,
    );
    let mut at_risk = Vec::new();
    for Change {
        path,
        before,
        after,
    } in changes
    {
        let entry = now.entry(path);
        if entry != *before && entry != *after && entry != at_start.entry(path) {
            at_risk.push(path);
        }
    }
    if at_risk.is_empty() {
        return Ok(tree);
    }
    Err(decline(
        format!(
            "the merge would overwrite your uncommitted work in {}",
            text::listing(at_risk)
        ),
        "commit or stash it, then try again",
    ))
}

/// Commits through the git program, so that the user's hooks and signing apply.
fn commit_as_user(repo: &Repo, onto: &Head, tree: &TreeId, message: &Message) -> Result<CommitId> {
    repo.refs().set_head(onto)?;
    let temporary_index = repo.checkout_store().join("squash-index");
    if !repo
        .index()
        .commit_as_user(tree, &message.to_string(), &temporary_index)?
    {
        return Err(decline(
            "`git commit` refused the squashed commit",
            "nothing was changed; put right what it reported, then try again",
        ));
    }
    Ok(repo.refs().head()?.commit)
}

/// The complete runs on other branches that this one was built on. Their work comes along.
fn runs_below(repo: &Repo, branch: &str, tip: &CommitId) -> Result<Vec<StoredRun>> {
    let mut below = journal::open_runs(repo)?;
    below.retain(|run| {
        let other_tip = repo.refs().branch(run.state.branch());
        run.state.branch() != branch
            && run.state.is_complete()
            && other_tip.is_some_and(|other_tip| repo.graph().contains(tip, &other_tip))
    });
    Ok(below)
}
