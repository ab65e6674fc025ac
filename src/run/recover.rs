//! Gets a checkout back to its run, and finishes the iteration that a crash or an interrupt cut short.
//!
//! Nothing here reads the task from the work tree, which may hold an attempt that no rule has seen.

use std::rc::Rc;

use anyhow::Result;

use super::call::{
    call_folder, clear_call_folder, crashed_in_iteration, put_git_in_order, save_attempt,
};
use super::open::{EDITS_SUBJECT, rules_base};
use super::{Run, commit_message, finished};
use crate::cargo::Isolation;
use crate::change::{Change, Entry, Id};
use crate::error::{Interrupted, refuse};
use crate::event::{Call, Event, Outcome};
use crate::git::{Checkout, Head, Repo};
use crate::journal::{Journal, Stored};
use crate::judge::{self, Judge};
use crate::progress::Progress;
use crate::project::Project;
use crate::untracked::{self, Untracked};
use crate::{paths, rules};

/// Puts the user's checkout on the run's branch, and recovers the run. The caller holds the checkout's lock.
pub fn reopen(repo: &Rc<Repo>, stored: &Stored, progress: &dyn Progress) -> Result<()> {
    let (state, head) = (&stored.state, repo.current_branch());
    let branch = &state.started.branch;
    if head.as_ref() != Some(branch) {
        let origin = &state.terms().origin;
        let crashed = state.is_unfinished() && repo.checked_out_elsewhere(branch).is_none();
        let never_attached = stored.records.len() == 1
            && repo.contains(&state.checkpoint, &repo.head()?.commit)
            && (head == origin.branch || repo.branch(branch).is_none());
        match repo.branch(branch) {
            _ if crashed_in_iteration(repo, state) => {}
            _ if crashed && never_attached => repo.set_head(&Head {
                branch: Some(branch.clone()),
                commit: state.checkpoint.clone(),
            })?,
            Some(tip) if !(state.is_complete() && repo.contains(&repo.head()?.commit, &tip)) => {
                switch_to(repo, branch, tip)?
            }
            _ => return Ok(()),
        }
    }
    recover(repo, stored, progress)
}

fn switch_to(repo: &Rc<Repo>, branch: &str, tip: Id) -> Result<()> {
    repo.verify_idle()?;
    if let Some(other) = repo.checked_out_elsewhere(branch) {
        return Err(refuse(
            format!(
                "the run's branch `{branch}` is checked out in {}",
                other.display()
            ),
            "resume the task there",
        ));
    }
    let (here, there) = (repo.tree_of(&repo.head()?.commit)?, repo.tree_of(&tip)?);
    let mut checkout = Checkout::open(repo.clone(), &here)?;
    checkout.track_staged()?;
    let is_dirty = checkout.snapshot(&|_| false)? != here;
    if is_dirty
        || repo
            .changes(&here, &there)?
            .iter()
            .any(|change| checkout.loose.iter().any(|loose| loose.path == change.path))
    {
        return Err(refuse(
            format!("the run is on the branch `{branch}`, and this checkout has uncommitted work"),
            format!("commit or stash it, or run `git switch {branch}` yourself"),
        ));
    }
    checkout.switch(&there)?;
    repo.set_head(&Head {
        branch: Some(branch.into()),
        commit: tip,
    })?;
    checkout.sync_index(&there)
}

pub(super) fn recover(repo: &Rc<Repo>, stored: &Stored, progress: &dyn Progress) -> Result<()> {
    let mut journal = Journal::open(repo, &stored.address)?;
    let state = journal.state.clone();
    let terms = state.terms();
    let saved = state
        .pending
        .as_ref()
        .and_then(|pending| pending.attempt.as_ref());
    if state.pending.is_none() && state.held.is_none() {
        return Ok(());
    }
    let mut checkout = Checkout::open(
        repo.clone(),
        &repo.tree_of(saved.map_or(&state.checkpoint, |attempt| &attempt.commit))?,
    )?;
    checkout.unseen = judge::unseen(&terms.task.workspace);
    untracked::reveal(&checkout)?;
    put_git_in_order(repo, &journal.address, &state)?;
    let mut untracked = if state.is_unfinished() {
        after_crash(&mut checkout, &mut journal)?
    } else {
        after_interrupt(&mut checkout, &mut journal)?
    };
    repo.set_head(&Head {
        branch: Some(state.started.branch.clone()),
        commit: state.checkpoint.clone(),
    })?;
    clear_call_folder(&call_folder(repo, &terms.task), &journal.address)?;
    if journal.state.pending.is_none() && journal.state.held.is_none() {
        return checkout.sync_index(&repo.tree_of(&state.checkpoint)?);
    }
    progress.event(&journal.append(Event::RunRecovered {
        held: journal.state.held.clone(),
    })?);

    untracked.note_leftovers(&checkout, true)?;
    let address = journal.address.clone();
    let judged = judge_again(checkout, untracked, journal, progress);
    if judged
        .as_ref()
        .is_err_and(|error| error.is::<Interrupted>())
    {
        stop_cleanly(repo, Journal::open(repo, &address)?, progress)?;
    }
    judged
}

