//! The settings from the environment and the command line, which beat every manifest.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use super::flags;
use super::table::Table;
use super::values::AgentName;
use crate::model::agent::Agent;
use crate::model::task::Task;

#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub agent: Option<Agent>,
    pub model: Option<String>,
    pub max_iterations: Option<NonZeroUsize>,
    pub sandbox: Option<bool>,
    /// The values of `--config`.
    pub config: Vec<String>,
    /// Those that open runs were given earlier, by task. They lie beneath `config`.
    pub kept: BTreeMap<String, Vec<String>>,
}

impl Overrides {
    pub fn go_on_from(&mut self, of_open_run: &Task) {
        // A journal may come from another machine, and must not add what we would never have stored.
        for (task, flags) in &of_open_run.config {
            let harmless = flags
                .iter()
                .filter(|it| flags::merge([*it]).is_ok_and(|keys| !keys.contains_key("on-finish")));
            self.kept.insert(task.clone(), harmless.cloned().collect());
        }
    }

    /// The values of `--config` for one task. One that is only needed by the task on the command
    /// line does not get that task's conditions.
    pub(super) fn flags_for(&self, task: &str, is_only_needed: bool) -> Vec<String> {
        let mut given = self.config.clone();
        given.retain(|flag| !is_only_needed || flags::is_for_all_stages(flag));
        let mut kept = self.kept.get(task).cloned().unwrap_or_default();
        kept.retain(|flag| !given.contains(flag));
        [kept, given].concat()
    }

    pub(super) fn to_table(&self) -> Table {
        Table {
            agent: self.agent.clone().map(AgentName),
            model: self.model.clone(),
            max_iterations: self.max_iterations,
            sandbox: self.sandbox,
            ..Table::default()
        }
    }
}

/// A container that is a sandbox itself may offer none, and says so once for every command.
pub fn is_sandbox_off_here() -> bool {
    std::env::var_os("CARGO_RALPH_SANDBOX").is_some_and(|it| it == "false")
}

pub(super) fn of_this_machine() -> Table {
    Table {
        sandbox: is_sandbox_off_here().then_some(false),
        ..Table::default()
    }
}
