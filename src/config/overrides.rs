//! The settings from the environment and the command line, which beat every manifest.

use std::num::NonZeroUsize;

use super::table::Table;
use super::values::AgentName;
use crate::model::agent::Agent;

#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub agent: Option<Agent>,
    pub model: Option<String>,
    pub max_iterations: Option<NonZeroUsize>,
    pub sandbox: bool,
}

impl Overrides {
    pub(super) fn to_table(&self) -> Table {
        Table {
            agent: self.agent.clone().map(AgentName),
            model: self.model.clone(),
            max_iterations: self.max_iterations,
            sandbox: self.sandbox.then_some(true),
            ..Table::default()
        }
    }
}
