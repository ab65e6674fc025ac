//! What we have to know about an agent CLI in order to drive it.

use anyhow::Result;
use serde_json::Value;

use super::transcript::Transcript;
use crate::agent::request::Request;
use crate::model::call::Ending;
use crate::process::Command;

/// Every preset is installed from npm, takes `--model`, and reports its tokens.
pub struct Cli {
    pub program: &'static str,
    pub npm_package: &'static str,
    /// The variables that make it bill an API account instead of a subscription.
    pub api_keys: &'static [&'static str],
    pub reports_cost: bool,
    /// The exit codes that say more than "it failed".
    pub exit_codes: &'static [(i32, Ending)],
    /// Adds what makes it run without a person.
    pub add_flags: fn(Command, &Request) -> Result<Command>,
    /// Takes in one event of its stream, which may have any shape.
    pub read_event: fn(&mut Transcript, &Value),
}
