//! Starts a new run.

use anyhow::Result;

use super::driver::Driver;
use super::iterate;
use super::opening;
use super::workplace::Workplace;
use crate::agent;
use crate::evaluate::{Evaluation, Judge};
use crate::journal::{self, RunFolder, RunRef, StoredRun};
use crate::model::event::{Event, Outcome, RunStart, Setup, Stop, Summary};
use crate::model::progress::Progress;
use crate::model::task::Task;
use crate::util::text;

/// `earlier` is the complete stage before this one, if that is on the same branch.
pub fn start(place: &Workplace, task: &Task, earlier: Option<&StoredRun>) -> Result<Outcome> {
    let Workplace {
        repo,
        project,
        progress,
        ..
    } = *place;
    let task = &mut task.clone();
    task.confinement
        .go_on_from(earlier.map(|run| run.state.task()));
    let origin = match earlier {
        Some(run) => run.state.setup().origin.clone(),
        None => opening::origin(repo, project, task)?,
    };
    let commit = earlier
        .map_or(&origin.work, |run| &run.state.checkpoint)
        .clone();
    let tree = repo.tree_of(&commit)?;
    let mut start = opening::start_at(repo, task, &tree, &commit)?;
    start.committed = opening::without_uncommitted_work(repo, &origin, &tree)?;

    let mut judge = Judge::new(place.check_out(&commit, task)?, task, start, progress)?;
    agent::verify_roster(task, &judge.workspace().directory(), progress)?;
    let (task, mut survey) = opening::survey_start(repo, &mut judge, task)?;
    if earlier.is_none() {
        judge.verify_sandbox_is_no_obstacle(&survey)?;
    }
    let roster = agent::roster(&task, &judge.workspace().directory())?;
    let is_done_before = earlier.is_none()
        && place.options.is_one_of_all
        && opening::is_merged_and_holds(repo, &mut judge, &mut survey, &commit)?;
    let all_holds = is_done_before || opening::holds_already(&mut judge, &mut survey)?;
    judge.set_start_results(&survey.evidence);

    let why = if is_done_before {
        "it was merged before, and its tests and checks still pass"
    } else {
        "every condition holds already"
    };
    let nothing_to_do = Stop::new(Outcome::Complete, format!("{why}, so no agent was called"));
    // A later stage of a pipeline gets a run even so. That is how `merge` knows it is finished.
    if all_holds && earlier.is_none() {
        let summary = Summary {
            score: survey.score(),
            flaky: survey.flaky_tests(),
            remarks: survey.remarks,
            ..Summary::without_run(nothing_to_do)
        };
        return Ok(place.end_without_run(&task, summary));
    }

    journal::delete_false_starts(repo, &task.name)?;
    let mut session = place.open_session(&RunFolder::for_new_run(repo, &task.name))?;
    session.set_ref(RunRef::Start, &commit)?;
    let (mut included, mut left_out) = (Vec::new(), Vec::new());
    match earlier.and_then(|run| repo.refs().get(&run.folder.ref_name(RunRef::Followed))) {
        Some(followed) => session.set_ref(RunRef::Followed, &followed)?,
        None => {
            let changes = repo.changes(&origin.commit, &tree)?;
            included.extend(changes.into_iter().map(|change| change.path));
            left_out.extend(project.left_out.iter().cloned());
        }
    }
    session.announce(Event::RunStarted(Box::new(RunStart {
        run_id: session.folder().run_id.to_owned(),
        branch: place.branch.to_owned(),
        start: commit.clone(),
        included,
        left_out,
        score: survey.score(),
        setup: Setup {
            task,
            layout: judge.workspace().layout().clone(),
            start_results: judge.baseline().results().clone(),
            origin,
            pipeline: place.pipeline.last_stage().name.clone(),
        },
        ..RunStart::default()
    })))?;
    judge.keep(&commit)?;
    warn_of_old_failures(session.task(), &survey, progress);

    let driver = Driver {
        session,
        judge,
        checkpoint: survey,
        all_holds,
    };
    driver.invoke(|driver| {
        if all_holds {
            Ok(nothing_to_do)
        } else {
            iterate::iterate(driver, &roster)
        }
    })
}

/// A task from one sentence has all tests as its goal, also those that fail for another reason.
fn warn_of_old_failures(task: &Task, survey: &Evaluation, progress: &dyn Progress) {
    let failing = Vec::from_iter(survey.evidence.failures().map(|(test, _)| &test.name));
    if task.is_one_off && !task.conditions.names_tests() && !failing.is_empty() {
        progress.warn(&format!(
            "what fails already has to pass too ({}); to leave a test out, stop and add `--config 'skip=[\"NAME\"]'`",
            text::listing(failing)
        ));
    }
}
