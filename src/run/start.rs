//! Starts a new run.

use anyhow::Result;

use super::commits::WORK_AT_START;
use super::judge::Judge;
use super::persons_work::PersonsWork;
use super::session::Session;
use super::survey::{guard_untracked_files, holds_already, metric_starts, of_start, or_release};
use super::workplace::{Kind, Workplace};
use super::{drive, one_off};
use crate::agent;
use crate::evaluate::Evaluator;
use crate::git::Repo;
use crate::journal::{self, Journal, RunFolder, RunRef, StoredRun};
use crate::model::event::{Event, Origin, Outcome, Record, RunStart, Setup, Stop, Summary};
use crate::model::evidence::StartResults;
use crate::model::progress::Progress;
use crate::model::task::Task;
use crate::util::files;

/// `previous_run` is the complete run on whose branch the checkout is, if any. The new run takes over its
/// way back to the user's branch.
pub fn start(
    place: &Workplace,
    task: &Task,
    previous_run: Option<&StoredRun>,
    progress: &dyn Progress,
) -> Result<Outcome> {
    let repo = place.repo;
    let (mut copy, workspace) = place.open(task)?;
    let roster = agent::roster(task, &workspace.directory(), progress)?;
    if previous_run.is_none() {
        copy.forget_earlier_runs()?;
    }
    let tasks: Vec<&Task> = [task].into_iter().chain(place.pipeline.stages()).collect();
    let work = PersonsWork::commit(&mut copy, &workspace, &tasks, WORK_AT_START)?;
    let head = repo.refs().head()?;

    let mut evaluator = Evaluator::new(&copy, workspace.clone(), progress);
    let baseline = evaluator
        .read_baseline(task, repo, copy.tree(), workspace.layout())?
        .with_metric_starts(metric_starts(repo, task, None)?);
    guard_untracked_files(&mut copy, &baseline)?;
    let mut survey = or_release(of_start(&mut evaluator, &baseline, &mut copy), &copy)?;
    let holds_already = or_release(
        holds_already(&evaluator, &baseline, &copy, &mut survey),
        &copy,
    )?;
    if holds_already && let Some(task) = one_off::with_test_and_signal(task, repo, copy.tree())? {
        copy.release_backups()?;
        drop(copy);
        return start(place, &task, previous_run, progress);
    }
    let baseline = baseline.with_results(StartResults::of(&survey.evidence));

    // A later stage of a pipeline gets a run even so. That is how `merge` knows it is finished.
    let is_later_stage = previous_run.is_some_and(|run| run.state.branch() == place.branch);
    if holds_already && !is_later_stage {
        copy.release_backups()?;
        let summary = Summary {
            score: survey.score(),
            flaky: survey.flaky_tests(),
            remarks: survey.remarks,
            ..Summary::without_run(nothing_to_do())
        };
        progress.event(&Record::now(
            &task.name,
            Event::RunFinished(Box::new(summary)),
        ));
        return Ok(Outcome::Complete);
    }

    let (origin, users_work) = match (previous_run, &place.kind) {
        (Some(run), _) => (run.state.setup().origin.clone(), &work),
        (None, Kind::Worktree { origin, work, .. }) => (Origin::clone(origin), *work),
        (None, Kind::InPlace) => (
            Origin {
                branch: head.branch,
                commit: head.commit,
                work: work.commit.clone(),
            },
            &work,
        ),
    };
    let baseline = baseline.begun_at(repo, &origin)?;
    let mut session = Session::new(create_journal(repo, task, previous_run)?, copy, progress);
    session.set_ref(RunRef::Start, &work.commit)?;
    session.announce(Event::RunStarted(Box::new(RunStart {
        run_id: session.folder().run_id().to_owned(),
        branch: place.branch.to_owned(),
        start: work.commit.clone(),
        resumed: false,
        included: users_work.included.clone(),
        left_out: users_work.left_out.clone(),
        score: survey.score(),
        findings: Vec::new(),
        setup: Setup {
            task: task.clone(),
            layout: workspace.layout().clone(),
            start_results: baseline.results().clone(),
            origin,
            location: place.location(),
            pipeline: place.pipeline.last_stage().name.clone(),
        },
    })))?;
    session.point_git_at_checkpoint()?;

    let judge = Judge::new(evaluator, baseline, survey);
    if holds_already {
        return drive::finish(session, judge, nothing_to_do());
    }
    drive::drive(session, judge, &roster)
}

fn nothing_to_do() -> Stop {
    Stop::new(
        Outcome::Complete,
        "every condition holds already, so no agent was called",
    )
}

/// Also saves the user's index beside it, so that `abort` can give back what was staged.
fn create_journal(repo: &Repo, task: &Task, previous_run: Option<&StoredRun>) -> Result<Journal> {
    journal::delete_false_starts(repo, &task.name)?;
    let folder = RunFolder::for_new_run(repo, &task.name);
    let journal = Journal::open(repo, &folder)?;
    match previous_run.map(|run| run.folder.saved_index()) {
        Some(saved) if saved.exists() => files::write(&folder.saved_index(), fs_err::read(saved)?)?,
        _ => repo.index().save(&folder.saved_index())?,
    }
    Ok(journal)
}
