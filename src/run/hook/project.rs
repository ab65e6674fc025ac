//! Finds the hook's task among the manifests.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::cargo::Workspace;
use crate::config::Terms;
use crate::git::Repo;
use crate::model::change::Files;
use crate::model::id::TreeId;
use crate::model::layout::manifest_in;
use crate::model::path::RepoPath;
use crate::util::files;

/// The manifest in or above `folder` that declares the task, or any task if none is named. The agent
/// may be in a crate of its own, such as `fuzz/`. A named task is then looked for in all of `tree`.
pub fn manifest_with_task(
    repo: &Repo,
    tree: &TreeId,
    folder: &Path,
    name: Option<&str>,
) -> Result<Option<PathBuf>> {
    let committed = repo.files(tree)?;
    let above = RepoPath::relative(repo.root(), folder)
        .ancestors()
        .chain([RepoPath::root()]);
    let mut manifests = Vec::from_iter(above.map(|folder| manifest_in(&folder)));
    if name.is_some() {
        let tracked = repo.entries(tree)?.into_iter().map(|(path, _)| path);
        manifests.extend(tracked.filter(|path| path.file_name() == "Cargo.toml"));
    }
    let has_task = |text: Option<String>| Terms::of(&text.unwrap_or_default()).has_task(name);
    let found = manifests.iter().find(|path| {
        has_task(committed.text(path)) || has_task(files::read_text(&repo.path(path)).ok())
    });
    Ok(found.map(|path| repo.path(path)))
}

/// Whether a manifest that declares the task in `since` has other terms on disk.
pub fn has_edited_terms(
    repo: &Repo,
    workspace: &Workspace,
    since: &TreeId,
    name: Option<&str>,
) -> Result<bool> {
    let committed = repo.files(since)?;
    let members = workspace
        .layout()
        .packages
        .iter()
        .map(|package| package.manifest());
    for manifest in members.chain([manifest_in(workspace.folder())]) {
        let before = Terms::of(&committed.text(&manifest).unwrap_or_default());
        let now = Terms::of(&files::read_text(&repo.path(&manifest)).unwrap_or_default());
        if before.are_edited_in(&now, name) {
            return Ok(true);
        }
    }
    Ok(false)
}