/// Surveys the checkpoint, gives the saved attempt its verdict, and puts a person's edits on top.
fn judge_again(
    mut checkout: Checkout,
    untracked: Untracked,
    journal: Journal,
    progress: &dyn Progress,
) -> Result<()> {
    let (repo, state) = (&checkout.repo.clone(), journal.state.clone());
    let terms = state.terms();
    checkout.switch(&repo.tree_of(&state.checkpoint)?)?;
    let isolation = if terms.worktree {
        Isolation::Inside
    } else {
        Isolation::Subfolder
    };
    let project = Project::load(
        repo.clone(),
        &repo.path(&terms.task.workspace).join("Cargo.toml"),
        isolation,
    )?;
    let mut rig = project.rig_around(checkout);
    rig.untracked = Some(untracked);
    let mut judge = Judge::new(
        rig,
        terms.task.clone(),
        &rules_base(repo, &state)?,
        &terms.layout,
        Some(terms.baseline.clone()),
        progress,
    )?;
    let standing = judge.survey()?;
    let mut run = Run {
        journal,
        judge,
        standing,
        roster: Vec::new(),
        veto: None,
        progress,
    };
    if let Some(attempt) = run
        .state()
        .pending
        .clone()
        .and_then(|pending| pending.attempt)
    {
        run.judge
            .rig
            .checkout
            .switch(&repo.tree_of(&attempt.commit)?)?;
        run.conclude()?;
    }
    if let Some(held) = run.state().held.clone() {
        run.apply_held_edits(&held)?;
    }
    run.release()
}

/// Leaves an interrupted recovery as any interrupt would, so that the next edits count as a person's.
fn stop_cleanly(repo: &Rc<Repo>, mut journal: Journal, progress: &dyn Progress) -> Result<()> {
    let state = journal.state.clone();
    let Some(attempt) = state
        .pending
        .as_ref()
        .and_then(|pending| pending.attempt.as_ref())
    else {
        return Ok(());
    };
    let (checkpoint, untracked) = (repo.tree_of(&state.checkpoint)?, Untracked::load(repo));
    let wanted = repo.tree_of(state.held.as_ref().unwrap_or(&attempt.commit))?;
    let mut checkout = Checkout::open(repo.clone(), &repo.tree_of(&attempt.commit)?)?;
    checkout.unseen = judge::unseen(&state.terms().task.workspace);
    untracked::reveal(&checkout)?;
    let old = repo.files(&checkpoint)?;
    let found = checkout.snapshot(&|path| old.entry(path).is_some())?;
    if found != checkpoint && found != repo.tree_of(&attempt.commit)? {
        rescue(repo, &journal, &found)?;
    }
    checkout.switch(&wanted)?;
    checkout.sync_index(&checkpoint)?;
    untracked.release(repo)?;
    let closing = finished(
        &state,
        Outcome::Interrupted,
        "the work so far is saved".into(),
    );
    progress.event(&journal.append(Event::RunFinished(Box::new(closing)))?);
    Ok(())
}

/// Keeps a tree reachable that is about to be overwritten and may hold a person's edits.
fn rescue(repo: &Repo, journal: &Journal, tree: &Id) -> Result<()> {
    let message = commit_message(
        journal.state.name(),
        "the checkout after a recovery was cut short",
        "",
        &[],
    );
    let commit = repo.commit(tree, &[&journal.state.checkpoint], &message)?;
    repo.set_reference(
        &journal
            .address
            .reference(&format!("rescued/{}", commit.short())),
        &commit,
    )
}

