//! Finds the user's secrets in what an agent has written, before that is committed.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::untracked::ledger::Ledger;
use crate::git::Repo;
use crate::model::byproducts;
use crate::model::change::Files;
use crate::model::id::TreeId;
use crate::model::path::RepoPath;
use crate::model::secrets::{Secrets, is_env_file};
use crate::util::stamp::Stamp;
use crate::util::{files, text};

/// A larger file is searched only this far from its end.
const LONGEST_SEARCH: u64 = 8 << 20;

#[derive(Default)]
pub struct Leaks {
    secrets: Secrets,
    /// Every version of an env file that we have seen.
    env_files: BTreeSet<String>,
    /// The files of the user's that must not be copied into a commit, by their size.
    private: BTreeMap<u64, Vec<RepoPath>>,
}

impl Leaks {
    pub fn new(repo: &Repo, ledger: &Ledger) -> Leaks {
        let mut env_files = BTreeSet::new();
        let mut private: BTreeMap<u64, Vec<_>> = BTreeMap::new();
        for (path, file) in ledger.users_files() {
            let is_env_file = is_env_file(path.file_name());
            if is_env_file && file.size() <= LONGEST_SEARCH {
                env_files.extend(
                    file.original_content(repo, path)
                        .map(|it| text::decode(&it)),
                );
            }
            // Accepting a snapshot copies it, and that is honest work.
            if (is_env_file || file.is_private()) && !byproducts::is_pending_result(path) {
                let of_size = private.entry(file.size()).or_default();
                of_size.push(path.clone());
            }
        }
        private.remove(&0);
        Leaks {
            secrets: Secrets::new(&variables(), &env_files),
            env_files,
            private,
        }
    }

    /// A person may add a key during a run. An agent in a worktree can read the main checkout too.
    pub fn read_env_files_again(
        &mut self,
        repo: &Repo,
        ledger: &Ledger,
        tree: &TreeId,
    ) -> Result<()> {
        let committed = repo.files(tree)?;
        let is_private =
            |path: &RepoPath| is_env_file(path.file_name()) && committed.entry(path).is_none();
        let known = ledger.users_files().keys().filter(|path| is_private(path));
        let mut found = Vec::from_iter(known.map(|path| repo.path(path)));
        for root in [repo.root(), &repo.main_checkout()] {
            let in_root = files::children(root).into_iter();
            found.extend(in_root.filter(|file| is_private(&RepoPath::relative(root, file))));
        }
        let count = self.env_files.len();
        self.env_files.extend(
            found
                .iter()
                .filter_map(|it| files::read_end(it, LONGEST_SEARCH)),
        );
        if self.env_files.len() > count {
            self.secrets = Secrets::new(&variables(), &self.env_files);
        }
        Ok(())
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// Completes a sentence about a new file that must not be committed on top of `tree`.
    pub fn in_new_file(
        &self,
        repo: &Repo,
        ledger: &Ledger,
        tree: &TreeId,
        path: &RepoPath,
    ) -> Option<String> {
        let file = repo.path(path);
        let content = LazyCell::new(|| std::fs::read(&file).unwrap_or_default());
        let is_original = |other: &&RepoPath| {
            let original = ledger.users_files()[*other].original_content(repo, other);
            original.is_some_and(|original| original == *content)
        };
        let same_size = self.private.get(&Stamp::read(&file)?.size);
        match same_size.into_iter().flatten().find(is_original) {
            Some(original) => Some(format!("is a copy of your `{original}`")),
            None => self.in_file(repo, tree, path),
        }
    }

    /// The same for any file that holds a key. One that `tree` has already is no secret.
    pub fn in_file(&self, repo: &Repo, tree: &TreeId, path: &RepoPath) -> Option<String> {
        if !self.secrets.has_keys() || repo.path(path).is_symlink() {
            return None;
        }
        let text = files::read_end(&repo.path(path), LONGEST_SEARCH)? + path.as_str();
        let mut keys = self.secrets.keys_in(&text);
        let (_, name) = keys.find(|(value, _)| !is_committed(repo, tree, value))?;
        Some(format!("holds the value of `{name}`"))
    }
}

fn is_committed(repo: &Repo, tree: &TreeId, value: &str) -> bool {
    let (Ok(entries), Ok(files)) = (repo.entries(tree), repo.files(tree)) else {
        return false;
    };
    let mut texts = entries.iter().filter_map(|(path, _)| files.text(path));
    texts.any(|text| text.contains(value))
}

/// Our environment, less the variables that only say where something is, such as `SSH_AUTH_SOCK`.
fn variables() -> Vec<(String, String)> {
    std::env::vars_os()
        .filter(|(_, value)| !(Path::new(value).is_absolute() && Path::new(value).exists()))
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}
