//! Where a pipeline works.

use std::path::PathBuf;

use anyhow::Result;

use super::session::Session;
use crate::checkout::{Checkout, Owner, Project};
use crate::git::{Head, Repo};
use crate::journal::RunFolder;
use crate::model::event::{Event, Outcome, Record, Summary};
use crate::model::id::CommitId;
use crate::model::pipeline::Pipeline;
use crate::model::progress::Progress;
use crate::model::task::Task;
use crate::process::Logging;
use crate::util::files;

/// What the command line says of a run, apart from the task.
#[derive(Clone)]
pub struct Options<'a> {
    /// The values of `--branch` and `--worktree`.
    pub branch: Option<&'a str>,
    pub folder: Option<PathBuf>,
    /// With `--all`, a task that was merged need not be done again.
    pub is_one_of_all: bool,
    /// The choice of agents, as values of `--config` for the next invocation.
    pub agent_flags: &'a [String],
}

pub struct Workplace<'a> {
    pub options: &'a Options<'a>,
    pub repo: &'a Repo,
    pub project: &'a Project,
    pub pipeline: &'a Pipeline,
    pub branch: &'a str,
    /// Where the user wants the checkout, if not in the cache folder.
    pub folder: Option<PathBuf>,
    pub logging: &'a Logging,
    pub progress: &'a dyn Progress,
}

impl<'a> Workplace<'a> {
    /// Whatever the checkout held before is undone.
    pub fn check_out(&self, commit: &CommitId, task: &Task) -> Result<Checkout> {
        self.progress.step("Preparing", "the run's checkout");
        let (head, owner) = (
            Head::on(self.branch, commit),
            Owner::Run(self.branch.into()),
        );
        Checkout::kept(
            self.repo,
            self.project,
            &head,
            task,
            &owner,
            self.folder.as_deref(),
        )
    }

    /// Tells the user, since there is no journal to tell.
    pub fn end_without_run(&self, task: &Task, summary: Summary) -> Outcome {
        let outcome = summary.outcome;
        let event = Event::RunFinished(Box::new(summary));
        self.progress.event(&Record::now(&task.name, event));
        outcome
    }

    pub fn open_session(&self, folder: &RunFolder) -> Result<Session<'a>> {
        let mut session = Session::open(self.repo, folder, self.progress)?;
        let task = self.pipeline.last_stage();
        session.leaks = self.project.leaks().with_arguments_of(task);
        self.logging.write_to(&folder.debug_log())?;
        if !self.options.agent_flags.is_empty() {
            files::write_json(&folder.agent_flags(), &self.options.agent_flags)?;
        }
        Ok(session)
    }
}