/// Whether `part` is what a write of `whole` leaves when a kill or a full disk cuts it short.
fn is_torn(repo: &Repo, part: &Option<Entry>, whole: &Option<Entry>) -> bool {
    let bytes = |entry: &Entry| repo.bytes(&entry.id).ok();
    let Some(part) = part else { return true };
    let contents = bytes(part).zip(whole.as_ref().and_then(bytes));
    contents.is_some_and(|(part, whole)| whole.starts_with(&part))
}

/// The tree is the call's attempt, less whatever our own half-done switching left in it.
fn after_crash(checkout: &mut Checkout, journal: &mut Journal) -> Result<Untracked> {
    let (repo, state) = (checkout.repo.clone(), journal.state.clone());
    let (known, checkpoint) = (checkout.tree().clone(), repo.tree_of(&state.checkpoint)?);
    let mut untracked = Untracked::load(&repo);
    let found = checkout.snapshot(&|path| untracked.admits(&repo, path))?;
    let (mut violations, _) =
        untracked.enforce(checkout, &rules::protected(&state.terms().task))?;
    let saved = state
        .pending
        .as_ref()
        .and_then(|pending| pending.attempt.clone());
    match saved {
        _ if state.held.is_some() => rescue(&repo, journal, &found)?,
        None if found == checkpoint && violations.is_empty() => {
            drop(journal.append(Event::CallDropped {
                call: Call::default(),
            })?)
        }
        None => save_attempt(&repo, journal, &found, Call::default(), violations)?,
        Some(attempt) => {
            let switched = repo.changes(&known, &checkpoint)?;
            let is_ours = |change: &Change| {
                let sides = switched.iter().filter(|ours| ours.path == change.path);
                sides
                    .flat_map(|ours| [&ours.before, &ours.after])
                    .any(|side| change.after == *side || is_torn(&repo, &change.after, side))
            };
            let foreign = repo
                .changes(&known, &found)?
                .into_iter()
                .filter(|change| !is_ours(change));
            let tree = repo.overlay(&known, foreign.map(|change| (change.path, change.after)))?;
            violations.extend(attempt.violations);
            save_attempt(&repo, journal, &tree, attempt.call, violations)?;
        }
    }
    Ok(untracked)
}

/// Whatever differs from the saved attempt is a person's, and is held until the attempt has its verdict.
fn after_interrupt(checkout: &mut Checkout, journal: &mut Journal) -> Result<Untracked> {
    let (repo, state) = (checkout.repo.clone(), journal.state.clone());
    let (known, earlier) = (checkout.tree().clone(), Untracked::load(&repo));
    let terms = state.terms();
    checkout.track_staged()?;
    let is_source = |path: &str| {
        terms.layout.is_source(path) || path == paths::join(&terms.task.workspace, "Cargo.toml")
    };
    let found = checkout.snapshot(&|path| is_source(path) && !earlier.is_leftover(&repo, path))?;
    let untracked = Untracked::survey(checkout, &rules::protected(&terms.task), earlier)?;
    let attempt = state
        .pending
        .as_ref()
        .and_then(|pending| pending.attempt.as_ref())
        .map_or(&state.checkpoint, |attempt| &attempt.commit);
    let tip = repo.head()?.commit;
    let held = (found != known || tip != state.checkpoint)
        .then(|| {
            repo.commit(
                &found,
                &[attempt, &tip],
                &commit_message(state.name(), EDITS_SUBJECT, "", &[]),
            )
        })
        .transpose()?;
    held.iter().try_for_each(|held| {
        repo.set_reference(
            &journal.address.reference(&format!("held/{}", held.short())),
            held,
        )
    })?;
    journal.append(Event::RunRecovered { held })?;
    Ok(untracked)
}

impl Run<'_> {
    fn apply_held_edits(&mut self, held: &Id) -> Result<()> {
        let (repo, checkpoint) = (self.repo(), self.state().checkpoint.clone());
        let onto = repo.tree_of(&checkpoint)?;
        let tree = repo.reapply(
            &repo.tree_of(&repo.parent_of(held)?)?,
            &repo.tree_of(held)?,
            &onto,
        )?;
        let commit = if tree == onto {
            checkpoint
        } else {
            repo.commit(
                &tree,
                &[&checkpoint],
                &commit_message(self.state().name(), EDITS_SUBJECT, "", &[]),
            )?
        };
        repo.set_reference(
            &self
                .journal
                .address
                .reference(&format!("edits/{}", self.state().edits.len() + 1)),
            &commit,
        )?;
        self.settle(&commit)?;
        self.emit(Event::EditsCommitted { commit })
    }
}
