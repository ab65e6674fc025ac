//! Finishes the iteration that a crash or an interrupt cut short.

use anyhow::Result;

use super::plan::{self, Recovery};
use crate::evaluate::Evaluator;
use crate::git::Repo;
use crate::journal::{Journal, Phase, RunRef, StoredRun};
use crate::model::call::Call;
use crate::model::change::{Change, Entry};
use crate::model::event::{Attempt, Event};
use crate::model::id::{CommitId, TreeId};
use crate::model::progress::Progress;
use crate::model::reason::Reason;
use crate::run::commits::{Message, PERSONS_EDITS};
use crate::run::judge::Judge;
use crate::run::persons_work::start_with_edits;
use crate::run::session::Session;
use crate::run::survey::metric_starts;
use crate::run::workplace::load_workspace;
use crate::run::{agents_git, drive};
use crate::util::error::Interrupted;
use crate::worktree::WorkingCopy;

const AFTER_RECOVERY: &str = "the checkout after a recovery that was cut short";

/// Afterwards the run is between two iterations, and the checkout holds its checkpoint.
pub fn recover(repo: &Repo, run: &StoredRun, progress: &dyn Progress) -> Result<()> {
    let journal = Journal::open(repo, &run.folder)?;
    let Some(recovery) = plan::recovery(journal.state().phase()) else {
        return Ok(());
    };
    let mut session = open_session(repo, journal, progress)?;
    agents_git::undo_if_crashed(repo, session.state())?;
    match recovery {
        Recovery::SaveAttempt => save_attempt(&mut session)?,
        Recovery::RepairAttempt(attempt) => repair_attempt(&mut session, *attempt)?,
        Recovery::HoldEdits(attempt) => hold_edits(&mut session, &attempt)?,
        Recovery::Rescue => {
            let (found, _) = snapshot_after_crash(&mut session)?;
            session.rescue(&found, AFTER_RECOVERY)?;
        }
    }
    session.point_head_at(&session.state().checkpoint().clone())?;
    let state = session.state();
    session
        .working_copy()
        .close_call_folder(&state.task().workspace, &session.folder().notes())?;
    if matches!(state.phase(), Phase::Ready) {
        return session.point_git_at_checkpoint();
    }

    let held_edits = state.phase().held_edits().cloned();
    session.announce(Event::RunRecovered { held_edits })?;
    session.working_copy_mut().keep_out_agents_files()?;
    let finished = finish_iteration(session);
    if finished
        .as_ref()
        .is_err_and(|error| error.is::<Interrupted>())
    {
        stop_cleanly(open_session(
            repo,
            Journal::open(repo, &run.folder)?,
            progress,
        )?)?;
    }
    finished
}

/// The files of the last commit that we made count as tracked.
fn open_session<'a>(
    repo: &Repo,
    journal: Journal,
    progress: &'a dyn Progress,
) -> Result<Session<'a>> {
    let state = journal.state();
    let last_saved = match state.phase().unjudged() {
        Some(unjudged) => &unjudged.attempt.commit,
        None => state.checkpoint(),
    };
    let mut copy = WorkingCopy::for_run(repo, &repo.tree_of(last_saved)?)?;
    copy.exclude_usual_build_output(&state.task().workspace);
    Ok(Session::new(journal, copy, progress))
}

/// The files as an attempt, and the rules that were broken outside them.
fn snapshot_after_crash(session: &mut Session) -> Result<(TreeId, Vec<Reason>)> {
    let protected = session.task().protected();
    let copy = session.working_copy_mut();
    let violations = copy.collect_attempt(&protected)?;
    Ok((copy.tree().clone(), violations))
}

fn save_attempt(session: &mut Session) -> Result<()> {
    let (tree, violations) = snapshot_after_crash(session)?;
    if violations.is_empty() && tree == session.checkpoint_tree()? {
        return session.drop_call(Call::default());
    }
    session.save_attempt(&tree, Call::default(), violations)
}

/// Saves the attempt again, with every change since then that we did not make ourselves.
fn repair_attempt(session: &mut Session, attempt: Attempt) -> Result<()> {
    let (found, mut violations) = snapshot_after_crash(session)?;
    let repo = session.repo();
    let saved = repo.tree_of(&attempt.commit)?;
    let rollback = repo.diff(&saved, &session.checkpoint_tree()?).changes()?;
    let mut foreign = repo.diff(&saved, &found).changes()?;
    foreign.retain(|change| !is_from_our_switch(repo, change, &rollback));

    let tree = repo
        .objects()
        .edit_tree(&saved, foreign.iter().map(Change::to_edit))?;
    violations.extend(attempt.violations);
    session.save_attempt(&tree, attempt.call, violations)
}

/// Whether a half-done switch between attempt and checkpoint, in either direction, explains this.
fn is_from_our_switch(repo: &Repo, found: &Change, rollback: &[Change]) -> bool {
    let Some(ours) = rollback.iter().find(|ours| ours.path == found.path) else {
        return false;
    };
    // Version 0.1.0 removed a file before it wrote the other version, and a power cut may shorten one.
    let Some(written) = &found.after else {
        return true;
    };
    let mut versions = ours.before.iter().chain(&ours.after);
    versions.any(|version| written == version || is_beginning_of(repo, written, version))
}

