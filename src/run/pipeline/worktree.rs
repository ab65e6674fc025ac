//! Runs a pipeline in a linked worktree, which leaves the user's checkout alone.

use std::fs;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::{Site, branch_for, is_overtaken, restate, run_underfoot};
use crate::error::refuse;
use crate::event::{Origin, Outcome};
use crate::git::{Checkout, Repo};
use crate::journal::{self, Stored};
use crate::judge::scratch;
use crate::paths::Globs;
use crate::progress::Progress;
use crate::project::Project;
use crate::queue::{self, Pipeline};
use crate::run::open::{START_SUBJECT, Work};
use crate::run::recover;
use crate::task::Task;
use crate::untracked::{self, Untracked};

/// What a worktree takes over from the user's checkout.
pub struct Handover {
    pub(in crate::run) origin: Origin,
    pub(in crate::run) adopted: Vec<String>,
    pub(in crate::run) left_out: Vec<String>,
    pub(super) root: PathBuf,
    untracked: Vec<String>,
    home: PathBuf,
    outward_reach: usize,
}

impl Handover {
    pub fn take(project: &Project, tasks: &[&Task]) -> Result<Handover> {
        let head = project.repo.head()?;
        let mut rig = project.rig(&head.commit)?;
        let Work {
            commit,
            adopted,
            left_out,
        } = Work::commit(
            &mut rig,
            &head.commit,
            tasks,
            &Untracked::default(),
            START_SUBJECT,
        )?;
        Ok(Handover {
            origin: Origin {
                branch: head.branch,
                commit: head.commit,
                work: commit,
            },
            adopted,
            left_out,
            root: project.repo.root().into(),
            untracked: scratch::untracked_files(&rig),
            home: scratch::home(&project.repo),
            outward_reach: project.workspace.outward_reach(),
        })
    }
}

pub fn in_worktree(
    handover: &Handover,
    stages: &Pipeline,
    chosen: Option<&str>,
    progress: &dyn Progress,
) -> Result<Outcome> {
    let main = Repo::open(&handover.root)?;
    let turn = take_turn();
    let (branch, last) = branch_for(&main, stages, chosen)?;
    if last
        .as_ref()
        .is_some_and(|last| is_overtaken(stages, last) || is_settled(&main, stages, last))
    {
        return restate(&main, stages, progress);
    }
    if last.is_none() {
        run_underfoot(&main)?;
        discard_worktree(&main, &branch)?;
    }
    let repo = Rc::new(match main.worktree(&branch) {
        Some(repo) => repo,
        None => add_worktree(&main, handover, &branch, last.is_none())?,
    });
    let lock = journal::lock_checkout(&repo)?;
    drop(turn);
    borrow_submodules(&main, &repo)?;
    copy_untracked(&main, &repo, handover, stages, progress)?;
    let site = Site {
        repo: repo.clone(),
        branch: branch.clone(),
        stages,
        handover: Some(handover),
    };
    let outcome = last
        .map_or(Ok(()), |last| recover::recover(&repo, &last, progress))
        .and_then(|()| site.run(progress));
    drop(lock);
    let _turn = take_turn();
    let has_run = journal::open_runs(&main)?
        .iter()
        .any(|run| run.state.started.branch == branch);
    match outcome {
        _ if !has_run => discard_worktree(&main, &branch)?,
        // All of its work is on the branch, which a person can now check out.
        Ok(Outcome::Complete) => {
            rescue_untracked(&main, &branch, Some(progress))?;
            main.remove_worktree(&branch)?;
        }
        Ok(_) => progress.warn(&format!("the worktree stays at {}", repo.root().display())),
        Err(_) => {}
    }
    outcome
}

/// libgit2 reads all worktrees when it adds one, and stumbles over one that another job has half made or removed.
fn take_turn() -> MutexGuard<'static, ()> {
    static WORKTREES: Mutex<()> = Mutex::new(());
    WORKTREES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether the goal is complete and nothing has changed since, so that no checkout is needed to say so.
fn is_settled(repo: &Repo, stages: &Pipeline, last: &Stored) -> bool {
    let (then, now) = (&last.state.terms().task, queue::goal(stages));
    last.state.is_complete()
        && repo.branch(&last.state.started.branch).as_ref() == Some(&last.state.checkpoint)
        && (
            &then.name,
            &then.goal,
            &then.conditions,
            &then.selection,
            &then.earlier.len(),
        ) == (
            &now.name,
            &now.goal,
            &now.conditions,
            &now.selection,
            &now.earlier.len(),
        )
}

