//! The checkout and the branch on which a pipeline works.

use std::path::Path;

use anyhow::Result;

use super::persons_work::PersonsWork;
use crate::cargo::{Isolation, Workspace};
use crate::git::Repo;
use crate::model::event::{Location, Origin};
use crate::model::pipeline::Pipeline;
use crate::model::task::Task;
use crate::worktree::{ForRun, WorkingCopy};

pub struct Workplace<'a> {
    pub repo: &'a Repo,
    pub branch: &'a str,
    pub pipeline: &'a Pipeline,
    pub kind: Kind<'a>,
}

pub enum Kind<'a> {
    InPlace,
    /// A linked worktree. The fields describe the user's own checkout.
    Worktree {
        root: &'a Path,
        origin: &'a Origin,
        work: &'a PersonsWork,
    },
}

impl Workplace<'_> {
    pub fn location(&self) -> Location {
        match self.kind {
            Kind::InPlace => Location::InPlace,
            Kind::Worktree { .. } => Location::Worktree,
        }
    }

    /// Opens the checkout, in which the files of HEAD count as tracked.
    pub fn open(&self, task: &Task) -> Result<(WorkingCopy<ForRun>, Workspace)> {
        let workspace = load_workspace(self.repo, task, self.location())?;
        let mut copy = WorkingCopy::for_run(self.repo, &self.repo.head_tree()?)?;
        copy.exclude_build_output(&workspace);
        if let Kind::Worktree { root, .. } = self.kind {
            copy.borrow_submodules_from(root)?;
        }
        Ok((copy, workspace))
    }
}

pub fn load_workspace(repo: &Repo, task: &Task, location: Location) -> Result<Workspace> {
    let isolation = match location {
        Location::InPlace => Isolation::Subfolder,
        Location::Worktree => Isolation::Inside,
    };
    let manifest = repo.path(&task.root_manifest());
    Workspace::load(repo.root(), repo.launcher(), &manifest, isolation)?.confined(task)
}
