//! Remembers which tree was last built in a target folder.
//!
//! Cargo takes an artifact to be fresh if it is newer than its sources. That goes wrong when a
//! file keeps an old time, or when someone else builds other code into the same folder. The record
//! tells the caller which files to touch, so that cargo builds them again.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::messages::Artifacts;
use super::workspace::Workspace;
use crate::model::id::TreeId;
use crate::model::path::RepoPath;
use crate::util::files;
use crate::util::stamp::Stamp;

/// Files that a build produced, each with its stamp when that build ended.
type BuiltFiles = BTreeMap<PathBuf, Option<Stamp>>;

#[derive(Default, Serialize, Deserialize)]
pub struct BuildRecord {
    tree: TreeId,
    /// The files built from each crate, by the crate's root file.
    artifacts: BTreeMap<RepoPath, BuiltFiles>,
}

impl BuildRecord {
    pub fn load(workspace: &Workspace) -> BuildRecord {
        files::read_json(&record_file(workspace)).unwrap_or_default()
    }

    /// The tree that was last built. In an empty record, the id names no tree.
    pub fn tree(&self) -> &TreeId {
        &self.tree
    }

    /// Makes every crate stale, for when it is unknown what has changed since the last build.
    pub fn forget_artifacts(&mut self) {
        self.artifacts.clear();
    }

    /// The root file of each crate that we have not built, or that someone has built since.
    pub fn stale_crate_roots(&self, workspace: &Workspace) -> Vec<RepoPath> {
        let mut roots = Vec::new();
        for (_, target) in workspace.layout().targets() {
            if !self.artifacts.get(&target.root).is_some_and(are_untouched) {
                roots.push(target.root.clone());
            }
        }
        roots
    }

    /// Records that `tree` has just been built.
    pub fn save(mut self, workspace: &Workspace, tree: &TreeId, built: &Artifacts) -> Result<()> {
        // Cargo marks the target folder as a cache only if it creates the folder itself.
        if !workspace.target_folder().is_dir() {
            return Ok(());
        }

        self.tree = tree.clone();
        for (id, artifact) in built {
            let Some(target) = workspace.layout().target(id) else {
                continue;
            };
            let known = self.artifacts.entry(target.root.clone()).or_default();
            for file in &artifact.files {
                known.insert(file.clone(), None);
            }
        }
        for (file, stamp) in self.artifacts.values_mut().flatten() {
            *stamp = Stamp::read(file);
        }
        files::write_json(&record_file(workspace), &self)
    }
}

fn record_file(workspace: &Workspace) -> PathBuf {
    workspace.claim_own_folder().join("built.json")
}

/// Only the modification time counts, since a new hard link alters a file's change time.
fn are_untouched(built: &BuiltFiles) -> bool {
    built.iter().all(|(file, recorded)| {
        Stamp::read(file).map(|now| now.modified) == recorded.map(|then| then.modified)
    })
}
