//! The user's configuration, as the git program reads it. libgit2 misses some of its places.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::path::RepoPath;
use crate::process::Short;
use crate::util::files;

/// Git sets these inside its hooks. A child that inherited them would use the user's checkout.
pub const LOCATION_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
];

/// The first or last parts of the keys whose value is a command, or a file with more of them.
const COMMAND_KEYS: [&str; 18] = [
    "alias",
    "askpass",
    "cmd",
    "command",
    "driver",
    "editor",
    "external",
    "filter",
    "fsmonitor",
    "helper",
    "hook",
    "hookspath",
    "include",
    "includeif",
    "pager",
    "program",
    "sshcommand",
    "textconv",
];

/// Each key with its value. Of two for one key, the later counts.
pub struct Settings(Vec<(String, String)>);

impl Settings {
    pub(super) fn read(git_folder: &Path, root: &Path) -> Result<Settings> {
        let list = Short::new("git", ["config", "--list", "-z"], root);
        let list = list.env("GIT_DIR", git_folder).line()?;
        let pairs = list.split_terminator('\0').map(|entry| {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            (key.to_owned(), value.to_owned())
        });
        Ok(Settings(pairs.collect()))
    }

    pub(super) fn all(&self) -> impl DoubleEndedIterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (&key[..], &value[..]))
    }

    /// Git spells the section and the name of a key in lower case.
    pub(super) fn get(&self, key: &str) -> Option<&str> {
        Some(self.all().rfind(|(other, _)| *other == key)?.1)
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.get(key)
            .is_some_and(|value| git2::Config::parse_bool(value).unwrap_or(false))
    }

    /// Settings that make each filter run in this folder, so that a script which it names is the one there.
    pub(super) fn filters_run_in(&self, root: &Path) -> Vec<String> {
        // Git would take `%f` in the path for its placeholder.
        let root = root
            .to_string_lossy()
            .replace('\'', r"'\''")
            .replace('%', "%''");
        let is_command = |key: &str| key.starts_with("filter.") && !key.ends_with(".required");
        let commands = self
            .all()
            .filter(|(key, command)| is_command(key) && !command.is_empty());
        commands
            .map(|(key, command)| {
                format!("{key}=cd '{root}' && export GIT_WORK_TREE=\"$PWD\" && {command}")
            })
            .collect()
    }

    /// Whether objects may be missing, for git to fetch when they are needed.
    pub(super) fn is_partial_clone(&self) -> bool {
        self.all()
            .any(|(key, _)| key.ends_with(".promisor") || key == "extensions.partialclone")
    }

    /// The user's own ignore file, which applies to all their repositories.
    pub fn global_ignore_file(&self) -> PathBuf {
        let home = env::home_dir().unwrap_or_default();
        match self.get("core.excludesfile") {
            Some(path) => path
                .strip_prefix("~/")
                .map_or(path.into(), |it| home.join(it)),
            None => env::var_os("XDG_CONFIG_HOME")
                .map_or(home.join(".config"), PathBuf::from)
                .join("git/ignore"),
        }
    }

    /// A hooks folder, a script that a hook links to, or one that a setting names.
    pub(super) fn places_of_commands(&self, root: &Path, git_folder: &Path) -> Vec<RepoPath> {
        let is_command = |key: &str| {
            let mut ends = key.split('.').take(1).chain(key.rsplit('.').take(1));
            ends.any(|part| COMMAND_KEYS.contains(&part))
        };
        let mut places = Vec::new();
        for (key, value) in self.all().filter(|(key, _)| is_command(key)) {
            if key == "core.hookspath" {
                // Husky's hooks, in `.husky/_`, run the scripts in the folder above.
                places.push(root.join(value.trim_end_matches("/_")));
                continue;
            }
            let from = if key.starts_with("include") {
                git_folder
            } else {
                root
            };
            let words = shlex::split(value.trim_start_matches('!')).unwrap_or_default();
            places.extend(
                words
                    .iter()
                    .map(|it| from.join(it))
                    .filter(|it| it.is_file()),
            );
        }
        let hooks = git_folder.join("hooks");
        let linked = files::children(&hooks).into_iter().chain([hooks]);
        places.extend(
            linked
                .filter(|it| it.is_symlink())
                .flat_map(dunce::canonicalize),
        );
        let places = places.iter().map(|it| RepoPath::relative(root, it));
        places.filter(|it| !it.is_root()).collect()
    }
}
