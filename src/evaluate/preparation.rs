//! Decides when `setup` and `reset` run in a checkout.

use std::time::Duration;

use anyhow::Result;

use crate::cargo::{self, Workspace};
use crate::checkout::{Checkout, Services};
use crate::model::id::TreeId;
use crate::model::progress::Progress;
use crate::model::reason::Reason;
use crate::model::task::Task;
use crate::util::error::refuse;

#[derive(Default)]
pub struct Preparation<'a> {
    /// `None` until `setup` has succeeded.
    services: Option<Services<'a>>,
    /// The tree for which `reset` was last tried.
    tree: Option<TreeId>,
}

impl<'a> Preparation<'a> {
    pub fn is_for(&self, tree: &TreeId) -> bool {
        self.tree.as_ref() == Some(tree)
    }

    /// Runs `setup` unless that has been done, and then `reset`. Returns their failure.
    pub fn run(
        &mut self,
        checkout: &mut Checkout,
        workspace: &Workspace,
        task: &Task,
        timeout: Duration,
        progress: &'a dyn Progress,
    ) -> Result<Option<Reason>> {
        let Some(commands) = task.services() else {
            return Ok(None);
        };
        self.tree = Some(checkout.tree().clone());
        self.services.take_if(|it| !it.are_up());
        let services = match &mut self.services {
            Some(services) => services,
            None => {
                cargo::gather_dependencies(workspace, &task.selection)?;
                let mut new = checkout.open_services(workspace, task, progress)?;
                let failure =
                    checkout.setting_up(|| new.run("setup", &commands.setup, timeout))??;
                if failure.is_some() {
                    return Ok(failure);
                }
                self.services.insert(new)
            }
        };
        if commands.reset.is_empty() {
            return Ok(None);
        }
        checkout.setting_up(|| services.run("reset", &commands.reset, timeout))?
    }
}

/// The error for a failure that no attempt has caused. `place` completes a sentence about it.
pub fn refusal(failure: &Reason, place: &str, help: &str) -> anyhow::Error {
    let output = failure.output.as_deref().unwrap_or_default();
    refuse(format!("{} {place}:\n{output}", failure.message), help)
}
