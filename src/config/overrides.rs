//! The settings from the environment and the command line, which beat every manifest.

use std::num::NonZeroUsize;

use super::table::Table;
use super::values::AgentName;
use crate::model::agent::Agent;
use crate::model::task::Task;

#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub agent: Option<Agent>,
    pub model: Option<String>,
    pub max_iterations: Option<NonZeroUsize>,
    pub sandbox: bool,
    /// The values of `--config`.
    pub config: Vec<String>,
}

impl Overrides {
    /// Puts the `--config` of a run's last invocation beneath this one's.
    pub fn go_on_from(&mut self, earlier: &Task) {
        let mut kept = earlier.config.clone();
        kept.retain(|flag| !self.config.contains(flag));
        self.config.splice(..0, kept);
    }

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
