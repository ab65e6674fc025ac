//! Where a pipeline works.

use std::path::PathBuf;

use anyhow::Result;

use super::session::Session;
use crate::checkout::{Checkout, Owner, Project};
use crate::git::{Head, Repo};
use crate::journal::{Journal, RunFolder};
use crate::model::id::CommitId;
use crate::model::pipeline::Pipeline;
use crate::model::progress::Progress;
use crate::model::task::Task;
use crate::process::Logging;

pub struct Workplace<'a> {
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

    pub fn open_session(&self, folder: &RunFolder) -> Result<Session<'a>> {
        let journal = Journal::open(self.repo, folder)?;
        self.logging.write_to(&folder.debug_log())?;
        Ok(Session::new(
            self.repo,
            journal,
            self.project
                .leaks()
                .with_arguments_of(self.pipeline.last_stage()),
            self.progress,
        ))
    }
}
