//! Runs a pipeline in a linked worktree, which leaves the user's checkout alone.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::branch::{self, Branch};
use super::commits::WORK_AT_START;
use super::persons_work::PersonsWork;
use super::takeover::take_over;
use super::workplace::{Kind, Workplace};
use super::{close, resume, stages};
use crate::cargo::Workspace;
use crate::git::Repo;
use crate::journal::{self, StoredRun};
use crate::model::event::{Origin, Outcome};
use crate::model::globs::Globs;
use crate::model::path::RepoPath;
use crate::model::pipeline::Pipeline;
use crate::model::progress::Progress;
use crate::util::error::refuse;
use crate::worktree::{LARGEST_COPIED_FOLDER, WorkingCopy, places};

/// The user's checkout as it was when the command began. All worktrees of the command start from
/// this, whatever the user does meanwhile.
pub struct StartingPoint {
    root: PathBuf,
    origin: Origin,
    work: PersonsWork,
    untracked: Vec<RepoPath>,
    absent_files: BTreeSet<RepoPath>,
    outward_reach: usize,
}

impl StartingPoint {
    pub fn capture(
        repo: &Repo,
        workspace: &Workspace,
        pipelines: &[Pipeline],
    ) -> Result<StartingPoint> {
        let head = repo.refs().head()?;
        let tasks: Vec<_> = pipelines.iter().flat_map(Pipeline::stages).collect();
        let mut copy = WorkingCopy::look_at(repo, workspace)?;
        let work = PersonsWork::commit(&mut copy, workspace, &tasks, WORK_AT_START)?;
        Ok(StartingPoint {
            root: repo.root().to_owned(),
            origin: Origin {
                branch: head.branch,
                commit: head.commit,
                work: work.commit.clone(),
            },
            work,
            absent_files: copy.absent_files(),
            untracked: copy.users_untracked_files(workspace),
            outward_reach: places::reach_of_manifests(repo, copy.tree())?
                .max(places::reach_of_outer_settings(repo)),
        })
    }
}

/// Several threads may call this at once, each for its own pipeline.
pub fn run(
    from: &StartingPoint,
    pipeline: &Pipeline,
    requested_branch: Option<&str>,
    progress: &dyn Progress,
) -> Result<Outcome> {
    let main = Repo::open(&from.root)?;
    let _at_work = main.locks().begin_work();
    let turn = take_turn();
    let branch = branch::choose(&main, pipeline, requested_branch, progress)?;
    match &branch.last_run {
        Some(last) if stages::is_overtaken(pipeline, last) => {
            return stages::restate_goal(&main, pipeline, progress);
        }
        Some(last) if is_still_complete(&main, pipeline, last) => {
            close::remove_worktree(&main, last, progress)?;
            return stages::restate_goal(&main, pipeline, progress);
        }
        Some(_) => {}
        None => {
            stages::run_to_build_on(&main)?;
            branch::discard(&main, &branch.name)?;
        }
    }
    let worktree = match main.open_worktree(&branch.name)? {
        Some(worktree) => worktree,
        None => add_worktree(&main, from, &branch)?,
    };
    let takeover = take_over(&worktree, progress)?;
    drop(turn);

    fill_in(&main, &worktree, from, pipeline, progress)?;
    let kind = Kind::Worktree {
        root: &from.root,
        origin: &from.origin,
        work: &from.work,
    };
    let place = Workplace {
        repo: &worktree,
        branch: &branch.name,
        pipeline,
        kind,
    };
    let result = recover_and_run(&place, branch.last_run.as_ref(), progress);

    drop(takeover);
    let _turn = take_turn();
    let mut open = journal::open_runs(&main)?.into_iter();
    let Some(run) = open.rfind(|run| run.state.branch() == branch.name) else {
        branch::discard(&main, &branch.name)?;
        return result;
    };
    match result {
        // All the work is on the branch, which a person can check out once the worktree is gone.
        Ok(Outcome::Complete) => close::remove_worktree(&main, &run, progress)?,
        Ok(_) => progress.warn(&format!(
            "the worktree stays at {}",
            worktree.root().display()
        )),
        Err(_) => {}
    }
    result
}

