//! The loop: call the agent, judge its attempt, and ask the breakers whether to go on.

use anyhow::Result;

use super::call;
use super::judge::Judge;
use super::session::Session;
use super::usage_limit::{self, Wait};
use super::{agents_git, blocked_items, briefing};
use crate::agent::Reply;
use crate::agent::prompt::{self, Briefing};
use crate::journal::{Phase, State};
use crate::model::agent::{Agent, AgentRole};
use crate::model::breakers::{self, Next};
use crate::model::call::Ending;
use crate::model::event::{Event, Outcome, Stop};
use crate::model::reason::{self, Kind, Reason};
use crate::process::{self, Sandbox};
use crate::util::error::{Exit, Interrupted};
use crate::util::{clock, files};

pub fn asked_to_stop() -> Stop {
    Stop::new(Outcome::Interrupted, "`cargo ralph stop` asked for it")
}

pub fn interrupted() -> Stop {
    Stop::new(Outcome::Interrupted, "the work so far is saved")
}

/// Runs iterations until the invocation ends. `roster` has the first agent and those of `escalate`.
pub fn drive(session: Session, judge: Judge, roster: &[Agent]) -> Result<Outcome> {
    invoke(session, judge, |session, judge| {
        iterate(session, judge, roster)
    })
}

/// Does the work of one invocation, and ends that with its summary.
pub fn invoke(
    mut session: Session,
    mut judge: Judge,
    work: impl FnOnce(&mut Session, &mut Judge) -> Result<Stop>,
) -> Result<Outcome> {
    judge.pin_checkpoint()?;
    files::remove(&session.folder().stop_request())?;
    let stop = match work(&mut session, &mut judge) {
        Err(error) if error.is::<Interrupted>() => interrupted(),
        result => result?,
    };
    finish(session, judge, stop)
}

fn iterate(session: &mut Session, judge: &mut Judge, roster: &[Agent]) -> Result<Stop> {
    let start_tree = session.repo().tree_of(&session.state().start().start)?;
    let mut hit_usage_limit: Option<Reply> = None;
    loop {
        let history = session.state().history();
        let next = breakers::next(session.task(), history, &start_tree, clock::now());
        if let Some(stop) = end_of_invocation(session, judge, &next)? {
            return Ok(stop);
        }
        if next == Next::Escalate {
            let agent = roster[history.invocation().escalations + 1].to_string();
            session.announce(Event::Escalated { agent })?;
        }
        // The breakers are asked both before a wait and after it.
        if let Some(reply) = hit_usage_limit.take() {
            if usage_limit::wait(session, &reply)? == Wait::NotAllowed {
                let message = "the agent's usage limit did not lift within `max-wait`";
                return Ok(Stop::new(Outcome::AgentFailed, message));
            }
            continue;
        }

        process::check_interrupt()?;
        let agent = &roster[session.state().history().invocation().escalations];
        let reply = call_worker(session, judge, agent)?;
        process::check_interrupt()?;
        if matches!(session.state().phase(), Phase::Judging(_)) {
            judge.judge_attempt(session)?;
        } else if reply.call.ending == Ending::LoginFailed {
            return Ok(breakers::login_failure(&reply.call));
        }
        if reply.call.ending == Ending::UsageLimit {
            hit_usage_limit = Some(reply);
        }
    }
}

fn end_of_invocation(session: &Session, judge: &Judge, next: &Next) -> Result<Option<Stop>> {
    let stop = match next {
        // This is how a metric without a target ends: by a stall, or when a budget does.
        Next::Stop(stop) if judge.all_holds && stop.outcome.exit() == Exit::NotDone => {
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
fn call_worker(session: &mut Session, judge: &mut Judge, agent: &Agent) -> Result<Reply> {
    let state = session.state();
    let iteration = state.history().next_number();
    briefing::deliver_hints(session.folder(), iteration)?;
    let briefing = Briefing {
        open_items: blocked_items::open_items(session, &session.checkpoint_tree()?)?,
        remaining: &left_to_do(state, judge),
        metric: judge.checkpoint().evidence.metric.as_ref(),
        yardstick_files: judge.baseline().yardstick_files(session.repo())?,
        missing_in_proof: judge.checkpoint().missing_in_proof(),
        ..briefing::of_run(session.repo(), session.folder(), state, state.task())?
    };
    let prompt = prompt::for_agent(session.task(), &briefing);
    let users_branch = state.setup().origin.branch.as_ref();
    let users_tip = users_branch.and_then(|branch| session.repo().refs().branch(branch));

    session.settings(AgentRole::Worker).save()?;
    agents_git::start_call_clock(session.repo())?;
    session.announce(Event::IterationStarted {
        iteration,
        agent: agent.to_string(),
        users_tip,
    })?;
    let reply = judge.prepare_during(session, |workspace| {
        call::ask(session, workspace, agent, AgentRole::Worker, &prompt)
    })?;
    let left = call::collect(session)?;

    let was_cut_short = matches!(reply.call.ending, Ending::UsageLimit | Ending::LoginFailed)
        || process::check_interrupt().is_err();
    if was_cut_short && left.violations.is_empty() && left.tree == session.checkpoint_tree()? {
        session.drop_call(reply.call.clone())?;
    } else {
        session.save_attempt(&left.tree, reply.call.clone(), left.violations)?;
    }
    Ok(reply)
}

/// Ends the invocation with its summary.
pub fn finish(session: Session, mut judge: Judge, stop: Stop) -> Result<Outcome> {
    judge.unpin_checkpoint()?;
    let is_finished = stop.outcome == Outcome::Complete;
    let mut summary = session.state().summarize(stop);
    let outcome = summary.outcome;
    summary.flaky.extend(judge.checkpoint().flaky_tests());
    summary.flaky.sort();
    summary.flaky.dedup();
    if summary.remarks.is_empty() {
        summary.remarks.clone_from(&judge.checkpoint().remarks);
    }
    let sandbox = judge.workspace().sandbox();
    summary.remarks.extend(sandbox.and_then(Sandbox::refusal));
    if !is_finished {
        summary.reasons = reason::abridged(&left_to_do(session.state(), &judge));
    }
    session.finish(summary)?;
    Ok(outcome)
}

/// What the checkpoint's evidence lacks, and any exit signal, fixed point or review still needed.
fn left_to_do(state: &State, judge: &Judge) -> Vec<Reason> {
    let mut left = judge.checkpoint().remaining.clone();
    if let Some(last) = state.last_current_iteration() {
        let own_word = last
            .reasons
            .iter()
            .filter(|reason| matches!(reason.kind, Kind::Signal | Kind::FixedPoint));
        left.extend(own_word.cloned());
    }
    left.extend(state.objection().cloned());
    left
}
