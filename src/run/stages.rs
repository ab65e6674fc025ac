//! Runs the stages of a pipeline, one after another on one branch. A task without `needs` is a
//! pipeline of one stage.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::lookup;
use super::workplace::{Options, Workplace};
use super::{branch, iterate, resume, start};
use crate::checkout::{Cache, Project};
use crate::git::Repo;
use crate::journal::{self, StoredRun};
use crate::model::event::{Event, Outcome, Stop, Summary};
use crate::model::id::CommitId;
use crate::model::pipeline::Pipeline;
use crate::model::progress::Progress;
use crate::model::task::Task;
use crate::process::Logging;
use crate::util::error::{Interrupted, refuse};
use crate::util::files;

/// Several threads may call this at once, each for its own pipeline.
pub fn run(
    project: &Project,
    pipeline: &Pipeline,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Outcome> {
    let logging = Logging::begin();
    let repo = &Repo::open(&project.root)?;
    let mut branch = branch::choose(repo, pipeline, options.branch, progress)?;
    let last_run = branch.last_run.take();
    // A later stage may have taken over the branch, so that this pipeline has nothing to resume.
    if last_run
        .as_ref()
        .is_some_and(|run| !pipeline.contains(run.state.name()))
    {
        return restate_goal(repo, pipeline, progress);
    }
    if last_run.is_none() {
        // A start that crashed may have left one.
        Cache::of(repo).free(&branch.name)?;
    }
    let place = Workplace {
        repo,
        project,
        pipeline,
        branch: &branch.name,
        options,
        folder: options
            .folder
            .as_deref()
            .map(|it| verify_folder(repo, &branch.name, it))
            .transpose()?,
        logging: &logging,
        progress,
    };
    let result = run_stages(&place, last_run);
    if !journal::open_runs(repo)?
        .iter()
        .any(|run| run.branch == branch.name && run.folder.is_local())
    {
        Cache::of(repo).free(&branch.name)?;
    }
    result
}

/// The folder goes when the run is closed, so it may hold nothing of the user's.
fn verify_folder(repo: &Repo, branch: &str, folder: &Path) -> Result<PathBuf> {
    let folder = files::resolve(folder)?;
    let is_the_runs = Cache::of(repo)
        .folder_of(branch)
        .is_some_and(|it| it == folder);
    let fault = if folder.starts_with(repo.root()) {
        "lies inside your checkout"
    } else if folder.is_file() || (!is_the_runs && !files::children(&folder).is_empty()) {
        "is neither new nor an empty folder"
    } else {
        return Ok(folder);
    };
    Err(refuse(
        format!("`--worktree` names {}, which {fault}", folder.display()),
        "name another folder, or leave the flag out",
    ))
}

/// Says again that the pipeline's last stage is complete.
fn restate_goal(repo: &Repo, pipeline: &Pipeline, progress: &dyn Progress) -> Result<Outcome> {
    let latest = journal::runs(repo, Some(&pipeline.last_stage().name))?.pop();
    match latest.map(|run| run.load(repo)).transpose()? {
        Some(run) if run.state.is_complete() => resume::restate_finished(repo, &run, progress),
        _ => Err(refuse(
            "the open run has stages that the manifest no longer has",
            "end it with `cargo ralph abort`",
        )),
    }
}

fn run_stages(place: &Workplace, mut latest: Option<StoredRun>) -> Result<Outcome> {
    let goal = place.pipeline.last_stage();
    let first = latest
        .as_ref()
        .map_or(Ok(0), |run| position_of(place, run))?;
    for task in &place.pipeline.stages()[first..] {
        let is_goal = task.name == goal.name;
        let reached = latest
            .as_ref()
            .map_or(&place.project.head.commit, |it| &it.state.checkpoint);
        let result = match &latest {
            Some(run) if run.state.name() == task.name => resume::resume(place, task, run),
            _ if !is_goal && is_complete_in(place.repo, task, reached)? => continue,
            earlier => start::start(place, task, earlier.as_ref()),
        };
        match result {
            Ok(Outcome::Complete) if !is_goal => {}
            // The loop handles its own interrupts, so this one came during the first survey.
            Err(error) if error.is::<Interrupted>() => {
                let stop = Stop::new(Outcome::Interrupted, "no agent was called");
                return Ok(place.end_without_run(task, Summary::without_run(stop)));
            }
            other => return other,
        }

        let mut open = branch::resumable_runs(place.repo)?.into_iter();
        let run = open.rfind(|run| run.branch == place.branch);
        latest = run.map(|run| run.load(place.repo)).transpose()?;
        // `cargo ralph stop` may have come during the iteration that completed the stage.
        if let Some(run) = &latest
            && run.folder.stop_request().exists()
        {
            files::remove(&run.folder.stop_request())?;
            let summary = Summary::without_run(iterate::asked_to_stop());
            return Ok(place.end_without_run(goal, summary));
        }
    }
    Ok(Outcome::Complete)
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
        if !was_known && !is_complete_in(place.repo, stage, &run.state.checkpoint)? {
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

/// Whether some run has completed the task, and the commit has its work.
fn is_complete_in(repo: &Repo, task: &Task, commit: &CommitId) -> Result<bool> {
    let mut runs = lookup::completed_in(repo, &task.name, commit)?;
    Ok(runs.next().is_some())
}

/// The stage that the next call would work on, for `--dry-run`.
pub fn next_stage<'a>(
    repo: &Repo,
    pipeline: &'a Pipeline,
    open_run: Option<&StoredRun>,
) -> Result<&'a Task> {
    let begun = open_run.and_then(|run| pipeline.position(run.state.name()));
    let head = repo.refs().head()?.commit;
    let reached = open_run.map_or(&head, |run| &run.state.checkpoint);
    for stage in &pipeline.stages()[begun.unwrap_or(0)..] {
        if !is_complete_in(repo, stage, reached)? {
            return Ok(stage);
        }
    }
    Ok(pipeline.last_stage())
}
