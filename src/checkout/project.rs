//! What the user's checkout had when the command began: its tracked files as a tree, and the names of
//! the others. All of the command's checkouts are made from this.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::leaks::Leaks;
use super::outside::Outside;
use super::private_patches::PrivatePatches;
use super::slot::Cache;
use super::surroundings;
use super::walk::is_target_folder;
use crate::cargo::Workspace;
use crate::git::{Head, Repo, UsersCheckout, WorkTree};
use crate::model::globs::Globs;
use crate::model::id::TreeId;
use crate::model::layout::manifest_in;
use crate::model::path::RepoPath;
use crate::model::task::Task;
use crate::util::error::refuse;
use crate::util::files;

#[derive(Clone, Serialize, Deserialize)]
pub struct Project {
    pub root: PathBuf,
    /// The folder of the workspace's root manifest.
    pub workspace: RepoPath,
    pub head: Head,
    /// HEAD's files with the user's uncommitted changes, their untracked Rust sources, and the files
    /// that a task names. Other untracked files may be secrets.
    pub work: TreeId,
    /// Those others, as far as git does not ignore them.
    pub left_out: BTreeSet<RepoPath>,
    pub(super) outside: Outside,
    /// The checkout from which those are copied.
    pub(super) source: PathBuf,
    pub(super) cache: Cache,
    pub(super) target_folders: [RepoPath; 2],
    /// The target folders that may have dependencies built already.
    pub(super) built: Vec<PathBuf>,
    /// What rustup picks in the user's checkout, if it would not in another.
    pub(super) toolchain: Option<String>,
    pub(super) patches: PrivatePatches,
    /// Those of all the command's tasks, since no stage's agent may see another's.
    pub(super) holdouts: Vec<PathBuf>,
}

impl Project {
    pub fn read(repo: &Repo, workspace: &Workspace, tasks: &[&Task]) -> Result<Project> {
        let (root, head) = (repo.root(), repo.refs().head()?);
        let stages = || tasks.iter().flat_map(|task| task.stages());
        let holdouts =
            Vec::from_iter(stages().filter_map(|stage| stage.conditions.holdout.clone()));
        if let Some(folder) = holdouts.iter().find(|it| it.starts_with(root)) {
            return Err(refuse(
                format!(
                    "the `holdout` folder {} is inside the repository, where the agent reads",
                    folder.display()
                ),
                "move it outside",
            ));
        }
        let checkout = UsersCheckout::open(repo)?;
        let target_folders = [
            workspace.folder().join("target"),
            RepoPath::relative(root, workspace.target_folder()),
        ];
        let is_built = |path: &RepoPath| target_folders.iter().any(|it| path.is_within(it));

        let mut untracked = checkout.untracked()?;
        let mut folders =
            BTreeSet::from_iter(untracked.iter().flat_map(|it| it.parent().ancestors()));
        folders.retain(|folder| !is_built(folder) && is_target_folder(&repo.path(folder)));
        untracked.retain(|path| !is_built(path) && !folders.iter().any(|it| path.is_within(it)));
        let is_work = is_work_for(tasks);
        let (sources, left_out): (BTreeSet<_>, BTreeSet<_>) =
            untracked.into_iter().partition(is_work);

        let mut outside = Outside::default();
        let mut entries = checkout.outside_git()?;
        entries.retain(|entry| !is_built(entry));
        let mut wanted = Vec::from_iter(stages().flat_map(|stage| stage.copy.clone()));
        // An installer has to write there, and through a link it would empty the user's own.
        wanted.extend(
            tasks
                .iter()
                .filter_map(|it| it.services())
                .map(|_| "**/node_modules".into()),
        );
        let wanted = Globs::new(&wanted);
        outside.add(root, entries, &sources, &wanted);

        let work = checkout.snapshot(&Vec::from_iter(sources))?;
        let manifest = manifest_in(workspace.folder());
        if repo.files(&work)?.entry(&manifest).is_none() {
            return Err(refuse(
                format!("git ignores `{manifest}`, so no work on this project could be committed"),
                "run `git init` in the project, or stop ignoring it",
            ));
        }
        let (mut present, absent): (Vec<_>, Vec<_>) = checkout
            .hidden()?
            .into_iter()
            .partition(|it| files::exists(&repo.path(it)));
        present.retain(|path| !repo.path(path).is_dir());
        let edits = WorkTree::new(repo, root)?.compare(&work, &present)?;
        outside.edited = edits.into_iter().map(|edit| edit.path).collect();
        outside.absent.extend(absent);

        Ok(Project {
            patches: PrivatePatches::read(repo, workspace, &work)?,
            root: root.into(),
            workspace: workspace.folder().clone(),
            head,
            work,
            left_out,
            outside,
            source: root.into(),
            cache: Cache::of(repo),
            holdouts,
            target_folders,
            built: vec![workspace.build_folder().into()],
            toolchain: surroundings::toolchain_override(&workspace.directory()),
        })
    }

    pub fn leaks(&self) -> Leaks {
        let outside = [
            &self.outside.copied[..],
            &self.outside.linked,
            &self.outside.edited,
        ]
        .concat();
        Leaks::new(&self.root, &outside, &self.left_out)
    }
}

/// Picks the untracked files that belong in the start commit.
fn is_work_for(tasks: &[&Task]) -> impl Fn(&RepoPath) -> bool + use<> {
    let mut named = BTreeSet::new();
    for stage in tasks.iter().flat_map(|task| task.stages()) {
        named.extend(stage.goal_file.clone());
        named.extend(stage.conditions.checklist.clone());
        named.extend(
            stage
                .conditions
                .metric
                .iter()
                .flat_map(|it| it.named_scripts()),
        );
    }
    let references = Globs::new(tasks.iter().flat_map(|task| &task.rules.reference));
    move |path| path.is_rust_source() || named.contains(path) || references.matches(path)
}
