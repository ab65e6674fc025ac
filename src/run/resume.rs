//! Takes up a run again, from wherever a stop, an interrupt or a crash left it.

use anyhow::Result;

use super::driver::Driver;
use super::iterate;
use super::session::Session;
use super::workplace::Workplace;
use super::{call, opening, persons_work, verdict};
use crate::agent;
use crate::checkout::{Cache, Checkout};
use crate::evaluate::{Evaluation, Judge};
use crate::git::Repo;
use crate::journal::{Journal, Phase, State, StoredRun};
use crate::model::breakers;
use crate::model::call::{Call, Ending, Usage};
use crate::model::event::{Event, Outcome, Record, Stop, Summary};
use crate::model::iteration::Iteration;
use crate::model::progress::Progress;
use crate::model::task::Task;

/// `task` is what the user's manifest says now.
pub fn resume(place: &Workplace, task: &Task, run: &StoredRun) -> Result<Outcome> {
    let Workplace { repo, progress, .. } = *place;
    let mut session = place.open_session(&run.folder)?;
    let before = session.state().clone();
    repo.fetch_differences(&before.start.start, &before.checkpoint)?;
    let mut task = task.clone();
    task.confinement.go_on_from(Some(before.task()));

    if let Some(number) = before.findings.to_reinstate() {
        reinstate(&mut session, number)?;
    }
    take_what_was_left(&mut session, &before.phase)?;
    if let Some(folder) = &place.folder
        && Cache::of(repo).folder_of(place.branch).as_ref() != Some(folder)
    {
        Cache::of(repo).free(place.branch)?;
    }
    let has_attempt = session.state().phase.unjudged().is_some();
    if !has_attempt {
        persons_work::take_up_commits(&mut session)?;
    }
    session.move_branch()?;

    let is_reopened = run.has_hints() || before.history.is_unfinished_by_agents_word();
    let is_as_it_was = !session.state().has_new_edits && before.task().means_same_by_done(&task);
    let was_finished = is_as_it_was && !is_reopened && is_finished(&before, &task);
    if was_finished && !has_attempt {
        drop(session);
        return restate_finished(repo, run, progress);
    }

    let checkout = place.check_out(&session.state().checkpoint, &task)?;
    let start = opening::start_of_run(repo, session.state(), &task)?;
    let judge = Judge::new(checkout, &task, start, progress)?;
    let reinstated = session.state().findings.being_reinstated();
    let mut roster = Vec::new();
    if reinstated.is_none() {
        roster = agent::verify_roster(&task, &judge.workspace().directory(), progress)?;
    }
    let mut driver = Driver {
        session,
        judge,
        checkpoint: Evaluation::default(),
        all_holds: false,
    };
    driver.survey_checkpoint(&task, false)?;
    let held_before = is_as_it_was && task.is_open_ended() && left_nothing_to_do(&before);
    driver.all_holds = was_finished || (held_before && driver.checkpoint.remaining.is_empty());

    driver.invoke(|driver| {
        if has_attempt {
            verdict::judge_attempt(driver)?;
        } else if let Some(stop) = untold_block(&before) {
            return Ok(stop);
        }
        let last = driver
            .session
            .state()
            .history
            .iterations_of_invocation()
            .last();
        if !driver.all_holds && !is_reopened && last.is_none_or(Iteration::was_rolled_back) {
            driver.all_holds = opening::holds_already(&mut driver.judge, &mut driver.checkpoint)?;
        }
        match reinstated {
            Some(_) if driver.all_holds && (was_finished || !task.is_open_ended()) => {
                Ok(Stop::new(Outcome::Complete, ""))
            }
            Some(number) => Ok(Stop::new(
                Outcome::Interrupted,
                format!("iteration {number} was judged again, and no agent was called"),
            )),
            None => iterate::iterate(driver, &roster),
        }
    })
}

/// Whether the agent's work was done, and no rule has changed that could lift a finding.
fn is_finished(state: &State, task: &Task) -> bool {
    if state.needs_approval() {
        return state.task().rules == task.rules;
    }
    // A run can crash between its last iteration and its summary.
    state.is_complete() || state.last_current_iteration().is_some_and(|last| last.done)
}

fn left_nothing_to_do(state: &State) -> bool {
    let mut iterations = state.history.iterations_of_invocation().iter();
    iterations
        .rfind(|it| !it.was_rolled_back())
        .is_some_and(Iteration::leaves_nothing_to_do)
}

