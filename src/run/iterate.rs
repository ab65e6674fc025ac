//! The loop: call the agent, judge its attempt, and ask the breakers whether to go on.

use anyhow::Result;

use super::driver::Driver;
use super::usage_limit::{self, Wait};
use super::{blocked_items, briefing, call, opening, persons_work, reviewers_tests, verdict};
use crate::agent::Reply;
use crate::agent::prompt::{self, Briefing};
use crate::model::agent::{Agent, AgentRole};
use crate::model::breakers::{self, Next};
use crate::model::call::Ending;
use crate::model::event::{Event, Outcome, Stop};
use crate::process;
use crate::util::clock;
use crate::util::error::Exit;

pub fn asked_to_stop() -> Stop {
    Stop::new(Outcome::Interrupted, "`cargo ralph stop` asked for it")
}

/// Runs iterations until the invocation ends. `roster` has the first agent and those of `escalate`.
pub fn iterate(driver: &mut Driver, roster: &[Agent]) -> Result<Stop> {
    let start_tree = driver
        .session
        .repo
        .tree_of(&driver.session.state().start.start)?;
    let mut hit_usage_limit: Option<Reply> = None;
    loop {
        let has_new_tests = reviewers_tests::commit(&mut driver.session)?;
        if persons_work::take_up_commits(&mut driver.session)? || has_new_tests {
            go_on_with_edits(driver)?;
        }
        let history = &driver.session.state().history;
        let next = breakers::next(driver.session.task(), history, &start_tree, clock::now());
        if let Some(stop) = end_of_invocation(driver, &next)? {
            return Ok(stop);
        }
        if next == Next::Escalate {
            let agent = roster[history.invocation().escalations + 1].to_string();
            driver.session.announce(Event::Escalated { agent })?;
        }
        // The breakers are asked both before a wait and after it.
        if let Some(reply) = hit_usage_limit.take() {
            if usage_limit::wait(&mut driver.session, &reply)? == Wait::NotAllowed {
                let message = "the agent's usage limit did not lift within `max-wait`";
                return Ok(Stop::new(Outcome::AgentFailed, message));
            }
            continue;
        }

        process::check_interrupt()?;
        let agent = &roster[driver.session.state().history.invocation().escalations];
        let reply = call_worker(driver, agent)?;
        process::check_interrupt()?;
        if driver.session.state().phase.unjudged().is_some() {
            verdict::judge_attempt(driver)?;
        } else if reply.call.ending == Ending::LoginFailed {
            return Ok(breakers::login_failure(&reply.call));
        }
        if reply.call.ending == Ending::UsageLimit {
            hit_usage_limit = Some(reply);
        }
    }
}

fn go_on_with_edits(driver: &mut Driver) -> Result<()> {
    let (state, task) = (driver.session.state(), driver.session.task().clone());
    driver.judge.checkout().keep(&state.checkpoint)?;
    driver
        .judge
        .count_from(opening::start_of_run(&driver.session.repo, state, &task)?)?;
    driver.survey_checkpoint(&task, true)?;
    driver.all_holds = !driver
        .session
        .state()
        .history
        .is_unfinished_by_agents_word()
        && opening::holds_already(&mut driver.judge, &mut driver.checkpoint)?;
    Ok(())
}

fn end_of_invocation(driver: &Driver, next: &Next) -> Result<Option<Stop>> {
    let session = &driver.session;
    let stop = match next {
        _ if driver.all_holds && !session.task().is_open_ended() => {
            Some(Stop::new(Outcome::Complete, ""))
        }
        // This is how a metric without a target ends: by a stall, or when a budget does.
        Next::Stop(stop) if driver.all_holds && stop.outcome.exit() == Exit::NotDone => {
            Some(Stop::new(Outcome::Complete, &stop.message))
        }
        Next::Stop(stop) => Some(stop.clone()),
        Next::Iterate | Next::Escalate => session.is_asked_to_stop().then(asked_to_stop),
    };
    let items = blocked_items::open_items(session, &session.checkpoint_tree()?)?;
    Ok(blocked_items::end_of_invocation(&items, stop))
}

/// Takes the run from `Phase::Ready` to `Phase::Judging`. A call that was cut short before it
/// changed anything is dropped instead, and the run is ready again.
fn call_worker(driver: &mut Driver, agent: &Agent) -> Result<Reply> {
    let remaining = driver.left_to_do();
    let Driver {
        session,
        judge,
        checkpoint,
        ..
    } = driver;
    let state = session.state();
    let iteration = state.history.next_number();
    briefing::deliver_hints(session.folder(), iteration)?;
    let briefing = Briefing {
        open_items: blocked_items::open_items(session, &session.checkpoint_tree()?)?,
        remaining: &remaining,
        metric: checkpoint.evidence.metric.as_ref(),
        yardstick_files: judge.baseline().yardstick_files(&session.repo)?,
        missing_in_proof: checkpoint.missing_in_proof(),
        ..briefing::of_run(&session.repo, session.folder(), state, state.task())?
    };
    let prompt = prompt::for_agent(session.task(), &briefing);

    session.announce(Event::IterationStarted {
        iteration,
        agent: agent.to_string(),
    })?;
    let reply = call::ask(session, judge, agent, AgentRole::Worker, &prompt)?;
    let taken = call::take(session, judge.checkout())?;
    let was_cut_short = matches!(reply.call.ending, Ending::UsageLimit | Ending::LoginFailed)
        || process::check_interrupt().is_err();
    session.end_call(taken, reply.call.clone(), was_cut_short)?;
    Ok(reply)
}
