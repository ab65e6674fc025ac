//! A run's checkout as a command sees it that was started there, by the agent or by a person.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::attempt::{self, Bounds, Taken};
use super::clone::SIGNPOST;
use super::contents::{Contents, Record};
use super::project::Project;
use super::services;
use super::slot::CHECKS_FOLDER;
use crate::git::{Repo, private};
use crate::model::layout::manifest_in;
use crate::model::progress::Progress;
use crate::util::files;

pub struct Visit {
    project: Project,
    root: PathBuf,
    record: Record,
    /// The only place beside the checkout where a confined agent may write.
    folder: PathBuf,
}

impl Visit {
    /// `None` unless the folder lies in a run's checkout.
    pub fn find(folder: &Path) -> Option<Visit> {
        let root = folder.ancestors().find(|it| it.join(".git").exists())?;
        let saved: PathBuf = files::read_json(&root.join(SIGNPOST))?;
        let (project, root, record) = files::read_json(&saved)?;
        Some(Visit {
            project,
            root,
            record,
            folder: saved.with_file_name(CHECKS_FOLDER),
        })
    }

    pub fn branch(&self) -> &str {
        self.record.head.branch.as_deref().unwrap_or_default()
    }

    /// The user's root manifest.
    pub fn manifest(&self) -> PathBuf {
        let project = &self.project;
        manifest_in(&project.workspace).under(&project.root)
    }

    /// A handle that writes nothing to the user's git directory.
    pub fn repo(&self) -> Result<Repo> {
        Repo::open(&self.project.root)?.with_own_objects(&self.folder.join("objects"))
    }

    /// What to make checkouts from, for judging these files while the agent may go on editing.
    pub fn project(&self) -> Project {
        let mut project = self.project.clone();
        project.head.clone_from(&self.record.head);
        project.built.push(project.cache.dependencies());
        project.cache.folder.clone_from(&self.folder);
        project
    }

    /// For an agent's earlier `check` that was killed. The agent can write to those notes, so only a command
    /// with no more than its rights may act on them.
    pub fn tear_down_after_crashes(&self, progress: &dyn Progress) -> Result<()> {
        services::tear_down_after_crashes(&self.project().cache, progress)
    }

    /// The attempt that the run would take if the agent stopped now. No file changes.
    pub fn attempt(self, repo: &Repo, bounds: &Bounds) -> Result<Taken> {
        let staged = private::staged(repo, &self.root);
        let contents = Contents::new(repo, (self.project, self.root, self.record))?;
        attempt::examine(&contents, &contents.touched()?, &staged, bounds)
    }
}
