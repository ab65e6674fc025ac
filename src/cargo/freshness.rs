//! Cargo trusts modification times. This makes sure that no artifact is fresh unless it was built from this tree.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::compile::Build;
use super::workspace::Workspace;
use crate::change::Id;
use crate::files::{self, Stamp};
use crate::git::Repo;
use crate::layout::TargetKind;

/// What we last built in a target folder.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    checkout: PathBuf,
    tree: Id,
    /// For each crate root, the files built from it.
    artifacts: BTreeMap<String, BTreeMap<PathBuf, Option<Stamp>>>,
}

impl Workspace {
    fn ledger(&self) -> PathBuf {
        self.target.join("ralph/built.json")
    }

    /// Touches each file that differs from the last tree built, and each crate that someone else has built since.
    pub(super) fn expire(&self, repo: &Repo, tree: &Id) -> Ledger {
        let mut ledger: Ledger = files::read_json(&self.ledger())
            .filter(|ledger: &Ledger| ledger.checkout == self.root)
            .unwrap_or_default();
        match repo.changes(&ledger.tree, tree) {
            Ok(changes) => changes
                .iter()
                .for_each(|change| files::touch(&self.path(&change.path))),
            Err(_) => ledger.artifacts.clear(),
        }
        let modified = |stamp: Option<Stamp>| stamp.map(|stamp| stamp.modified);
        let is_ours = |built: &BTreeMap<PathBuf, Option<Stamp>>| {
            built
                .iter()
                .all(|(file, stamp)| modified(Stamp::read(file)) == modified(*stamp))
        };
        for (_, target) in self
            .layout
            .targets()
            .filter(|(_, target)| !ledger.artifacts.get(&target.root).is_some_and(is_ours))
        {
            files::touch(&self.path(&target.root));
        }
        Ledger {
            checkout: self.root.clone(),
            tree: tree.clone(),
            ..ledger
        }
    }

    pub(super) fn record(&self, mut ledger: Ledger, build: &Build) -> Result<()> {
        for (id, artifact) in &build.artifacts {
            let Some(target) = self.layout.target(id) else {
                continue;
            };
            ledger
                .artifacts
                .entry(target.root.clone())
                .or_default()
                .extend(artifact.files.iter().map(|file| (file.clone(), None)));
        }
        ledger
            .artifacts
            .values_mut()
            .flatten()
            .for_each(|(file, stamp)| *stamp = Stamp::read(file));
        // Cargo tags only a target folder that it creates itself.
        if self.target.is_dir() {
            files::write_json(&self.ledger(), &ledger)
        } else {
            Ok(())
        }
    }

    /// Cargo does not notice when a file that a build script read or wrote comes or goes.
    pub fn expire_build_scripts(&self) {
        let scripts = self
            .layout
            .targets()
            .filter(|(_, target)| target.kind == TargetKind::BuildScript);
        scripts.for_each(|(_, script)| files::touch(&self.path(&script.root)));
    }
}
