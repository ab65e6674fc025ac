//! What every command starts from: the terminal, and the project that the common options point to.

use std::path::PathBuf;

use anyhow::Result;

use super::args::RunChoice;
use crate::cargo::{self, Workspace};
use crate::checkout::Visit;
use crate::config;
use crate::git::Repo;
use crate::journal::StoredRun;
use crate::model::layout::Package;
use crate::process::Launcher;
use crate::run::lookup;
use crate::ui::Terminal;

#[derive(Clone)]
pub struct Context<'a> {
    pub terminal: &'a Terminal,
    pub manifest_path: Option<PathBuf>,
    /// The value of `-p`.
    pub package: Option<&'a str>,
}

impl<'a> Context<'a> {
    pub fn with_manifest_path(&self, path: PathBuf) -> Context<'a> {
        Context {
            manifest_path: Some(path),
            ..self.clone()
        }
    }

    /// The folder that the command is about.
    fn folder(&self) -> Result<PathBuf> {
        Ok(match &self.manifest_path {
            Some(path) => std::path::absolute(path)?.with_file_name(""),
            None => std::env::current_dir()?,
        })
    }

    /// The run's checkout, if the command was started in one.
    pub fn visit(&self) -> Option<Visit> {
        Visit::find(&self.folder().ok()?)
    }

    /// The manifest that cargo would use. From a run's checkout it is the user's.
    pub fn manifest(&self) -> Result<PathBuf> {
        match self.visit() {
            Some(visit) => Ok(visit.manifest()),
            None => cargo::find_manifest(self.manifest_path.as_deref()),
        }
    }

    pub fn repo(&self) -> Result<Repo> {
        match self.manifest() {
            Ok(manifest) => Repo::open(manifest.parent().unwrap_or(&manifest)),
            // Runs can be read from anywhere in the repository. Outside one, the manifest is what is missing.
            Err(error) => Repo::open(&self.folder()?).map_err(|_| error),
        }
    }

    /// The repository, and the run there that the command line chooses.
    pub fn chosen_run(&self, choice: &RunChoice) -> Result<(Repo, StoredRun)> {
        let repo = self.repo()?;
        let run = lookup::to_read(&repo, choice.name.as_deref(), choice.run.as_deref())?;
        Ok((repo, run))
    }

    pub fn workspace(&self, repo: &Repo) -> Result<Workspace> {
        Workspace::load(repo.root(), &Launcher::new(None), &self.manifest()?)
    }

    /// The package that `-p` names.
    pub fn package<'w>(&self, workspace: &'w Workspace) -> Result<Option<&'w Package>> {
        let find = |name| config::package_named(workspace.layout(), name, "-p");
        self.package.map(find).transpose()
    }
}
