//! The project that a command was started in: its repository, workspace and tasks.

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;

use crate::cargo::{Isolation, Workspace};
use crate::change::Id;
use crate::git::{Checkout, Repo};
use crate::judge::Rig;
use crate::manifest::{Catalog, Overrides};

pub struct Project {
    pub repo: Rc<Repo>,
    pub workspace: Rc<Workspace>,
    isolation: Isolation,
}

impl Project {
    pub fn load(repo: Rc<Repo>, manifest: &Path, isolation: Isolation) -> Result<Project> {
        let workspace = Rc::new(Workspace::load(
            repo.root(),
            repo.launcher(),
            manifest,
            isolation,
        )?);
        Ok(Project {
            repo,
            workspace,
            isolation,
        })
    }

    pub fn catalog(&self, overrides: Overrides) -> Result<Catalog> {
        Catalog::read(
            self.repo.root(),
            &self.workspace.folder,
            &self.workspace.layout,
            overrides,
        )
    }

    /// A rig for which the files of this commit count as tracked.
    pub fn rig(&self, commit: &Id) -> Result<Rig> {
        Ok(self.rig_around(Checkout::open(
            self.repo.clone(),
            &self.repo.tree_of(commit)?,
        )?))
    }

    pub fn rig_around(&self, checkout: Checkout) -> Rig {
        Rig::new(checkout, self.workspace.clone(), self.isolation)
    }
}