fn is_beginning_of(repo: &Repo, part: &Entry, whole: &Entry) -> bool {
    let content = |entry: &Entry| repo.objects().read_blob(entry.blob()?).ok();
    matches!((content(part), content(whole)), (Some(part), Some(whole)) if whole.starts_with(&part))
}

fn hold_edits(session: &mut Session, attempt: &CommitId) -> Result<()> {
    let setup = session.state().setup().clone();
    let copy = session.working_copy_mut();
    copy.respect_hidden_edits()?;
    let found = copy.snapshot_persons_work(&setup.task.workspace, &setup.layout, &[])?;
    copy.guard_untracked_files(&setup.task.protected(), &|_| false)?;

    let repo = session.repo();
    let tip = repo.refs().head()?.commit;
    let mut held_edits = None;
    if found != repo.tree_of(attempt)? || tip != *session.state().checkpoint() {
        // The second parent keeps any commits that the person made reachable.
        let message = Message::new(&setup.task.name, PERSONS_EDITS).to_string();
        let commit = repo
            .objects()
            .write_commit(&found, &[attempt, &tip], &message)?;
        session.set_ref(RunRef::Held(&commit), &commit)?;
        held_edits = Some(commit);
    }
    session.record(Event::RunRecovered { held_edits })
}

/// Surveys the checkpoint, gives the attempt its verdict, and puts a person's edits on top.
fn finish_iteration(mut session: Session) -> Result<()> {
    let (repo, state) = (session.repo().clone(), session.state().clone());
    let setup = state.setup();
    let progress = session.progress();
    let copy = session.working_copy_mut();
    copy.switch(&repo.tree_of(state.checkpoint())?)?;
    copy.set_index(&repo.tree_of(state.checkpoint())?)?;
    let workspace = load_workspace(&repo, &setup.task, setup.location)?;
    copy.exclude_build_output(&workspace);

    let mut evaluator = Evaluator::new(copy, workspace, progress);
    let start = start_with_edits(&repo, &state.start().start, state.persons_edits())?;
    let baseline = evaluator
        .read_baseline(&setup.task, &repo, &start, &setup.layout)?
        .begun_at(&repo, &setup.origin)?
        .with_metric_starts(metric_starts(
            &repo,
            &setup.task,
            Some(&state.start().start),
        )?)
        .with_results(setup.start_results.clone());
    let mut checkpoint = evaluator.survey(&baseline, copy)?;
    evaluator
        .prover()
        .measure_checkpoint(copy, &baseline, &mut checkpoint)?;
    // The terms are those under which it was kept, so the journal has the last word on the rules.
    checkpoint.violations.clear();
    checkpoint.findings = state.findings().standing().into();
    let mut judge = Judge::new(evaluator, baseline, checkpoint);

    if let Some(unjudged) = state.phase().unjudged() {
        copy.switch(&repo.tree_of(&unjudged.attempt.commit)?)?;
        judge.judge_attempt(&mut session)?;
    }
    if let Some(held_edits) = state.phase().held_edits() {
        apply_edits(&mut session, held_edits)?;
    }
    judge.unpin_checkpoint()?;
    session.release()
}

/// The edits were made on top of the attempt, which may have been rolled back since.
fn apply_edits(session: &mut Session, held_edits: &CommitId) -> Result<()> {
    let repo = session.repo();
    let attempt = repo.tree_of(&repo.objects().first_parent(held_edits)?)?;
    let checkpoint = session.checkpoint_tree()?;
    let tree = repo
        .graph()
        .reapply(&attempt, &repo.tree_of(held_edits)?, &checkpoint)?;
    let commit = if tree == checkpoint {
        session.state().checkpoint().clone()
    } else {
        session.commit(&tree, &Message::new(session.state().name(), PERSONS_EDITS))?
    };
    session.set_ref(
        RunRef::Edits(session.state().persons_edits().len() + 1),
        &commit,
    )?;
    session.check_out(&commit)?;
    session.announce(Event::EditsCommitted { commit })
}

/// Leaves an interrupted recovery as any interrupt would leave the run, so that the next edits
/// count as a person's.
fn stop_cleanly(mut session: Session) -> Result<()> {
    let Some(unjudged) = session.state().phase().unjudged().cloned() else {
        return Ok(());
    };
    let repo = session.repo().clone();
    let checkpoint = session.checkpoint_tree()?;
    let checkpoint_files = repo.files(&checkpoint)?;
    let found = session
        .working_copy_mut()
        .snapshot_with(&|path| checkpoint_files.entry(path).is_some())?;
    if found != checkpoint && found != repo.tree_of(&unjudged.attempt.commit)? {
        session.rescue(&found, AFTER_RECOVERY)?;
    }

    let latest = unjudged.held_edits.unwrap_or(unjudged.attempt.commit);
    let copy = session.working_copy_mut();
    copy.switch(&repo.tree_of(&latest)?)?;
    copy.set_index(&checkpoint)?;
    copy.release_backups()?;
    let summary = session.state().summarize(drive::interrupted());
    session.announce(Event::RunFinished(Box::new(summary)))
}
