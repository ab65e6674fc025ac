//! Gathers the facts for `merge`, tests the result, and hands it over.

use std::path::Path;

use anyhow::Result;

use super::combined;
use super::plan::{self, Commit, Facts, MergeOptions};
use super::way_on::{WayOn, command};
use crate::git::{Head, Repo};
use crate::journal::{self, State, StoredRun};
use crate::model::change::Change;
use crate::model::id::{CommitId, TreeId};
use crate::model::progress::Progress;
use crate::run::handover::{self, CheckoutMove, Command, Handover, LastStep};
use crate::run::lookup::{self, BranchRuns};
use crate::run::way_back::way_back;
use crate::util::error::decline;
use crate::util::text;
use crate::worktree::{ForRun, WorkingCopy};

/// The caller must hold the checkout's lock.
pub fn merge(
    repo: &Repo,
    runs: &BranchRuns,
    options: MergeOptions,
    progress: &dyn Progress,
) -> Result<Handover> {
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
    if let Some(base) = repo.graph().common_ancestor(&ours.commit, &theirs) {
        repo.fetch_differences(&base, &ours.commit)?;
        repo.fetch_differences(&base, &theirs)?;
    }
    let (our_tree, checkpoint_tree) = (
        repo.tree_of(&ours.commit)?,
        repo.tree_of(state.checkpoint())?,
    );
    let way_on = || way_on(repo, state, &ours, options);
    let facts = Facts {
        summaries: lookup::summaries(runs.all()),
        merged: repo.graph().merge(&ours.commit, &theirs)?,
        our_tree: our_tree.clone(),
        checkpoint_tree: checkpoint_tree.clone(),
        ours_contains_theirs: repo.graph().contains(&ours.commit, &theirs),
        theirs_contains_ours: repo.graph().contains(&theirs, &ours.commit),
    };
    let plan = plan::plan(state, options, facts, way_on)?;

    let head_tree = repo.tree_of(&head.commit)?;
    let changes = repo.diff(&head_tree, &plan.tree).changes()?;
    let mut copy = WorkingCopy::for_run(repo, &head_tree)?;
    copy.respect_hidden_edits()?;
    let mut users_files = snapshot_unless_at_risk(&mut copy, &changes, &origin.work)?;
    if plan.needs_testing {
        combined::verify(
            repo,
            state,
            &plan.tree,
            [&our_tree, &checkpoint_tree],
            &way_on()?.after_failure(),
            progress,
        )?;
        // The user may have gone on working while the tests ran.
        repo.verify_idle()?;
        let has_moved = |branch: Option<&str>, was: &CommitId| {
            branch
                .and_then(|it| repo.refs().branch(it))
                .is_some_and(|now| now != *was)
        };
        if repo.refs().head()? != head
            || has_moved(ours.branch.as_deref(), &ours.commit)
            || has_moved(Some(state.branch()), &theirs)
        {
            progress.warn("a branch moved while the tests ran, so the merge begins again");
            return merge(repo, runs, options, progress);
        }
        users_files = snapshot_unless_at_risk(&mut copy, &changes, &origin.work)?;
    }

    let last_step = match plan.commit {
        Commit::None => LastStep::Advance(ours.commit.clone()),
        Commit::FastForward => LastStep::Advance(theirs.clone()),
        Commit::Merge(message) => LastStep::Advance(repo.objects().write_commit(
            &plan.tree,
            &[&ours.commit, &theirs],
            &message.to_string(),
        )?),
        Commit::Squash(message) => LastStep::Commit {
            tree: plan.tree.clone(),
            message,
        },
    };
    let mut below = runs_below(repo, state.branch(), &theirs)?;
    // The run whose branch takes the work is not merged by that.
    below.retain(|run| Some(run.state.branch()) != ours.branch.as_deref());
    let checkout = CheckoutMove {
        from: Some(head.clone()),
        onto: ours,
        files_before: users_files.clone(),
        files_after: repo
            .objects()
            .edit_tree(&users_files, changes.iter().map(Change::to_edit))?,
        last_step,
    };
    let to_close = below.iter().chain(runs.all());
    let handover = Handover::new(Command::Merge, runs.last(), to_close, Some(checkout));
    let handover = handover::carry_out(repo, handover, progress)?;

    if runs.last().has_hints() {
        progress.warn("no agent has answered your last hint, so the merge does not reflect it");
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
    Ok(handover)
}

/// `ours` is where the work is to go.
fn way_on(repo: &Repo, state: &State, ours: &Head, options: MergeOptions) -> Result<WayOn> {
    let name = state.pipeline();
    let users = ours.branch.as_deref().unwrap_or(ours.commit.as_str());
    let (there, back) = there_and_back(repo, state, users)?;
    let mut merge = vec!["cargo", "ralph", "merge", name];
    merge.extend(options.squash.then_some("--squash"));
    merge.extend(options.message.into_iter().flat_map(|text| ["-m", text]));
    merge.extend(options.force.then_some("--force"));
    Ok(WayOn {
        there,
        back,
        git_merge: command(["git", "merge", users, "--no-edit"]),
        task: command(["cargo", "ralph", "task", name]),
        merge: command(merge),
    })
}

/// The commands that lead to the run's branch, and those that lead back to `users`.
fn there_and_back(repo: &Repo, state: &State, users: &str) -> Result<(Vec<String>, Vec<String>)> {
    let branch = state.branch();
    if repo.refs().is_on(branch) {
        return Ok((Vec::new(), Vec::new()));
    }
    if let Some(worktree) = repo.worktrees().other_checkout_on(branch) {
        let here = std::env::current_dir()?;
        let there = state.task().workspace.under(&worktree);
        let cd = |folder: &Path| command(["cd", &folder.to_string_lossy()]);
        return Ok((vec![cd(&there)], vec![cd(&here)]));
    }
    // Unlike `git switch`, this also takes a commit.
    let check_out = |revision| command(["git", "checkout", revision]);
    Ok(match stash_command(repo, state)? {
        Some(stash) => (
            vec![stash.into(), check_out(branch)],
            vec![check_out(users), "git stash pop --index".into()],
        ),
        None => (vec![check_out(branch)], vec![check_out(users)]),
    })
}

/// What sets the user's uncommitted work aside, if there is any. Git would not check out the run's
/// branch over it.
fn stash_command(repo: &Repo, state: &State) -> Result<Option<&'static str>> {
    let head = repo.head_tree()?;
    let of_run = repo.files(&repo.tree_of(state.checkpoint())?)?;
    let mut copy = WorkingCopy::for_run(repo, &head)?;
    copy.respect_hidden_edits()?;
    let files = copy.snapshot_with(&|path| of_run.entry(path).is_some())?;
    let uncommitted = repo.diff(&head, &files).changes()?;
    if uncommitted.iter().any(Change::is_addition) {
        return Ok(Some("git stash --include-untracked"));
    }
    Ok((!uncommitted.is_empty()).then_some("git stash"))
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
        let is_edited = entry != *before && entry != *after && entry != at_start.entry(path);
        if is_edited || copy.has_hidden_edit(path) {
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