/// Comes before cargo reads the workspace, which may have a path dependency in one.
fn borrow_submodules(main: &Repo, worktree: &Rc<Repo>) -> Result<()> {
    let mut checkout = Checkout::open(
        worktree.clone(),
        &worktree.tree_of(&worktree.head()?.commit)?,
    )?;
    checkout.lender = Some(main.root().into());
    checkout.borrow_submodules()
}

/// Brings Cargo.lock, if git does not track it, and the files that `copy` names.
fn copy_untracked(
    main: &Repo,
    to: &Repo,
    handover: &Handover,
    stages: &Pipeline,
    progress: &dyn Progress,
) -> Result<()> {
    let locks = handover
        .untracked
        .iter()
        .filter(|path| crate::paths::file_name(path) == "Cargo.lock");
    scratch::copy_missing(main, to, locks)?;
    for glob in stages
        .iter()
        .flat_map(|stage| &stage.copy)
        .collect::<std::collections::BTreeSet<_>>()
    {
        let matcher = Globs::new([glob]);
        let found: Vec<_> = handover
            .untracked
            .iter()
            .filter(|path| matcher.matches(path))
            .collect();
        if found.is_empty() {
            progress.warn(&format!(
                "`copy` finds no untracked file for `{}`; it leaves out repositories, and folders with more than {} files",
                glob.trim_start_matches('/'),
                scratch::MOST_COPIED_FROM_A_FOLDER
            ));
        }
        scratch::copy_missing(main, to, found.into_iter())?;
    }
    Ok(())
}

fn add_worktree(main: &Repo, handover: &Handover, branch: &str, is_new: bool) -> Result<Repo> {
    if let Some(other) = main
        .checked_out_elsewhere(branch)
        .or_else(|| (main.current_branch().as_deref() == Some(branch)).then(|| main.root().into()))
    {
        return Err(refuse(
            format!(
                "the branch `{branch}` is checked out in {}",
                other.display()
            ),
            "resume the task there by itself, or switch that checkout to another branch",
        ));
    }
    let folder = scratch::place(
        &handover
            .home
            .join("worktrees")
            .join(branch.replace('/', "+")),
        main.root(),
        handover.outward_reach,
    )?;
    if is_new {
        main.set_branch(branch, &handover.origin.work)?;
    }
    main.add_worktree(&folder, branch)
}

/// Moves a person's untracked files out of a worktree that is about to go, unless their own checkout has the same.
pub(in crate::run) fn rescue_untracked(
    main: &Repo,
    branch: &str,
    progress: Option<&dyn Progress>,
) -> Result<()> {
    let Some(worktree) = main.worktree(branch).map(Rc::new) else {
        return Ok(());
    };
    let _lock = journal::lock_checkout(&worktree)?;
    let mut checkout = Checkout::open(
        worktree.clone(),
        &worktree.tree_of(&worktree.head()?.commit)?,
    )?;
    checkout.snapshot(&|_| false)?;
    let known = Untracked::load(&worktree);
    let theirs = checkout
        .loose
        .iter()
        .filter(|loose| known.holds_users_files(&loose.path));
    let files = theirs.flat_map(|loose| {
        untracked::list(&worktree, loose, scratch::MOST_COPIED_FROM_A_FOLDER)
            .unwrap_or_else(|| vec![loose.path.clone()])
    });
    let is_copy = |path: &str| {
        fs::read(worktree.path(path)).is_ok_and(|own| fs::read(main.path(path)).ok() == Some(own))
    };
    for path in files.filter(|path| known.holds_users_files(path) && !is_copy(path)) {
        let place = worktree.free_place_for(&path);
        crate::files::relocate(&worktree.path(&path), &place)?;
        progress.inspect(|progress| {
            progress.warn(&format!(
                "`{path}` from the worktree is now at {}",
                place.display()
            ))
        });
    }
    Ok(())
}

/// For a worktree in which no run began.
pub(super) fn discard_worktree(main: &Repo, branch: &str) -> Result<()> {
    // Another process may be about to begin one there.
    let _lock = main
        .worktree(branch)
        .map(|worktree| journal::lock_checkout(&worktree))
        .transpose()?;
    main.remove_worktree(branch)?;
    main.delete_reference(&format!("refs/heads/{branch}"))
}
