//! A run's checkout as a command sees it that was started there, by the agent or by a person.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::attempt::{self, Bounds, Taken};
use super::clone::{SIGNPOST, Saved};
use super::contents::Contents;
use super::project::Project;
use super::services;
use super::slot::CHECKS_FOLDER;
use crate::git::{Repo, private};
use crate::model::layout::manifest_in;
use crate::model::progress::Progress;
use crate::util::files;

pub struct Visit {
    saved: Saved,
    /// The only place beside the checkout where a confined agent may write.
    folder: PathBuf,
}

impl Visit {
    /// `None` unless the folder lies in a run's checkout.
    pub fn find(folder: &Path) -> Option<Visit> {
        let root = folder.ancestors().find(|it| it.join(".git").exists())?;
        let record: PathBuf = files::read_json(&root.join(SIGNPOST))?;
        Some(Visit {
            saved: files::read_json(&record)?,
            folder: record.with_file_name(CHECKS_FOLDER),
        })
    }

    pub fn branch(&self) -> &str {
        self.saved.head.branch.as_deref().unwrap_or_default()
    }

    /// The user's root manifest.
    pub fn manifest(&self) -> PathBuf {
        let project = &self.saved.project;
        manifest_in(&project.workspace).under(&project.root)
    }

    /// A handle that writes nothing to the user's git directory.
    pub fn repo(&self) -> Result<Repo> {
        Repo::open(&self.saved.project.root)?.with_own_objects(&self.folder.join("objects"))
    }

    /// What to make checkouts from, for judging these files while the agent may go on editing.
    pub fn project(&self) -> Project {
        let mut project = self.saved.project.clone();
        project.head.clone_from(&self.saved.head);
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
        let Saved {
            project,
            root,
            record,
            written_by_tests,
            ..
        } = self.saved;
        let staged = private::staged(repo, &root);
        let contents = Contents::new(repo, project, root, record)?;
        attempt::examine(
            &contents,
            &contents.touched()?,
            &staged,
            &written_by_tests,
            bounds,
        )
    }
}
