//! Where worktrees and scratch checkouts go.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use crate::git::Repo;
use crate::util::files;

/// Our folder for the checkouts that serve this repository. It lies outside the repository, so
/// that they do not inherit its cargo configuration a second time.
pub fn cache_folder(repo: &Repo) -> PathBuf {
    let name = files::short_name(repo.root());
    if let Some(cache) = dirs::cache_dir().map(|cache| cache.join("cargo-ralph"))
        && !cache.starts_with(repo.root())
        && fs::create_dir_all(&cache).is_ok()
    {
        return cache.join(name);
    }
    std::env::temp_dir().join("cargo-ralph").join(name)
}

/// Chooses a path below `folder` for a copy of the checkout at `root`.
///
/// Path dependencies such as `../sibling` have to resolve from there too. So the `outward_reach`
/// folders above `root` are rebuilt, with a link to each folder that they hold.
pub fn prepare_checkout_path(folder: &Path, root: &Path, outward_reach: usize) -> Result<PathBuf> {
    if outward_reach == 0 {
        return Ok(folder.join("checkout"));
    }
    let levels: Vec<&Path> = root.ancestors().take(outward_reach).collect();
    let mut path = folder.to_owned();
    for level in levels.into_iter().rev() {
        fs::create_dir_all(&path)?;
        for sibling in fs::read_dir(level.parent().unwrap_or(level))?.flatten() {
            if sibling.path() != level && sibling.path().is_dir() {
                // The link is there already if the run is being resumed.
                files::link(&sibling.path(), &path.join(sibling.file_name())).ok();
            }
        }
        path.push(level.file_name().unwrap_or_default());
    }
    Ok(path)
}
