//! Finds the repository, and refuses those that libgit2 would get wrong.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use git2::{AttrCheckFlags, AttrValue, ErrorCode, Repository, RepositoryState};

use super::Repo;
use crate::error::refuse;
use crate::process::Launcher;
use crate::{files, paths};

/// Set inside git hooks, these would point a child's git at some other checkout.
const LOCATION_VARIABLES: [&str; 5] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
];

impl Repo {
    /// Opens the repository that holds `folder`. `GIT_DIR` counts only where there is none.
    pub fn open(folder: &Path) -> Result<Repo> {
        let mut launcher = Launcher {
            env: LOCATION_VARIABLES.map(|name| (name.into(), None)).into(),
            ..Launcher::default()
        };
        let mut found = Repository::discover(folder);
        if let (Err(_), Some(git_dir)) = (&found, env::var_os("GIT_DIR")) {
            let work_tree =
                dunce::canonicalize(env::var_os("GIT_WORK_TREE").unwrap_or_else(|| ".".into()))?;
            found = Repository::open(git_dir)
                .and_then(|git| git.set_workdir(&work_tree, false).map(|()| git));
            launcher.env.extend(
                found
                    .iter()
                    .map(|git| ("GIT_DIR".into(), Some(git.path().into()))),
            );
            launcher
                .env
                .push(("GIT_WORK_TREE".into(), Some(work_tree.into())));
        }
        let git = found.map_err(|error| match error.code() {
            ErrorCode::NotFound => refuse(
                format!("{} is not in a git repository", folder.display()),
                "run `git init` there and make a first commit: every iteration is a commit",
            ),
            ErrorCode::Owner => refuse(error.message(), "add the folder to git's `safe.directory` setting"),
            _ => refuse(
                format!("libgit2 cannot open this repository: {}", error.message()),
                "reftable and SHA-256 repositories are not supported; work in a clone that uses neither",
            ),
        })?;
        let Some(root) = git.workdir() else {
            return Err(refuse(
                "this repository is bare",
                "clone it and work in the clone",
            ));
        };
        let mut repo = Repo {
            root: dunce::canonicalize(root)?,
            git,
            launcher,
        };
        repo.launcher.children_lock = Some(repo.children_lock());
        repo.accept_any_line_ends()?;
        repo.load_index();
        Ok(repo)
    }

    pub fn children_lock(&self) -> PathBuf {
        self.private().join("children.lock")
    }

    /// A snapshot must never fail because of the line ends that an agent wrote.
    fn accept_any_line_ends(&self) -> Result<()> {
        if self.flag("core.safecrlf") == Some(true) {
            let overrides = self.private().join("config");
            files::write(&overrides, "[core]\nsafecrlf = false\n")?;
            self.git
                .config()?
                .add_file(&overrides, git2::ConfigLevel::App, true)?;
        }
        Ok(())
    }

    pub fn verify_idle(&self) -> Result<()> {
        let (operation, undo) = match self.git.state() {
            RepositoryState::Clean
                if self.load_index().is_some_and(|index| index.has_conflicts()) =>
            {
                return Err(refuse(
                    "the index has unresolved conflicts",
                    "resolve them and `git add` the files",
                ));
            }
            RepositoryState::Clean => return Ok(()),
            RepositoryState::Merge => ("merge", "merge --abort"),
            RepositoryState::Revert | RepositoryState::RevertSequence => {
                ("revert", "revert --abort")
            }
            RepositoryState::CherryPick | RepositoryState::CherryPickSequence => {
                ("cherry-pick", "cherry-pick --abort")
            }
            RepositoryState::Bisect => ("bisect", "bisect reset"),
            _ => ("rebase", "rebase --abort"),
        };
        Err(refuse(
            format!("a git {operation} is in progress"),
            format!("finish it, or run `git {undo}`"),
        ))
    }

    pub(super) fn verify_supported<'a>(
        &self,
        tracked: impl Iterator<Item = &'a String> + Clone,
    ) -> Result<()> {
        let own_settings = git2::Config::open(&self.git.path().join("config.worktree"));
        let own_sparse = own_settings
            .and_then(|config| config.get_bool("core.sparseCheckout"))
            .ok();
        if own_sparse.or(self.flag("core.sparseCheckout")) == Some(true) {
            return Err(refuse(
                "this is a sparse checkout, where libgit2 would take absent files for deleted",
                "run `git sparse-checkout disable`, or work in a full clone",
            ));
        }
        // An attributes file counts whether or not git tracks it.
        let parents: BTreeSet<_> = tracked.clone().map(|path| paths::parent(path)).collect();
        let folders: BTreeSet<_> = parents
            .into_iter()
            .flat_map(paths::ancestors)
            .chain([""])
            .collect();
        let declared = folders
            .into_iter()
            .map(|folder| self.path(folder).join(".gitattributes"));
        let mut sources = declared
            .chain([self.git.commondir().join("info/attributes")])
            .chain(self.global_file("attributes"));
        let mentions =
            |text: String| text.contains("filter") || text.contains("working-tree-encoding");
        if sources.any(|file| {
            std::fs::read(file).is_ok_and(|bytes| mentions(crate::text::decode(&bytes)))
        }) {
            for path in tracked {
                if let Some(attribute) = self.unsupported_attribute(path) {
                    return Err(refuse(
                        format!(
                            "`{path}` has the git attribute `{attribute}`, which libgit2 skips, so a commit or rollback would corrupt it"
                        ),
                        "repositories with filters such as Git LFS are not supported; work in a copy without them",
                    ));
                }
            }
        }
        Ok(())
    }

    pub(super) fn unsupported_attribute(&self, path: &str) -> Option<String> {
        let value = |name| match AttrValue::from_string(
            self.git
                .get_attr(&paths::native(path), name, AttrCheckFlags::default())
                .ok()?,
        ) {
            AttrValue::String(value) => Some(value),
            _ => None,
        };
        let config = self.git.config().ok()?;
        let has_driver = |name: &&str| {
            ["clean", "smudge", "process"]
                .iter()
                .any(|step| config.get_string(&format!("filter.{name}.{step}")).is_ok())
        };
        let filter = value("filter")
            .filter(has_driver)
            .map(|name| format!("filter={name}"));
        filter.or_else(|| {
            value("working-tree-encoding").map(|name| format!("working-tree-encoding={name}"))
        })
    }

    /// The user's own `ignore` or `attributes` file.
    pub(super) fn global_file(&self, name: &str) -> Option<PathBuf> {
        let key = if name == "ignore" {
            "core.excludesFile"
        } else {
            "core.attributesFile"
        };
        self.git
            .config()
            .and_then(|config| config.get_path(key))
            .ok()
            .or_else(|| {
                let folder = env::var_os("XDG_CONFIG_HOME")
                    .map(PathBuf::from)
                    .or_else(|| Some(env::home_dir()?.join(".config")));
                Some(folder?.join("git").join(name))
            })
    }
}
