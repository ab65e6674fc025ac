//! What a project finds outside its repository: path dependencies, settings in the folders above,
//! and its toolchain.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::git::Repo;
use crate::model::change::{Entry, Files};
use crate::model::id::TreeId;
use crate::model::path::RepoPath;
use crate::model::task::Task;
use crate::process::Short;
use crate::util::{files, toml};

const SETTINGS: [&str; 7] = [
    ".cargo",
    "rust-toolchain",
    "rust-toolchain.toml",
    "rustfmt.toml",
    ".rustfmt.toml",
    "clippy.toml",
    ".clippy.toml",
];

/// Chooses the place below `folder` for a checkout of these trees. At least `least_levels` of the folders
/// above the repository are rebuilt around it, with a link to each thing that they hold.
pub fn lay_out(
    repo: &Repo,
    trees: &[&TreeId],
    task: &Task,
    folder: &Path,
    least_levels: usize,
) -> Result<PathBuf> {
    let (levels, names) = ways_out(repo, trees, task)?;
    let mut levels = levels.max(least_levels);
    let is_seen_anyway = |setting: &Path| {
        // Cargo reads the configuration in the home folder from anywhere.
        setting.parent().is_some_and(|it| folder.starts_with(it))
            || std::env::home_dir().is_some_and(|home| setting == home.join(".cargo"))
    };
    for (level, above) in repo.root().ancestors().enumerate() {
        let settings = SETTINGS.map(|name| above.join(name));
        if settings.iter().any(|it| it.exists() && !is_seen_anyway(it)) {
            levels = levels.max(level);
        }
    }

    let mut path = folder.to_owned();
    for original in Vec::from_iter(repo.root().ancestors().take(levels))
        .into_iter()
        .rev()
    {
        let (Some(above), Some(name)) = (original.parent(), original.file_name()) else {
            continue;
        };
        fs_err::create_dir_all(&path)?;
        for sibling in files::children(above) {
            // Cargo would take the checkout for a stray member of that manifest's workspace.
            let is_unwanted = sibling == original
                || sibling.ends_with("Cargo.toml")
                || sibling.ends_with(".git")
                || (sibling.ends_with(".cargo") && is_seen_anyway(&sibling));
            if !is_unwanted {
                // The link is there already if the checkout is being used again.
                files::link(
                    &sibling,
                    &path.join(sibling.file_name().unwrap_or_default()),
                )
                .ok();
            }
        }
        // Tests bind sockets under a checkout, so its path is short unless something spells it out.
        let is_spelled_out = name.to_str().is_some_and(|it| names.contains(it));
        path.push(if is_spelled_out || files::exists(&above.join("w")) {
            name
        } else {
            "w".as_ref()
        });
    }
    Ok(path)
}

/// How many folders above the repository its manifests, links and the task's commands reach, and the
/// names along those ways. We read the manifests ourselves, since cargo can do that only where it
/// finds those folders.
fn ways_out(repo: &Repo, trees: &[&TreeId], task: &Task) -> Result<(usize, BTreeSet<String>)> {
    let mut ways = Vec::new();
    for check in task.all_commands() {
        let command = check.command.to_string();
        let words = command.split([' ', '=', '"', '\'', ';']);
        ways.extend(words.map(|word| check.folder.join(word)));
    }
    for &tree in trees {
        let in_tree = repo.files(tree)?;
        for (path, entry) in repo.entries(tree)? {
            if path.file_name() == "Cargo.toml" {
                ways.extend(paths_in(&path, &in_tree.text(&path).unwrap_or_default()));
            } else if let Entry::Link(blob) = entry {
                let target = repo.objects().read_blob(&blob).unwrap_or_default();
                ways.push(path.parent().join(RepoPath::from_bytes(&target)));
            }
        }
    }

    let mut outside = BTreeSet::new();
    while let Some(way) = ways.pop() {
        if way.is_outside_repository() && outside.insert(way.clone()) {
            let manifest = way.join("Cargo.toml");
            let text = files::read_text(&repo.path(&manifest)).unwrap_or_default();
            ways.extend(paths_in(&manifest, &text));
        }
    }
    let levels = outside.iter().map(RepoPath::levels_above_root).max();
    let names = outside.iter().flat_map(|way| way.as_str().split('/'));
    Ok((levels.unwrap_or(0), names.map(String::from).collect()))
}

/// Where each relative `path` of the manifest leads.
fn paths_in(manifest: &RepoPath, text: &str) -> Vec<RepoPath> {
    fn values(table: &Value) -> Vec<&str> {
        let mut paths = Vec::from_iter(table["path"].as_str());
        paths.extend(toml::entries(table).flat_map(|(_, inner)| values(inner)));
        paths
    }
    let tables = toml::to_json(text);
    let relative = values(&tables)
        .into_iter()
        .filter(|it| Path::new(it).is_relative());
    relative.map(|path| manifest.parent().join(path)).collect()
}

/// Rustup keeps overrides by path. Where it has started us, it has said already what it picked.
pub fn toolchain_override(folder: &Path) -> Option<String> {
    if std::env::var_os("RUSTUP_TOOLCHAIN").is_some() {
        return None;
    }
    let active = Short::new("rustup", ["show", "active-toolchain"], folder);
    let active = active.line().ok()?;
    let name = active.split_whitespace().next()?;
    active.contains("directory override").then(|| name.into())
}
