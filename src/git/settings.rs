//! Git's configuration, attributes and ignore files, and the settings that libgit2 gets wrong.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use git2::{AttrCheckFlags, AttrValue, Repository};

use super::commands::HOOKS;
use crate::model::path::RepoPath;
use crate::util::error::refuse;
use crate::util::files;

pub struct Settings<'a> {
    pub(super) git: &'a Repository,
    pub(super) root: &'a Path,
}

impl Settings<'_> {
    /// `None` if the key is not set.
    pub fn flag(&self, key: &str) -> Option<bool> {
        self.git.config().ok()?.get_bool(key).ok()
    }

    /// The ignore files that apply besides each folder's .gitignore, the weakest first.
    pub fn exclude_files(&self) -> Vec<PathBuf> {
        let mut found = Vec::from_iter(self.users_file("core.excludesFile", "ignore"));
        found.push(self.git.commondir().join("info/exclude"));
        found
    }

    /// Each place for a hook, in the usual folder and in the one that `core.hooksPath` names.
    pub fn hooks(&self) -> Vec<PathBuf> {
        let configured = self
            .git
            .config()
            .and_then(|it| it.get_path("core.hooksPath"));
        let mut folders = vec![self.git.commondir().join("hooks")];
        folders.extend(configured.map(|folder| self.root.join(folder)));
        let in_folder = |folder: PathBuf| HOOKS.map(|name| folder.join(name));
        folders.into_iter().flat_map(in_folder).collect()
    }

    /// The configuration files of this checkout, of its repository and of the user.
    pub fn config_files(&self) -> Vec<PathBuf> {
        let mut found = vec![
            self.git.path().join("config.worktree"),
            self.git.commondir().join("config"),
        ];
        found.extend(env::home_dir().map(|home| home.join(".gitconfig")));
        found.extend(git2::Config::find_xdg());
        found
    }

    /// The file that `key` names, or else the one with this name in the user's git folder.
    fn users_file(&self, key: &str, name: &str) -> Option<PathBuf> {
        if let Ok(path) = self.git.config().and_then(|config| config.get_path(key)) {
            return Some(path);
        }
        let folder = match env::var_os("XDG_CONFIG_HOME") {
            Some(folder) => PathBuf::from(folder),
            None => env::home_dir()?.join(".config"),
        };
        Some(folder.join("git").join(name))
    }

    /// Refuses a checkout in which a snapshot or a rollback would lose content.
    pub fn verify_supported(&self, tracked: &[&RepoPath]) -> Result<()> {
        if self.is_sparse() {
            return Err(refuse(
                "this is a sparse checkout, where libgit2 would take absent files for deleted",
                "run `git sparse-checkout disable`, or work in a full clone",
            ));
        }
        // Asking for each file's attributes is slow, and most repositories have no filter at all.
        if !self.may_have_filters(tracked) {
            return Ok(());
        }
        for path in tracked {
            if let Some(attribute) = self.unsupported_attribute(path) {
                return Err(refuse(
                    format!(
                        "`{path}` has the git attribute `{attribute}`, which libgit2 skips, so a \
                         commit or rollback would corrupt it"
                    ),
                    "repositories with filters such as Git LFS are not supported; work in a copy \
                     without them",
                ));
            }
        }
        Ok(())
    }

    fn is_sparse(&self) -> bool {
        const KEY: &str = "core.sparseCheckout";
        let of_worktree = git2::Config::open(&self.git.path().join("config.worktree"))
            .and_then(|config| config.get_bool(KEY));
        of_worktree.ok().or(self.flag(KEY)) == Some(true)
    }

    fn may_have_filters(&self, tracked: &[&RepoPath]) -> bool {
        let parents: BTreeSet<RepoPath> = tracked.iter().map(|path| path.parent()).collect();
        let mut folders: BTreeSet<RepoPath> =
            parents.iter().flat_map(RepoPath::ancestors).collect();
        folders.insert(RepoPath::root());

        // An attributes file counts whether or not git tracks it.
        let mut sources: Vec<PathBuf> = folders
            .iter()
            .map(|folder| folder.under(self.root).join(".gitattributes"))
            .collect();
        sources.push(self.git.commondir().join("info/attributes"));
        sources.extend(self.users_file("core.attributesFile", "attributes"));
        sources
            .iter()
            .filter_map(|source| files::read_text(source).ok())
            .any(|text| text.contains("filter") || text.contains("working-tree-encoding"))
    }

    /// An attribute of the file that makes git convert its content in a way that libgit2 does not.
    pub fn unsupported_attribute(&self, path: &RepoPath) -> Option<String> {
        if let Some(filter) = self.attribute(path, "filter")
            && self.has_driver(filter)
        {
            return Some(format!("filter={filter}"));
        }
        let encoding = self.attribute(path, "working-tree-encoding")?;
        Some(format!("working-tree-encoding={encoding}"))
    }

    fn attribute(&self, path: &RepoPath, name: &str) -> Option<&str> {
        let value = self
            .git
            .get_attr(&path.to_native(), name, AttrCheckFlags::default())
            .ok()?;
        match AttrValue::from_string(value) {
            AttrValue::String(value) => Some(value),
            _ => None,
        }
    }

    fn has_driver(&self, filter: &str) -> bool {
        let Ok(config) = self.git.config() else {
            return false;
        };
        ["clean", "smudge", "process"].iter().any(|step| {
            config
                .get_string(&format!("filter.{filter}.{step}"))
                .is_ok()
        })
    }
}
