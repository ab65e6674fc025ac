//! Waits when a call has hit a usage limit.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::session::Session;
use crate::agent::Reply;
use crate::model::breakers::budgets;
use crate::model::event::Event;
use crate::process;
use crate::util::clock;

#[derive(PartialEq)]
pub enum Wait {
    Over,
    /// `max-wait` is used up.
    NotAllowed,
}

/// Waits for the usage limit that ended this call to lift.
pub fn wait(session: &mut Session, reply: &Reply) -> Result<Wait> {
    let (limits, invocation) = (&session.task().limits, session.state().history.invocation());
    let Some(mut length) = budgets::next_wait(limits, invocation, reply.until_reset) else {
        return Ok(Wait::NotAllowed);
    };
    if let Some(left) = budgets::time_left(limits, invocation, clock::now()) {
        length = length.min(left);
    }
    let message = reply.call.error.clone();
    session.announce(Event::Waiting {
        seconds: length.as_secs().max(1),
        message,
    })?;
    session
        .progress
        .step("Waiting", "for the usage limit to lift");
    session.progress.countdown(length);

    let began = Instant::now();
    while began.elapsed() < length && !session.is_asked_to_stop() {
        process::check_interrupt()?;
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(Wait::Over)
}
