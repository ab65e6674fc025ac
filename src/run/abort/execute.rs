//! Gathers the facts for `abort`, works out what the user gets back, and hands that over.

use anyhow::Result;

use super::plan::{self, Facts, GoBack, Plan};
use crate::git::Repo;
use crate::journal::{PersonsEdit, StoredRun};
use crate::model::id::TreeId;
use crate::model::path::RepoPath;
use crate::model::progress::Progress;
use crate::run::agents_git;
use crate::run::close::{SavedCheckout, save_uncommitted};
use crate::run::handover::{self, CheckoutMove, Command, Handover, LastStep};
use crate::run::lookup::BranchRuns;
use crate::run::way_back::way_back;
use crate::util::text;
use crate::worktree::notices;

/// The caller must hold the checkout's lock.
pub fn abort(repo: &Repo, runs: &BranchRuns, progress: &dyn Progress) -> Result<Handover> {
    let checkout = match plan::plan(&runs.last().state, gather_facts(repo, runs))? {
        Plan::OnlyClose => None,
        Plan::GoBackAndClose(plan) => Some(go_back(repo, runs.last(), &plan)?),
    };
    let handover = Handover::new(Command::Abort, runs.last(), runs.all(), checkout);
    handover::carry_out(repo, handover, progress)
}

fn gather_facts(repo: &Repo, runs: &BranchRuns) -> Facts {
    let state = &runs.last().state;
    let branch = state.branch();
    let has_own_worktree = repo.worktrees().folder(branch).is_some();
    Facts {
        is_on_runs_branch: repo.refs().is_on(branch),
        crashed_here: agents_git::crashed_here(repo, state),
        tip: repo.refs().branch(branch),
        users_other_checkout: repo
            .worktrees()
            .other_checkout_on(branch)
            .filter(|_| !has_own_worktree),
        persons_edits: runs
            .all()
            .iter()
            .flat_map(|run| run.state.persons_edits())
            .cloned()
            .collect(),
        held_edit: state.phase().held_edits().and_then(|held| {
            Some(PersonsEdit {
                before: repo.objects().first_parent(held).ok()?,
                after: held.clone(),
            })
        }),
    }
}

fn go_back(repo: &Repo, run: &StoredRun, plan: &GoBack) -> Result<CheckoutMove> {
    let origin = &run.state.setup().origin;
    agents_git::undo_if_crashed(repo, &run.state)?;
    let back = way_back(repo, origin)?;
    repo.fetch_differences(&origin.commit, &back.commit)?;
    let back_tree = repo.tree_of(&back.commit)?;
    let SavedCheckout {
        copy,
        last_committed,
    } = save_uncommitted(repo, run)?;
    copy.close_call_folder(&run.state.task().workspace, &run.folder.notes())?;

    let mut work = UsersWork {
        tree: repo.graph().reapply(
            &repo.tree_of(&origin.commit)?,
            &repo.tree_of(&origin.work)?,
            &back_tree,
        )?,
        left_with_run: Vec::new(),
    };
    for edit in &plan.committed_edits {
        work.add(
            repo,
            &repo.tree_of(&edit.before)?,
            &repo.tree_of(&edit.after)?,
        )?;
    }
    if plan.takes_uncommitted_edits {
        work.add(repo, &last_committed, copy.tree())?;
    }

    if !work.left_with_run.is_empty() {
        let message = format!(
            "your edits to {} rest on the run's work, and are kept with it: see `git log \
             --glob={}`",
            text::listing(&work.left_with_run),
            run.folder.ref_prefix()
        );
        notices::add(repo, message)?;
    }
    let saved_index = Some(run.folder.saved_index())
        .filter(|saved| plan.saved_index_fits.as_ref() == Some(&back.commit) && saved.exists());
    Ok(CheckoutMove {
        from: repo.refs().head().ok(),
        onto: back,
        files_before: copy.tree().clone(),
        files_after: work.tree,
        last_step: LastStep::GoBack { saved_index },
    })
}

/// The files that the user gets back.
struct UsersWork {
    tree: TreeId,
    /// Files that a person edited after the run had changed them.
    left_with_run: Vec<RepoPath>,
}

impl UsersWork {
    /// Adds a person's edits, file by file, wherever they do not rest on the run's work.
    fn add(&mut self, repo: &Repo, before: &TreeId, after: &TreeId) -> Result<()> {
        let files = repo.files(&self.tree)?;
        let mut edits = Vec::new();
        for change in repo.diff(before, after).changes()? {
            let entry = files.entry(&change.path);
            if entry == change.before {
                edits.push(change.to_edit());
            } else if entry != change.after {
                self.left_with_run.push(change.path);
            }
        }
        self.tree = repo.objects().edit_tree(&self.tree, edits)?;
        Ok(())
    }
}
