//! Where worktrees and scratch checkouts go.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;
use serde_json::Value;

use crate::git::Repo;
use crate::model::change::Files;
use crate::model::id::TreeId;
use crate::util::stamp::{FileTime, file_time};
use crate::util::{files, toml};

const OUTER_SETTINGS: [&str; 7] = [
    ".cargo",
    "rust-toolchain",
    "rust-toolchain.toml",
    "rustfmt.toml",
    ".rustfmt.toml",
    "clippy.toml",
    ".clippy.toml",
];

/// Our folder for the checkouts that serve this repository. It lies outside the repository, so
/// that they do not inherit its cargo configuration a second time.
pub fn cache_folder(repo: &Repo) -> PathBuf {
    cache_folder_named(repo, repo.root())
}

/// All worktrees of a repository share it, and with it the dependencies that were built there.
pub fn scratch_folder(repo: &Repo) -> PathBuf {
    let cache = cache_folder_named(repo, &repo.main_checkout());
    // In a sandbox, the cache folder is there but cannot be written.
    if repo.is_guest()
        && cache
            .parent()
            .is_some_and(|it| tempfile::tempfile_in(it).is_err())
    {
        let name = files::short_name(&repo.main_checkout());
        return std::env::temp_dir().join(format!("ralph-check-{name}"));
    }
    cache.join("scratch")
}

/// How many folders above the repository hold settings that cargo or its tools find from there,
/// and would not find from a scratch checkout.
pub fn reach_of_outer_settings(repo: &Repo) -> usize {
    let (scratch, home) = (scratch_folder(repo), dirs::home_dir().unwrap_or_default());
    let mut reach = 0;
    for (levels, folder) in repo.root().ancestors().enumerate().skip(1) {
        let settings = OUTER_SETTINGS.map(|name| folder.join(name));
        // Cargo reads the configuration in the home folder from anywhere.
        let counts = |path: &PathBuf| path.exists() && *path != home.join(".cargo");
        if !scratch.starts_with(folder) && settings.iter().any(counts) {
            reach = levels;
        }
    }
    reach
}

/// How many folders above the repository the path dependencies and patches of a tree reach. We read
/// the manifests ourselves, since cargo can do that only where it finds those folders.
pub fn reach_of_manifests(repo: &Repo, tree: &TreeId) -> Result<usize> {
    let files = repo.files(tree)?;
    let mut reach = 0;
    for (manifest, _) in repo.entries(tree)? {
        if manifest.file_name() != "Cargo.toml" {
            continue;
        }
        let tables = toml::to_json(&files.text(&manifest).unwrap_or_default());
        for path in values_of_path(&tables) {
            let folder = manifest.parent().join(path);
            if Path::new(path).is_relative() && repo.path(&folder).exists() {
                reach = reach.max(folder.levels_above_root());
            }
        }
    }
    Ok(reach)
}

/// The value of each key `path`, at any depth.
fn values_of_path(table: &Value) -> Vec<&str> {
    let mut paths = Vec::from_iter(table["path"].as_str());
    paths.extend(toml::entries(table).flat_map(|(_, inner)| values_of_path(inner)));
    paths
}

fn cache_folder_named(repo: &Repo, checkout: &Path) -> PathBuf {
    let name = files::short_name(checkout);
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
/// folders above `root` are rebuilt, with a link to each thing that they hold. A manifest is
/// left out, since cargo would take the copy for a stray member of its workspace.
/// So is whatever was created after `newest`, since an agent may have put it there.
pub fn prepare_checkout_path(
    folder: &Path,
    root: &Path,
    outward_reach: usize,
    newest: Option<FileTime>,
) -> Result<PathBuf> {
    if outward_reach == 0 {
        return Ok(folder.join("checkout"));
    }
    let levels: Vec<&Path> = root.ancestors().take(outward_reach).collect();
    let mut path = folder.to_owned();
    for level in levels.into_iter().rev() {
        fs::create_dir_all(&path)?;
        for sibling in fs::read_dir(level.parent().unwrap_or(level))?.flatten() {
            let created = sibling.metadata().and_then(|metadata| metadata.created());
            let is_new =
                newest.is_some_and(|newest| created.is_ok_and(|time| file_time(time) > newest));
            if sibling.path() != level && !is_new && sibling.file_name() != "Cargo.toml" {
                // The link is there already if the run is being resumed.
                files::link(&sibling.path(), &path.join(sibling.file_name())).ok();
            }
        }
        path.push(level.file_name().unwrap_or_default());
    }
    Ok(path)
}
