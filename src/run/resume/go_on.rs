//! Opens another invocation of a run that is between two iterations.

use anyhow::Result;

use super::plan::{self, GoOn};
use crate::agent;
use crate::evaluate::Evaluator;
use crate::journal::{Journal, RunRef, StoredRun};
use crate::model::event::{Event, Outcome, Record, RunStart, Setup, Stop, Summary};
use crate::model::iteration::Iteration;
use crate::model::progress::Progress;
use crate::model::task::Task;
use crate::run::commits::PERSONS_EDITS;
use crate::run::judge::Judge;
use crate::run::persons_work::{PersonsWork, start_with_edits};
use crate::run::session::Session;
use crate::run::survey::{
    guard_untracked_files, holds_already, metric_starts, of_checkpoint, or_release,
};
use crate::run::workplace::Workplace;
use crate::run::{drive, reinstate};

/// This stands in for a request, where the present terms deny something in the checkpoint.
const KEPT_EARLIER: &str = "it was kept before the terms or the files were changed";

/// `task` is what the manifest says now.
pub fn go_on(
    place: &Workplace,
    task: &Task,
    run: &StoredRun,
    progress: &dyn Progress,
) -> Result<Outcome> {
    let repo = place.repo;
    let journal = Journal::open(repo, &run.folder)?;
    let state = journal.state().clone();
    repo.fetch_differences(&state.start().start, state.checkpoint())?;
    let mut task = task.clone();
    task.confinement.go_on_from(&state.task().confinement);
    let task = &task;
    let (mut copy, workspace) = place.open(task)?;
    let work = PersonsWork::commit(&mut copy, &workspace, &[task], PERSONS_EDITS)?;

    let to_reinstate = state.findings().to_reinstate();
    let is_reopened =
        to_reinstate.is_some() || run.has_hints() || state.history().is_unfinished_by_agents_word();
    let mut plan = plan::go_on(&state, task, &work.commit);
    let was_finished = plan == GoOn::StillFinished;
    if was_finished && is_reopened {
        plan = GoOn::AsBefore;
    }
    let mut edits = state.persons_edits().to_vec();
    let mut layout = &state.setup().layout;
    match &plan {
        GoOn::StillFinished => return restate_finished(journal, progress),
        GoOn::AsBefore | GoOn::WithNewTerms => {}
        GoOn::WithEdit(edit) => {
            edits.push(edit.clone());
            layout = workspace.layout();
        }
    }
    let mut roster = Vec::new();
    let was_reinstated = state.findings().being_reinstated();
    if to_reinstate.or(was_reinstated).is_none() {
        roster = agent::roster(task, &workspace.directory(), progress)?;
    }

    let mut evaluator = Evaluator::new(&copy, workspace.clone(), progress);
    let start = start_with_edits(repo, &state.start().start, &edits)?;
    let mut baseline = evaluator
        .read_baseline(task, repo, &start, layout)?
        .begun_at(repo, &state.setup().origin)?
        .with_metric_starts(metric_starts(repo, task, Some(&state.start().start))?)
        .with_results(state.setup().start_results.clone());
    baseline.set_grants(state.findings().grants(Some(KEPT_EARLIER)));
    guard_untracked_files(&mut copy, &baseline)?;
    let mut survey = or_release(of_checkpoint(&mut evaluator, &baseline, &mut copy), &copy)?;
    if plan != GoOn::AsBefore {
        baseline = baseline.with_persons_tests(&survey.evidence);
        evaluator.reassess(&baseline, &mut survey);
    }
    let holds_already = !is_reopened
        && or_release(
            holds_already(&evaluator, &baseline, &copy, &mut survey),
            &copy,
        )?;

    let mut latest = state.history().iterations_of_invocation().iter().rev();
    let latest = latest.find(|iteration| !iteration.was_rolled_back());
    let held_before = plan == GoOn::AsBefore
        && task.is_open_ended()
        && survey.remaining.is_empty()
        && latest.is_some_and(Iteration::leaves_nothing_to_do);

    let mut session = Session::new(journal, copy, progress);
    if let GoOn::WithEdit(edit) = plan {
        session.set_ref(RunRef::Edits(edits.len()), &edit.after)?;
        session.point_head_at(&edit.after)?;
        session.announce(Event::EditsCommitted { commit: edit.after })?;
    }
    session.announce(Event::RunStarted(Box::new(RunStart {
        resumed: true,
        included: work.included,
        left_out: work.left_out,
        score: survey.score(),
        findings: survey.findings.clone(),
        setup: Setup {
            task: task.clone(),
            layout: layout.clone(),
            start_results: baseline.results().clone(),
            ..state.setup().clone()
        },
        ..state.start().clone()
    })))?;
    session.point_git_at_checkpoint()?;

    let mut judge = Judge::new(evaluator, baseline, survey);
    judge.all_holds = holds_already || held_before;
    if let Some(stop) = plan::untold_block(&state) {
        return drive::finish(session, judge, stop);
    }
    if holds_already && !task.is_open_ended() {
        return drive::finish(session, judge, Stop::new(Outcome::Complete, ""));
    }
    if let Some(number) = to_reinstate {
        return drive::invoke(session, judge, |session, judge| {
            reinstate::judge_again(session, judge, number, was_finished)
        });
    }
    if let Some(number) = was_reinstated {
        return drive::finish(session, judge, reinstate::without_a_call(number));
    }
    drive::drive(session, judge, &roster)
}

/// Says again how a run has finished. The journal gets that line only if it is news, as after a
/// crash or an approval.
pub fn restate_finished(mut journal: Journal, progress: &dyn Progress) -> Result<Outcome> {
    let summary = journal.state().summarize(Stop::new(Outcome::Complete, ""));
    let outcome = summary.outcome;
    let event = Event::RunFinished(Box::new(Summary {
        seconds: 0.0,
        ..summary
    }));
    let record = if journal.state().outcome() == Some(outcome) {
        Record::now(journal.state().name(), event)
    } else {
        journal.append(event)?
    };
    journal.publish()?;
    progress.event(&record);
    Ok(outcome)
}
