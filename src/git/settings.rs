//! Git's configuration, attributes and ignore files.

use std::env;
use std::path::{Path, PathBuf};

use git2::{AttrCheckFlags, AttrValue, Repository};

use super::commands::HOOKS;
use crate::model::path::RepoPath;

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

    pub fn is_sparse(&self) -> bool {
        const KEY: &str = "core.sparseCheckout";
        let of_worktree = git2::Config::open(&self.git.path().join("config.worktree"))
            .and_then(|config| config.get_bool(KEY));
        of_worktree.ok().or(self.flag(KEY)) == Some(true)
    }

    /// Whether git may convert the file in a way that libgit2 does not, as Git LFS does. Only the
    /// git program knows all the places where a filter can be set up.
    pub fn has_filter(&self, path: &RepoPath) -> bool {
        ["filter", "working-tree-encoding"].into_iter().any(|name| {
            let value = self
                .git
                .get_attr(&path.to_native(), name, AttrCheckFlags::default());
            matches!(value.map(AttrValue::from_string), Ok(AttrValue::String(_)))
        })
    }

    /// Whether objects may be missing, for git to fetch when they are needed.
    pub fn is_partial_clone(&self) -> bool {
        let promisors = self.git.config().and_then(|config| {
            let mut entries =
                config.entries(Some(r"^remote\..*\.promisor$|^extensions\.partialclone$"))?;
            Ok(entries.next().is_some())
        });
        promisors.unwrap_or(false)
    }
}
