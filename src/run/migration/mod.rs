//! Takes over the runs that earlier releases left open. Those worked in the user's checkout or in a
//! linked worktree, and nothing outside this folder knows of either.
//!
//! Each step can be repeated, so the next command finishes a migration that was cut short.

mod backups;
mod give_back;

use std::collections::BTreeSet;

use anyhow::Result;

use self::backups::Backups;
use self::give_back::saved_index;
use super::commits::{Message, PERSONS_EDITS};
use super::session::Session;
use crate::checkout::{Leaks, notes_path};
use crate::git::{Repo, UsersCheckout};
use crate::journal::{self, Heading, Phase, RunRef};
use crate::model::call::Call;
use crate::model::event::Event;
use crate::model::id::{CommitId, TreeId};
use crate::model::path::RepoPath;
use crate::model::progress::Progress;
use crate::util::error::refuse;
use crate::util::files;

/// Migrates the runs of these tasks, or of all if none is named, and any run that is checked out here.
/// If they are to go on, edits that a person made after they stopped become a commit on their branch.
pub fn migrate(repo: &Repo, names: &[&str], goes_on: bool, progress: &dyn Progress) -> Result<()> {
    let mut old = journal::open_runs(repo)?;
    old.retain(|run| saved_index(&run.folder).exists());
    let is_named = |run: &Heading| names.is_empty() || names.iter().any(|it| run.answers_to(it));
    let meant = old
        .iter()
        .filter(|run| is_named(run) || repo.refs().is_on(&run.branch));
    for branch in BTreeSet::from_iter(meant.map(|run| &run.branch)) {
        let _lock = journal::lock_branch(repo, branch)?;
        let stages = Vec::from_iter(old.iter().filter(|run| run.branch == *branch).cloned());
        migrate_branch(
            repo,
            &stages,
            goes_on && stages.iter().any(is_named),
            progress,
        )?;
    }
    Ok(())
}

fn migrate_branch(
    repo: &Repo,
    stages: &[Heading],
    goes_on: bool,
    progress: &dyn Progress,
) -> Result<()> {
    let last = &stages[stages.len() - 1];
    let mut session = Session::open(repo, &last.folder, progress)?;
    if session.get_ref(RunRef::Followed).is_none() {
        // Once a run had stopped in good order, whoever moved its branch was a person.
        let tip = repo.refs().branch(&last.branch);
        let tip = tip.filter(|_| session.state().phase.summary().is_none());
        let followed = tip.unwrap_or_else(|| session.state().checkpoint.clone());
        session.set_ref(RunRef::Followed, &followed)?;
    }

    let registration = format!("worktrees/ralph+{}", last.branch.replace('/', "+"));
    let registration = repo.git_folder().join(registration);
    if let Some(root) = repo.refs().checkout_on(&last.branch) {
        let registered = files::read_text(&registration.join("gitdir")).unwrap_or_default();
        let is_worktree =
            dunce::canonicalize(registered.trim_end()).is_ok_and(|it| it == root.join(".git"));
        if is_worktree && root == repo.root() {
            return Err(refuse(
                "this worktree is a run's from an earlier release, and is about to be removed",
                "run the command in your own checkout",
            ));
        }
        let there = Repo::open(&root)?;
        let (checkout, backups) = (UsersCheckout::open(&there)?, Backups::of(&there)?);
        backups.restore(&session)?;
        let saved = save_files(&mut session, &there, &checkout, &backups)?;
        if goes_on && matches!(session.state().phase, Phase::Ready | Phase::Stopped(_)) {
            commit_edits(repo, &last.branch, &saved)?;
        }
        if is_worktree {
            give_back::remove_worktree(&session, &there, &checkout)?;
        } else {
            give_back::to_the_user(&session, stages, &there, &checkout, &saved)?;
        }
        backups.remove()?;
    }
    files::remove(&registration)?;
    session.move_branch()?;
    stages
        .iter()
        .try_for_each(|run| files::remove(&saved_index(&run.folder)))
}

/// Commits the files on top of HEAD there, under the run's refs. If a call was cut short, they are also
/// its attempt.
fn save_files(
    session: &mut Session,
    there: &Repo,
    checkout: &UsersCheckout,
    backups: &Backups,
) -> Result<CommitId> {
    let state = session.state().clone();
    let notes = there.path(&state.task().workspace.join(notes_path()));
    if notes.is_file() {
        files::write(&session.folder().notes(), fs_err::read(&notes)?)?;
    }
    files::remove(&notes.with_file_name(""))?;

    let (head, is_calling) = (
        there.refs().head()?.commit,
        matches!(state.phase, Phase::Calling(_)),
    );
    let leaks = Leaks::new(there.root(), &backups.users_files(), &BTreeSet::new());
    let checkpoint = session.checkpoint_tree()?;
    let origin = &state.setup().origin;
    let at_start = there.files(&origin.work)?;
    let back = there.files(&there.refs().way_back(origin).commit)?;
    let is_in_the_way = |path: &RepoPath| at_start.entry(path).or(back.entry(path)).is_some();
    let is_work = |path: &RepoPath| {
        is_in_the_way(path)
            || (path.is_rust_source() || (is_calling && path.file_name() != "Cargo.lock"))
                && !path.is_within(&state.task().workspace.join("target"))
                && !backups.is_users(path)
                && leaks
                    .in_new_file(there, &checkpoint, &there.path(path))
                    .is_none()
    };
    let tree = checkout.snapshot(&Vec::from_iter(
        checkout.untracked()?.into_iter().filter(is_work),
    ))?;
    if let Some(saved) = session.get_ref(RunRef::Migrated) {
        if there.tree_of(&saved)? != tree {
            session.save_apart(&tree)?;
        }
        return Ok(saved);
    }

    take_as_attempt(session, &tree)?;
    let saved = there.write_commit(
        &tree,
        &[&head],
        &Message::new(state.name(), PERSONS_EDITS).to_string(),
    )?;
    session.set_ref(RunRef::Migrated, &saved)?;
    Ok(saved)
}

fn take_as_attempt(session: &mut Session, tree: &TreeId) -> Result<()> {
    match session.state().phase.clone() {
        Phase::Calling(_) if *tree == session.checkpoint_tree()? => session
            .record(Event::CallDropped {
                call: Call::default(),
            })
            .map(drop),
        Phase::Calling(_) => session.save_attempt(tree, Call::default(), Vec::new()),
        // An interrupt left the attempt in the files, where a person may have edited it.
        Phase::Interrupted(unjudged, _) if *tree != session.checkpoint_tree()? => {
            session.save_attempt(tree, unjudged.attempt.call, unjudged.attempt.violations)
        }
        _ => Ok(()),
    }
}

fn commit_edits(repo: &Repo, branch: &str, saved: &CommitId) -> Result<()> {
    let tip = repo.objects().first_parent(saved)?;
    if repo.tree_of(&tip)? != repo.tree_of(saved)? {
        repo.refs().move_branch(branch, Some(&tip), saved)?;
    }
    Ok(())
}
