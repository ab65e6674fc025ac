//! What every command starts from: the terminal, and the project that the common options point to.

use std::path::PathBuf;

use anyhow::Result;

use crate::cargo::{self, Isolation, Workspace};
use crate::git::Repo;
use crate::model::layout::Package;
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

    /// The manifest that cargo would use.
    pub fn manifest(&self) -> Result<PathBuf> {
        cargo::find_manifest(self.manifest_path.as_deref())
    }

    /// This works without a manifest, which a crashed run may have left broken or gone.
    pub fn repo(&self) -> Result<Repo> {
        let folder = match &self.manifest_path {
            Some(path) if path.exists() => self.manifest()?.with_file_name(""),
            Some(path) => std::path::absolute(path)?.with_file_name(""),
            None => std::env::current_dir()?,
        };
        let repo = Repo::open(&folder);
        if repo.is_err() {
            // Outside any Rust project, the missing manifest is the more helpful error.
            self.manifest()?;
        }
        repo
    }

    pub fn workspace(&self, repo: &Repo) -> Result<Workspace> {
        Workspace::load(
            repo.root(),
            repo.launcher(),
            &self.manifest()?,
            Isolation::Subfolder,
        )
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
