//! Opens another invocation of a run that is between two iterations.

use anyhow::Result;

use super::plan::{self, GoOn};
use crate::agent;
use crate::evaluate::Evaluator;
use crate::journal::{Journal, RunRef, StoredRun};
use crate::model::event::{Event, Outcome, Record, RunStart, Setup, Stop, Summary};
use crate::model::progress::Progress;
use crate::model::task::Task;
use crate::run::commits::PERSONS_EDITS;
use crate::run::drive;
use crate::run::judge::Judge;
use crate::run::persons_work::{PersonsWork, start_with_edits};
use crate::run::session::Session;
use crate::run::survey::{holds_already, or_release, validated};
use crate::run::workplace::Workplace;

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
    let (mut copy, workspace) = place.open(task)?;
    let work = PersonsWork::commit(&mut copy, &workspace, &[task], PERSONS_EDITS)?;

    let plan = plan::go_on(&state, task, &work.commit);
    let mut edits = state.persons_edits().to_vec();
    let mut layout = &state.setup().layout;
    match &plan {
        GoOn::StillComplete => return restate_complete(journal, progress),
        GoOn::AsBefore | GoOn::WithNewTerms => {}
        GoOn::WithEdit(edit) => {
            edits.push(edit.clone());
            layout = workspace.layout();
        }
    }
    let roster = agent::roster(task, &workspace.directory(), progress)?;
    copy.guard_untracked_files(&task.protected())?;

    let mut evaluator = Evaluator::new(&copy, workspace.clone(), progress);
    let start = start_with_edits(repo, &state.start().start, &edits)?;
    let mut baseline = evaluator
        .read_baseline(task, repo, &start, layout)?
        .with_results(state.setup().start_results.clone());
    let mut survey = or_release(validated(&mut evaluator, &baseline, &mut copy), &copy)?;
    if plan != GoOn::AsBefore {
        baseline = baseline.with_persons_tests(&survey.evidence);
        evaluator.reassess(&baseline, &copy, &mut survey)?;
    }

    let holds_already = or_release(
        holds_already(&evaluator, &baseline, &copy, &mut survey),
        &copy,
    )?;

    let mut session = Session::new(journal, copy, progress);
    if let GoOn::WithEdit(edit) = plan {
        session.set_ref(RunRef::Edits(edits.len()), &edit.after)?;
        repo.refs().set_branch(place.branch, &edit.after)?;
        session.announce(Event::EditsCommitted { commit: edit.after })?;
    }
    session.announce(Event::RunStarted(Box::new(RunStart {
        resumed: true,
        included: work.included,
        left_out: work.left_out,
        score: survey.score(),
        setup: Setup {
            task: task.clone(),
            layout: layout.clone(),
            start_results: baseline.results().clone(),
            ..state.setup().clone()
        },
        ..state.start().clone()
    })))?;
    session.point_git_at_checkpoint()?;

    let judge = Judge::new(evaluator, baseline, survey);
    if holds_already {
        return drive::finish(session, judge, Stop::new(Outcome::Complete, ""));
    }
    drive::drive(session, judge, &roster)
}

/// Says again that a run is complete. The journal gets that line only if a crash kept it out.
pub fn restate_complete(mut journal: Journal, progress: &dyn Progress) -> Result<Outcome> {
    let summary = journal.state().summarize(Stop::new(Outcome::Complete, ""));
    let event = Event::RunFinished(Box::new(Summary {
        seconds: 0.0,
        ..summary
    }));
    let record = if journal.state().is_complete() {
        Record::now(journal.state().name(), event)
    } else {
        journal.append(event)?
    };
    journal.publish()?;
    progress.event(&record);
    Ok(Outcome::Complete)
}
