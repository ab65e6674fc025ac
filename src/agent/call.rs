//! Calls any kind of agent, logs its output, and finds the markers in its answer.

use anyhow::Result;

use super::reply::Reply;
use super::request::Request;
use super::{fix, presets};
use crate::model::agent::Agent;
use crate::model::call::Usage;
use crate::model::markers;
use crate::util::{files, text};

/// How much of an answer the journal keeps.
const LONGEST_STORED_ANSWER: usize = 2_000;

/// An interrupt is no error here. It ends the call, and shows in the reply's ending.
pub fn call(agent: &Agent, request: &Request) -> Result<Reply> {
    let (mut reply, process) = match agent {
        Agent::Preset { preset, model } => {
            presets::call(presets::cli(*preset), model.as_deref(), request)?
        }
        Agent::Fix => {
            let process = fix::run(request)?;
            (
                Reply::from_process(&process, process.stdout.clone(), Usage::FREE),
                process,
            )
        }
        Agent::Command(words) => {
            let process =
                request.run_showing_output(request.command(&words[0])?.args(&words[1..]))?;
            let answer = process.stdout.clone();
            (
                Reply::from_process(&process, answer, Usage::default()),
                process,
            )
        }
    };
    files::write(request.log, process.combined() + "\n")?;

    reply.answer = markers::without_echo(&reply.answer, request.prompt);
    reply.call.answer = text::printable(&text::clip(reply.answer.trim(), LONGEST_STORED_ANSWER));
    reply.call.signalled = markers::signals_exit(&reply.answer);
    reply.call.says_unfinished = markers::says_unfinished(&reply.answer);
    reply.call.blocked = markers::blocked(&reply.answer);
    reply.call.request = markers::request(&reply.answer);
    reply.call.summary = markers::summary(&reply.answer);
    Ok(reply)
}
