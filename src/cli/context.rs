//! What every command starts from: the terminal, and the project that the common options point to.

use std::path::PathBuf;

use anyhow::Result;

use crate::cargo::{self, Workspace};
use crate::checkout::Visit;
use crate::git::Repo;
use crate::model::layout::Package;
use crate::process::Launcher;
use crate::ui::Terminal;
use crate::util::error::refuse;
use crate::util::text;

#[derive(Clone)]
pub struct Context<'a> {
    terminal: &'a Terminal,
    manifest_path: Option<PathBuf>,
    package: Option<String>,
}

impl<'a> Context<'a> {
    pub fn new(
        terminal: &'a Terminal,
        manifest_path: Option<PathBuf>,
        package: Option<String>,
    ) -> Context<'a> {
        Context {
            terminal,
            manifest_path,
            package,
        }
    }

    pub fn has_manifest_path(&self) -> bool {
        self.manifest_path.is_some()
    }

    pub fn with_manifest_path(&self, path: PathBuf) -> Context<'a> {
        Context {
            manifest_path: Some(path),
            ..self.clone()
        }
    }

    pub fn terminal(&self) -> &'a Terminal {
        self.terminal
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

    pub fn workspace(&self, repo: &Repo) -> Result<Workspace> {
        Workspace::load(repo.root(), &Launcher::new(None), &self.manifest()?)
    }

    /// The value of `-p`.
    pub fn package_name(&self) -> Option<&str> {
        self.package.as_deref()
    }

    /// The package that `-p` names.
    pub fn package<'w>(&self, workspace: &'w Workspace) -> Result<Option<&'w Package>> {
        let Some(name) = self.package_name() else {
            return Ok(None);
        };
        match workspace.layout().package(name) {
            Some(package) => Ok(Some(package)),
            None => Err(refuse(
                format!("`{name}` is no package of this workspace"),
                format!(
                    "its packages are {}",
                    text::listing(workspace.layout().package_names())
                ),
            )),
        }
    }
}
