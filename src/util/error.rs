//! The errors that a user can act on, and the exit codes.

/// The public exit codes. When several tasks run, the greatest one is reported.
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
        if let Some(refusal) = error.downcast_ref::<Refusal>() {
            refusal.exit
        } else if error.is::<Interrupted>() {
            Exit::Interrupted
        } else {
            Exit::Failure
        }
    }
}

/// A request that we turn down, with its cause and the user's next step.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Refusal {
    pub cause: String,
    pub help: String,
    exit: Exit,
}

/// The error for bad usage, a bad manifest or a failed precondition. It exits with 2.
pub fn refuse(cause: impl Into<String>, help: impl Into<String>) -> anyhow::Error {
    anyhow::Error::new(Refusal {
        cause: cause.into(),
        help: help.into(),
        exit: Exit::Refused,
    })
}

/// The error for a valid request whose answer is no, such as a merge that would break a test.
/// It exits with 1.
pub fn decline(cause: impl Into<String>, help: impl Into<String>) -> anyhow::Error {
    anyhow::Error::new(Refusal {
        cause: cause.into(),
        help: help.into(),
        exit: Exit::NotDone,
    })
}

/// Ctrl-C, SIGTERM or SIGHUP arrived.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;
