//! Brings a run into the user's branch, once the combined tree has been judged.

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;

use super::commit_message;
use crate::cargo::Isolation;
use crate::change::{Change, Id};
use crate::error::decline;
use crate::event::{Closing, Event};
use crate::evidence::{Evidence, Status, TargetState};
use crate::git::{Checkout, Head, Merged, Repo};
use crate::journal::{self, Journal, Stored};
use crate::judge::{Judge, scratch::Scratch};
use crate::layout::TargetId;
use crate::progress::Progress;
use crate::project::Project;
use crate::reason::Kind;
use crate::text;

pub struct MergeOptions {
    pub squash: bool,
    pub force: bool,
}

/// `runs` are the open runs on one branch, oldest first. Gives where they went.
pub fn merge(
    repo: &Rc<Repo>,
    runs: &[Stored],
    options: &MergeOptions,
    progress: &dyn Progress,
) -> Result<Head> {
    let state = &runs[runs.len() - 1].state;
    let (name, branch, origin) = (
        &state.terms().pipeline,
        &state.started.branch,
        &state.terms().origin,
    );
    repo.verify_idle()?;
    let go_on = format!("go on with `cargo ralph task {name}`");
    if state.pending.is_some() || state.held.is_some() {
        return Err(decline(
            format!("the run of `{name}` has an attempt that was never judged"),
            format!("{go_on}, or drop the run with `cargo ralph abort {name}`"),
        ));
    }
    if !(state.is_complete() && state.name() == name || options.force) {
        return Err(decline(
            format!(
                "the run of `{name}` is not complete ({})",
                state.standing(false)
            ),
            format!("{go_on}, or merge it as it is with `--force`"),
        ));
    }
    let head = repo.head()?;
    let into = if head.branch.as_ref() == Some(branch) {
        super::abort::way_back(repo, origin)?
    } else {
        head.clone()
    };
    let theirs = repo
        .branch(branch)
        .unwrap_or_else(|| state.checkpoint.clone());
    let tree = match repo.merge(&into.commit, &theirs)? {
        Merged::Tree(tree) => tree,
        Merged::Conflicts(paths) => {
            return Err(decline(
                format!(
                    "`{branch}` conflicts with your branch in {}",
                    text::listing(paths)
                ),
                format!(
                    "nothing was changed; merge your branch into `{branch}` with git, then try again"
                ),
            ));
        }
    };

    let here = repo.tree_of(&head.commit)?;
    let changes = repo.changes(&here, &tree)?;
    let mut checkout = Checkout::open(repo.clone(), &here)?;
    let snapshot = |checkout: &mut Checkout| {
        checkout.snapshot(&|path| changes.iter().any(|change| change.path == path))
    };
    verify_no_work_is_lost(
        repo,
        &changes,
        &snapshot(&mut checkout)?,
        &repo.tree_of(&origin.work)?,
    )?;
    if tree != repo.tree_of(&state.checkpoint)? {
        let sides = [
            repo.tree_of(&into.commit)?,
            repo.tree_of(&state.checkpoint)?,
        ];
        judge_combined(repo, &runs[runs.len() - 1], &tree, &sides, progress)?;
    }
    let work = snapshot(&mut checkout)?;
    verify_no_work_is_lost(repo, &changes, &work, &repo.tree_of(&origin.work)?)?;
    checkout.switch(
        &repo.overlay(
            &work,
            changes
                .iter()
                .map(|change| (change.path.clone(), change.after.clone())),
        )?,
    )?;

    let goal = text::printable(&text::clip(&state.terms().task.goal, 2_000));
    let commit = if repo.contains(&into.commit, &theirs)
        || options.squash && tree == repo.tree_of(&into.commit)?
    {
        into.commit.clone()
    } else if options.squash {
        repo.set_head(&into)?;
        let committed = repo.commit_as_user(
            &tree,
            &commit_message(
                name,
                &text::one_line(&goal, 72),
                if goal.len() > 72 { &goal } else { "" },
                &[],
            ),
        );
        if !matches!(committed, Ok(true)) {
            repo.set_head(&head)?;
            checkout.switch(&work)?;
            return Err(committed.err().unwrap_or_else(|| {
                decline(
                    "`git commit` refused the squashed commit",
                    "nothing was changed; put right what it reported, then try again",
                )
            }));
        }
        repo.head()?.commit
    } else if repo.contains(&theirs, &into.commit) {
        theirs.clone()
    } else {
        repo.commit(
            &tree,
            &[&into.commit, &theirs],
            &commit_message(name, &format!("merge {branch}"), "", &[]),
        )?
    };
    let merged = Head { commit, ..into };
    repo.set_head(&merged)?;
    let result = repo.tree_of(&merged.commit)?;
    repo.stage(&repo.changes(&here, &result)?, &result)?;

    // A run that this one was built on has come along.
    let is_below = |run: &Stored| {
        run.state.started.branch != *branch
            && run.state.is_complete()
            && repo
                .branch(&run.state.started.branch)
                .is_some_and(|tip| repo.contains(&theirs, &tip))
    };
    let below = journal::open_runs(repo)?.into_iter().filter(is_below);
    close(
        repo,
        &below.chain(runs.iter().cloned()).collect::<Vec<_>>(),
        Closing::Merged,
        Some(merged.commit.clone()),
        Some(progress),
    )?;
    Ok(merged)
}

