//! The errors that a user can act on, and the exit codes.

use std::fmt;

/// The exit codes of the public contract, in rising order of how much they need attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Done = 0,
    NotDone = 1,
    Refused = 2,
    NeedsPerson = 3,
    Failure = 101,
    Interrupted = 130,
}

impl Exit {
    pub fn of(error: &anyhow::Error) -> Exit {
        match error.downcast_ref::<Refusal>() {
            Some(refusal) => refusal.exit,
            None if error.is::<Interrupted>() => Exit::Interrupted,
            None => Exit::Failure,
        }
    }
}

/// A request that was turned down before anything was touched.
#[derive(Debug)]
pub struct Refusal {
    pub cause: String,
    pub help: String,
    exit: Exit,
}

/// Bad usage, a bad manifest or a failed precondition.
pub fn refuse(cause: impl Into<String>, help: impl Into<String>) -> anyhow::Error {
    Refusal {
        cause: cause.into(),
        help: help.into(),
        exit: Exit::Refused,
    }
    .into()
}

/// A well-formed request whose answer is no, such as a merge that would break a test.
pub fn decline(cause: impl Into<String>, help: impl Into<String>) -> anyhow::Error {
    Refusal {
        cause: cause.into(),
        help: help.into(),
        exit: Exit::NotDone,
    }
    .into()
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Refusal {}

/// Ctrl-C, SIGTERM or SIGHUP arrived.
#[derive(Debug)]
pub struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}