fn recover_and_run(
    place: &Workplace,
    last_run: Option<&StoredRun>,
    progress: &dyn Progress,
) -> Result<Outcome> {
    if let Some(run) = last_run {
        resume::recover(place.repo, run, progress)?;
    }
    stages::run(place, progress)
}

/// libgit2 stumbles over a worktree that another job has half made or half removed. So jobs take
/// turns at that.
fn take_turn() -> MutexGuard<'static, ()> {
    static WORKTREES: Mutex<()> = Mutex::new(());
    WORKTREES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether the goal is complete and nothing has changed since, so that we need no checkout to say
/// so.
fn is_still_complete(repo: &Repo, pipeline: &Pipeline, last_run: &StoredRun) -> bool {
    let (state, goal) = (&last_run.state, pipeline.last_stage());
    state.is_complete()
        && !last_run.has_hints()
        && state.findings().to_reinstate().is_none()
        && state.name() == goal.name
        && state.task().means_same_by_done(goal)
        && state.task().earlier.len() == goal.earlier.len()
        && repo.refs().branch(state.branch()).as_ref() == Some(state.checkpoint())
}

fn add_worktree(main: &Repo, from: &StartingPoint, branch: &Branch) -> Result<Repo> {
    let name = &branch.name;
    let mut in_use = main.worktrees().other_checkout_on(name);
    if in_use.is_none() && main.refs().is_on(name) {
        in_use = Some(main.root().to_owned());
    }
    if let Some(checkout) = in_use {
        return Err(refuse(
            format!(
                "the branch `{name}` is checked out in {}",
                checkout.display()
            ),
            "resume the task there by itself, or switch that checkout to another branch",
        ));
    }
    let parent = places::cache_folder(main)
        .join("worktrees")
        .join(name.replace('/', "+"));
    let folder = places::prepare_checkout_path(&parent, main.root(), from.outward_reach, None)?;
    main.worktrees().add(&folder, name, &from.origin.work)?;
    let worktree = Repo::open(&folder)?;
    let mut copy = WorkingCopy::for_run(&worktree, &worktree.objects().empty_tree()?)?;
    copy.mark_absent(from.absent_files.clone());
    copy.switch(&worktree.head_tree()?)?;
    copy.set_index(&worktree.head_tree()?)?;
    Ok(worktree)
}

/// Adds what git does not check out: submodules, an untracked Cargo.lock, and what `copy` names.
/// Cargo may need any of these to read the workspace.
fn fill_in(
    main: &Repo,
    worktree: &Repo,
    from: &StartingPoint,
    pipeline: &Pipeline,
    progress: &dyn Progress,
) -> Result<()> {
    let mut copy = WorkingCopy::for_run(worktree, &worktree.head_tree()?)?;
    copy.borrow_submodules_from(main.root())?;
    copy.copy_missing(
        main,
        from.untracked
            .iter()
            .filter(|path| path.file_name() == "Cargo.lock"),
    )?;

    let patterns: BTreeSet<&String> = pipeline
        .stages()
        .iter()
        .flat_map(|stage| &stage.copy)
        .collect();
    for pattern in patterns {
        let glob = Globs::new([pattern]);
        let found: Vec<&RepoPath> = from
            .untracked
            .iter()
            .filter(|path| glob.matches(path))
            .collect();
        if found.is_empty() {
            progress.warn(&format!(
                "`copy` finds no untracked file for `{}`; it leaves out repositories, and folders \
                 with more than {LARGEST_COPIED_FOLDER} files",
                pattern.trim_start_matches('/')
            ));
        }
        copy.copy_missing(main, found)?;
    }
    Ok(())
}