/// A file that the merge changes may have uncommitted work only if the run started from that very work.
fn verify_no_work_is_lost(
    repo: &Repo,
    changes: &[Change],
    work: &Id,
    started_from: &Id,
) -> Result<()> {
    let (work, started_from) = (repo.files(work)?, repo.files(started_from)?);
    let is_at_risk = |change: &&Change| {
        ![
            &change.before,
            &change.after,
            &started_from.entry(&change.path),
        ]
        .contains(&&work.entry(&change.path))
    };
    match changes
        .iter()
        .filter(is_at_risk)
        .map(|change| &change.path)
        .collect::<Vec<_>>()
    {
        at_risk if at_risk.is_empty() => Ok(()),
        at_risk => Err(decline(
            format!(
                "the merge would overwrite your uncommitted work in {}",
                text::listing(at_risk)
            ),
            "commit or stash it, then try again",
        )),
    }
}

/// Nothing that passes on either side may fail in the combination, and a complete run's conditions must still hold.
fn judge_combined(
    repo: &Rc<Repo>,
    run: &Stored,
    tree: &Id,
    sides: &[Id; 2],
    progress: &dyn Progress,
) -> Result<()> {
    let mut task = run.state.terms().task.clone();
    task.conditions.reproduce = false;
    task.conditions
        .holdout
        .take_if(|folder| !Path::is_dir(folder));
    let project = Project::load(
        repo.clone(),
        &repo.path(&task.workspace).join("Cargo.toml"),
        Isolation::Subfolder,
    )?;
    let mut users = project.rig(&repo.head()?.commit)?;
    users.checkout.snapshot(&|_| false)?;
    let unchanged = format!(
        "nothing was changed; merge your branch into `{}` with git and run the task again",
        run.state.started.branch
    );
    let (_scratch, rig) = Scratch::of(&users, tree).map_err(|error| match error
        .downcast_ref::<crate::error::Refusal>(
    ) {
        Some(refusal) => decline(
            format!("in the combined tree, {refusal}"),
            unchanged.clone(),
        ),
        None => error,
    })?;
    let layout = rig.workspace.layout.clone();
    let mut judge = Judge::new(rig, task.clone(), tree, &layout, None, progress)?;
    let combined = judge.survey()?;

    let evidence = &combined.evidence;
    let unmet = combined.remaining.iter().filter(|reason| {
        run.state.is_complete() && !matches!(reason.kind, Kind::Test | Kind::Build)
    });
    let mut faults: std::collections::BTreeSet<_> =
        unmet.map(|reason| reason.message.clone()).collect();
    let failing: Vec<_> = evidence
        .tests
        .iter()
        .filter(|(_, result)| result.status.is_failure())
        .collect();
    let is_suspect = |target: &TargetId| {
        failing.iter().any(|(id, _)| id.target == *target)
            || evidence.broken().any(|broken| broken == target)
    };
    for side in sides
        .iter()
        .filter(|_| !failing.is_empty() || evidence.broken().next().is_some())
    {
        let there: Evidence = judge.rig.probe(side, &task, &is_suspect, progress)?;
        let passed = failing.iter().filter(|(id, _)| {
            there
                .tests
                .get(id)
                .is_some_and(|result| result.status == Status::Passed)
        });
        faults
            .extend(passed.map(|(id, result)| format!("the test {id} {}", result.status.words())));
        faults.extend(
            evidence
                .broken()
                .filter(|id| there.targets.get(id) == Some(&TargetState::Built))
                .map(|id| format!("{id} does not build")),
        );
    }
    if faults.is_empty() {
        return Ok(());
    }
    let list: String = faults
        .iter()
        .take(20)
        .map(|fault| format!("\n  - {fault}"))
        .collect();
    Err(decline(
        format!("combined with your branch, the run's work breaks something:{list}"),
        unchanged,
    ))
}

/// Ends runs. Their commits stay reachable under `refs/ralph/`.
pub(super) fn close(
    repo: &Repo,
    runs: &[Stored],
    how: Closing,
    commit: Option<Id>,
    progress: Option<&dyn Progress>,
) -> Result<()> {
    for run in runs {
        let branch = &run.state.started.branch;
        let mut journal = Journal::open(repo, &run.address)?;
        repo.branch(branch)
            .iter()
            .try_for_each(|tip| repo.set_reference(&run.address.reference("tip"), tip))?;
        super::pipeline::rescue_untracked(repo, branch, progress)?;
        super::abort::retire_worktree(repo, run)?;
        if repo.checked_out_elsewhere(branch).is_none() {
            repo.delete_reference(&format!("refs/heads/{branch}"))?;
        }
        let record = journal.append(Event::RunClosed {
            how,
            commit: commit.clone(),
        })?;
        journal.publish(repo)?;
        progress.iter().for_each(|progress| progress.event(&record));
    }
    Ok(())
}
