//! What a child process is for.

use std::time::Duration;

use strum::{Display, EnumString};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Role {
    /// A coding agent or a reviewer.
    Agent,
    /// A cargo command that may compile the project.
    Build,
    /// A test binary, or rustdoc when it runs doctests.
    Test,
    /// A command that checks a condition.
    Check,
    /// A program that runs none of the project's code: `cargo metadata` or rustc.
    Tool,
}

impl Role {
    /// How long the child has to tidy up between being asked to end and being killed.
    pub(super) fn grace(self) -> Duration {
        match self {
            Role::Agent => Duration::from_secs(3),
            Role::Build | Role::Test | Role::Check | Role::Tool => Duration::ZERO,
        }
    }
}
