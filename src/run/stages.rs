//! Runs the stages of a pipeline, one after another on one branch. A task without `needs` is a
//! pipeline of one stage.

use anyhow::Result;

use super::workplace::{Kind, Workplace};
use super::{branch, drive, lookup, resume, start};
use crate::git::Repo;
use crate::journal::{self, Journal, StoredRun};
use crate::model::event::{Event, Outcome, Record, Stop, Summary};
use crate::model::pipeline::Pipeline;
use crate::model::progress::Progress;
use crate::model::task::Task;
use crate::util::error::{Interrupted, refuse};
use crate::util::files;

/// Runs the pipeline in the user's own checkout. The caller must hold the checkout's lock, and
/// must have reopened the run if there is one.
pub fn run_in_place(
    repo: &Repo,
    pipeline: &Pipeline,
    requested_branch: Option<&str>,
    progress: &dyn Progress,
) -> Result<Outcome> {
    let branch = branch::choose(repo, pipeline, requested_branch, progress)?;
    match &branch.last_run {
        Some(last) if is_overtaken(pipeline, last) => {
            return restate_goal(repo, pipeline, progress);
        }
        None if repo.refs().branch(&branch.name).is_some() => branch::discard(repo, &branch.name)?,
        _ => {}
    }
    run(
        &Workplace {
            repo,
            branch: &branch.name,
            pipeline,
            kind: Kind::InPlace,
        },
        progress,
    )
}

/// Whether a later stage has taken over the branch, so that this pipeline has nothing to resume.
pub(super) fn is_overtaken(pipeline: &Pipeline, last_run: &StoredRun) -> bool {
    !pipeline.contains(last_run.state.name())
}

/// Says again that the pipeline's last stage is complete.
pub(super) fn restate_goal(
    repo: &Repo,
    pipeline: &Pipeline,
    progress: &dyn Progress,
) -> Result<Outcome> {
    match journal::runs(repo, Some(&pipeline.last_stage().name))?.last() {
        Some(run) if run.state.is_complete() => {
            resume::restate_finished(Journal::open(repo, &run.folder)?, progress)
        }
        _ => Err(refuse(
            "the open run has stages that the manifest no longer has",
            "end it with `cargo ralph abort`",
        )),
    }
}

pub(super) fn run(place: &Workplace, progress: &dyn Progress) -> Result<Outcome> {
    let goal = place.pipeline.last_stage();
    let mut to_resume = latest_run(place)?;
    let first = match &to_resume {
        Some(run) => position_of(place, run)?,
        None => 0,
    };
    for task in &place.pipeline.stages()[first..] {
        let is_goal = task.name == goal.name;
        let result = match to_resume.take() {
            Some(run) => resume::go_on(place, task, &run, progress),
            None if !is_goal && is_complete_in_head(place.repo, task)? => continue,
            None => start::start(place, task, run_to_build_on(place.repo)?.as_ref(), progress),
        };
        match result {
            Ok(Outcome::Complete) => {}
            // The loop handles its own interrupts, so this one came during the first survey.
            Err(error) if error.is::<Interrupted>() => {
                let stop = Stop::new(Outcome::Interrupted, "no agent was called");
                return Ok(stop_outside_a_run(task, stop, progress));
            }
            other => return other,
        }
        if !is_goal && take_stop_request(place)? {
            return Ok(stop_outside_a_run(goal, drive::asked_to_stop(), progress));
        }
    }
    Ok(Outcome::Complete)
}

fn stop_outside_a_run(task: &Task, stop: Stop, progress: &dyn Progress) -> Outcome {
    let outcome = stop.outcome;
    let summary = Summary::without_run(stop);
    progress.event(&Record::now(
        &task.name,
        Event::RunFinished(Box::new(summary)),
    ));
    outcome
}

/// Whether `cargo ralph stop` came during the iteration that completed a stage.
fn take_stop_request(place: &Workplace) -> Result<bool> {
    let Some(run) = latest_run(place)? else {
        return Ok(false);
    };
    let was_asked = run.folder.stop_request().exists();
    files::remove(&run.folder.stop_request())?;
    Ok(was_asked)
}

/// The run of the last stage that has begun on this branch.
fn latest_run(place: &Workplace) -> Result<Option<StoredRun>> {
    if place.repo.refs().branch(place.branch).is_none() {
        return Ok(None);
    }
    let mut open = journal::open_runs(place.repo)?.into_iter();
    Ok(open.rfind(|run| {
        run.state.branch() == place.branch && place.pipeline.contains(run.state.name())
    }))
}

/// The run's place in the pipeline. It is refused if `needs` has gained a stage since it began.
fn position_of(place: &Workplace, run: &StoredRun) -> Result<usize> {
    let name = run.state.name();
    let position = place.pipeline.position(name).unwrap_or(0);
    let began_after = match run.records.first().map(|record| &record.event) {
        Some(Event::RunStarted(start)) => start.setup.task.earlier.as_slice(),
        _ => &[],
    };
    for stage in &place.pipeline.stages()[..position] {
        let was_known = began_after.iter().any(|known| known.name == stage.name);
        if !was_known && !is_complete_in_head(place.repo, stage)? {
            return Err(refuse(
                format!(
                    "`{}` comes before `{name}`, whose run began without it",
                    stage.name
                ),
                branch::end_it_first(name),
            ));
        }
    }
    Ok(position)
}

/// Whether some run has completed the task, and HEAD has its work.
fn is_complete_in_head(repo: &Repo, task: &Task) -> Result<bool> {
    let head = repo.refs().head()?.commit;
    Ok(journal::runs(repo, Some(&task.name))?
        .iter()
        .any(|run| run.is_complete_in(repo, &head)))
}

/// The stage that the next call would work on, for `--dry-run`.
pub fn next_stage<'a>(
    repo: &Repo,
    pipeline: &'a Pipeline,
    checked_out: Option<&StoredRun>,
) -> Result<&'a Task> {
    let begun = checked_out.and_then(|run| pipeline.position(run.state.name()));
    for stage in &pipeline.stages()[begun.unwrap_or(0)..] {
        if !is_complete_in_head(repo, stage)? {
            return Ok(stage);
        }
    }
    Ok(pipeline.last_stage())
}

/// The run on whose branch the checkout is. Nothing may start on top of one that is not complete.
pub(super) fn run_to_build_on(repo: &Repo) -> Result<Option<StoredRun>> {
    let below = lookup::checked_out(repo)?;
    if let Some(run) = &below
        && !run.state.is_complete()
    {
        let name = run.state.name();
        return Err(refuse(
            format!("this checkout is in the middle of the task `{name}`"),
            format!("go on with `cargo ralph task {name}`, or end it with `cargo ralph abort`"),
        ));
    }
    Ok(below)
}
