//! Keeps a `[patch]` from the user's own cargo settings out of the Cargo.lock that is committed. It
//! names a folder or a fork that nobody else has.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use cargo_lock::{Dependency, Lockfile, Package};
use serde::{Deserialize, Serialize};

use crate::cargo::{self, Workspace};
use crate::git::Repo;
use crate::model::change::Files;
use crate::model::id::TreeId;
use crate::model::path::RepoPath;
use crate::util::toml;

/// The names of the packages that those settings patch.
#[derive(Clone, Serialize, Deserialize)]
pub struct PrivatePatches(BTreeSet<String>);

impl PrivatePatches {
    /// Settings that `work` has are no private ones.
    pub fn read(repo: &Repo, workspace: &Workspace, work: &TreeId) -> Result<PrivatePatches> {
        let tracked = repo.files(work)?;
        let is_private = |file: &Path| {
            tracked
                .entry(&RepoPath::relative(repo.root(), file))
                .is_none()
        };
        let mut names = BTreeSet::new();
        for file in workspace
            .settings_files()
            .into_iter()
            .filter(|it| is_private(it))
        {
            let settings = cargo::read_manifest(&file);
            for (key, patch) in
                toml::entries(&settings["patch"]).flat_map(|(_, it)| toml::entries(it))
            {
                names.insert(patch["package"].as_str().unwrap_or(key).to_owned());
            }
        }
        Ok(PrivatePatches(names))
    }

    /// The tree `now`, with each patched package in its lock file as `before` has it.
    pub fn undo(
        &self,
        repo: &Repo,
        lock_file: &RepoPath,
        before: &TreeId,
        now: TreeId,
    ) -> Result<TreeId> {
        if self.0.is_empty() {
            return Ok(now);
        }
        let read = |tree| {
            repo.files(tree)
                .ok()?
                .text(lock_file)?
                .parse::<Lockfile>()
                .ok()
        };
        let (Some(old), Some(new)) = (read(before), read(&now)) else {
            return Ok(now);
        };
        let unpatched = self.unpatched(&old, new.clone());
        let entry = match unpatched {
            _ if unpatched == old => repo.files(before)?.entry(lock_file),
            _ if unpatched == new => return Ok(now),
            _ => Some(repo.objects().write_file(unpatched.to_string())?),
        };
        repo.objects().edit_tree(&now, [(lock_file.clone(), entry)])
    }

    fn unpatched(&self, old: &Lockfile, mut new: Lockfile) -> Lockfile {
        let is_patched = |it: &Dependency| self.0.contains(it.name.as_str());
        new.patch
            .unused
            .retain(|it| !is_patched(it) || old.patch.unused.contains(it));
        let find = |lock: &Lockfile, wanted: &Dependency| {
            lock.packages
                .iter()
                .find(|it| wanted.matches(it) && it.source.is_some() == wanted.source.is_some())
                .cloned()
        };
        // The packages are gathered anew, from those that nothing depends on.
        let all_dependencies = Vec::from_iter(new.packages.iter().flat_map(|it| &it.dependencies));
        let mut open = new.packages.clone();
        open.retain(|it| {
            it.source.is_none()
                && (find(old, &it.into()).is_some()
                    || !all_dependencies.iter().any(|other| other.matches(it)))
        });
        let mut packages = Vec::<Package>::new();
        while let Some(mut package) = open.pop() {
            if packages
                .iter()
                .any(|it| Dependency::from(it) == Dependency::from(&package))
            {
                continue;
            }
            for dependency in &mut package.dependencies {
                let original = old.packages.iter().rfind(|it| {
                    it.name == dependency.name && it.version.major == dependency.version.major
                });
                if let Some(original) = original.filter(|_| {
                    is_patched(dependency)
                        && !old
                            .packages
                            .iter()
                            .any(|it| Dependency::from(it) == *dependency)
                }) {
                    *dependency = original.into();
                }
                let (first, second) = if is_patched(dependency) {
                    (old, &new)
                } else {
                    (&new, old)
                };
                open.extend(find(first, dependency).or_else(|| find(second, dependency)));
            }
            packages.push(package);
        }
        packages.sort();
        Lockfile { packages, ..new }
    }
}