/// The agent's block, if a crash came before any summary had told of it.
fn untold_block(state: &State) -> Option<Stop> {
    let last = state.history.iterations_of_invocation().last()?;
    breakers::says_blocked(last).filter(|_| state.outcome().is_none())
}

/// What differs in the checkout is an agent's work if its call was cut short, and a person's if the
/// run was at rest. After any other crash it may be the tests' doing, and is only kept under a ref.
fn take_what_was_left(session: &mut Session, phase: &Phase) -> Result<()> {
    let was_calling = matches!(phase, Phase::Calling(_));
    if let Some(mut checkout) = Checkout::as_left(&session.repo, session.state().branch())? {
        checkout.close_call(was_calling.then(|| session.folder().notes()).as_deref())?;
        let held = checkout.tree().clone();
        let taken = call::take(session, &mut checkout)?;
        if checkout.was_at_rest() {
            taken.left_out().for_each(|it| session.progress.warn(it));
        }
        if was_calling {
            session.end_call(taken, Call::default(), true)?;
        } else if !checkout.was_at_rest() {
            session.save_apart(&taken.tree)?;
        } else if taken.tree != held {
            let (graph, state) = (session.repo.graph(), session.state());
            let tree = graph
                .reapply(&held, &taken.tree, state.latest_commit())?
                .tree;
            match state.phase.unjudged().map(|it| it.attempt.clone()) {
                Some(attempt) => session.save_attempt(&tree, attempt.call, attempt.violations)?,
                None => {
                    begin_iteration(session, "a person")?;
                    let call = Call {
                        summary: Some("Edits made in the run's checkout".into()),
                        ..no_call()
                    };
                    session.save_attempt(&tree, call, Vec::new())?;
                }
            }
        }
        if session.state().phase.unjudged().is_some() {
            checkout.note_taken()?;
        }
    } else if was_calling {
        session.record(Event::CallDropped {
            call: Call::default(),
        })?;
    }
    if phase.open_iteration().is_some() && session.state().phase.unjudged().is_some() {
        session.announce(Event::RunRecovered)?;
    }
    Ok(())
}

/// Makes a rolled-back attempt that a person has approved a new one, on top of the checkpoint.
fn reinstate(session: &mut Session, number: usize) -> Result<()> {
    let (graph, state) = (session.repo.graph(), session.state());
    let original = state.iterations()[number - 1].clone();
    let tree = graph.pick(&original.commit, &state.checkpoint)?.tree;
    // The first verdict stopped at the first refusals. Any further ones are put to the person too.
    let request = format!("it is part of iteration {number}, which was taken back");
    let call = Call {
        request: original.call.request.or(Some(request)),
        answer: original.call.answer,
        signalled: original.call.signalled,
        says_unfinished: original.call.says_unfinished,
        summary: original.call.summary,
        ..no_call()
    };
    begin_iteration(session, &original.agent)?;
    session.save_attempt(&tree, call, Vec::new())
}

fn begin_iteration(session: &mut Session, agent: &str) -> Result<()> {
    let iteration = session.state().history.next_number();
    session
        .record(Event::IterationStarted {
            iteration,
            agent: agent.into(),
        })
        .map(drop)
}

fn no_call() -> Call {
    Call {
        ending: Ending::Finished,
        usage: Usage::FREE,
        ..Call::default()
    }
}

/// Says again how a run has finished. The journal gets that line only if it is news, as after a
/// crash or an approval.
pub fn restate_finished(repo: &Repo, run: &StoredRun, progress: &dyn Progress) -> Result<Outcome> {
    let mut journal = Journal::open(repo, &run.folder)?;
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::examples;

    #[test]
    fn a_run_that_waits_for_approval_is_looked_at_again_once_its_rules_change() {
        let (complete, asking) = (
            examples::stopped(Outcome::Complete),
            examples::stopped(Outcome::NeedsApproval),
        );
        let mut task = complete.task().clone();
        task.limits.max_iterations += 1;
        assert!(is_finished(&complete, &task) && is_finished(&asking, &task));
        assert!(!is_finished(&examples::stopped(Outcome::Stalled), &task));

        task.rules.allow_unsafe = true;
        assert!(is_finished(&complete, &task) && !is_finished(&asking, &task));
    }
}
