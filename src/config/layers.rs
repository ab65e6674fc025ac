//! The tables that a task's keys can come from. From the weakest to the strongest, they are the
//! workspace's defaults, the package's defaults, the task's own table, and the overrides.

use std::path::Path;

use super::table::Table;
use super::values::{GlobList, List};
use crate::model::globs;
use crate::model::path::RepoPath;

#[derive(Clone)]
pub struct Layer {
    /// The folder of the manifest that holds the table. Its paths are relative to that.
    pub folder: RepoPath,
    pub table: Table,
}

impl Layer {
    /// Converts a path from this layer. `root` is the repository's root.
    pub fn locate(&self, root: &Path, path: &str) -> RepoPath {
        let expanded = match (path.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => path.into(),
        };
        if expanded.is_absolute() {
            RepoPath::relative(root, &expanded)
        } else {
            self.folder.join(path.replace('\\', "/"))
        }
    }

    /// Converts patterns from this layer, so that they mean the same at the repository's root.
    pub fn rebase(&self, patterns: &GlobList) -> Vec<String> {
        patterns
            .0
            .iter()
            .map(|pattern| globs::rebase(&self.folder, pattern))
            .collect()
    }
}

/// Picks one key out of a table, as in `|table| &table.clippy`.
type Key<T> = fn(&Table) -> &Option<T>;

/// A stack of layers, with the weakest first. Each getter gives the strongest layer's value.
#[derive(Clone, Default)]
pub struct Layers(Vec<Layer>);

impl Layers {
    /// These layers with a stronger one on top.
    pub fn with(&self, folder: &RepoPath, table: Table) -> Layers {
        let mut layers = self.clone();
        layers.0.push(Layer {
            folder: folder.clone(),
            table,
        });
        layers
    }

    pub fn weakest_first(&self) -> impl DoubleEndedIterator<Item = &Layer> {
        self.0.iter()
    }

    /// The value, and the layer that it comes from.
    pub fn find<T>(&self, key: Key<T>) -> Option<(&T, &Layer)> {
        for layer in self.0.iter().rev() {
            if let Some(value) = key(&layer.table) {
                return Some((value, layer));
            }
        }
        None
    }

    pub fn get<T: Clone>(&self, key: Key<T>) -> Option<T> {
        let (value, _) = self.find(key)?;
        Some(value.clone())
    }

    pub fn flag(&self, key: Key<bool>) -> bool {
        self.get(key).unwrap_or(false)
    }

    pub fn list(&self, key: Key<List>) -> Vec<String> {
        self.get(key).map(|list| list.0).unwrap_or_default()
    }

    pub fn globs(&self, key: Key<GlobList>) -> Option<Vec<String>> {
        let (patterns, layer) = self.find(key)?;
        Some(layer.rebase(patterns))
    }

    pub fn path(&self, root: &Path, key: Key<String>) -> Option<RepoPath> {
        let (path, layer) = self.find(key)?;
        Some(layer.locate(root, path))
    }
}
