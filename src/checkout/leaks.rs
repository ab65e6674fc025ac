//! Finds the user's secrets in what an agent has written, before that is committed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::git::Repo;
use crate::model::byproducts;
use crate::model::change::Files;
use crate::model::id::TreeId;
use crate::model::masking;
use crate::model::path::RepoPath;
use crate::model::secrets::{Secrets, Variable, is_env_file};
use crate::model::task::Task;
use crate::util::stamp::Stamp;
use crate::util::{files, permissions};

const LARGEST_ENV_FILE: u64 = 8 << 20;
/// Honest work may match a smaller file by chance, such as one that is just `{}`.
const SMALLEST_PRIVATE_FILE: u64 = 16;

pub struct Leaks {
    /// The user's checkout.
    root: PathBuf,
    secrets: Secrets,
    variables: Vec<Variable>,
    env_files: Vec<PathBuf>,
    /// Every version of those that we have seen.
    versions: BTreeSet<String>,
    /// The user's files that must not be copied into a commit, by their size.
    private: BTreeMap<u64, Vec<RepoPath>>,
}

impl Leaks {
    /// `outside` has the user's files outside git, and `untracked` those of them that are not ignored.
    pub fn new(root: &Path, outside: &[RepoPath], untracked: &BTreeSet<RepoPath>) -> Leaks {
        let mut leaks = Leaks {
            root: root.into(),
            secrets: Secrets::new(&variables(), &BTreeSet::new()),
            variables: variables(),
            // A program looks for these in the folders above it too.
            env_files: root
                .ancestors()
                .flat_map(|it| [it.join(".env"), it.join(".env.local")])
                .collect(),
            versions: BTreeSet::new(),
            private: BTreeMap::new(),
        };
        // Accepting what a test wrote copies it, and that is honest work.
        for path in outside
            .iter()
            .filter(|it| !byproducts::is_to_be_accepted(it))
        {
            let Ok(metadata) = path.under(root).metadata() else {
                continue;
            };
            let is_private = if is_env_file(path.file_name()) {
                leaks.env_files.push(path.under(root));
                metadata.len() > 0
            } else {
                metadata.len() >= SMALLEST_PRIVATE_FILE
                    && (!untracked.contains(path) || permissions::is_for_owner_only(&metadata))
            };
            if is_private && metadata.is_file() {
                let of_size = leaks.private.entry(metadata.len()).or_default();
                of_size.push(path.clone());
            }
        }
        leaks.read_env_files();
        leaks
    }

    /// A person may add a key during a run, and an agent can read their checkout.
    pub fn read_env_files(&mut self) {
        let count = self.versions.len();
        self.versions.extend(
            self.env_files
                .iter()
                .filter_map(|it| files::read_end(it, LARGEST_ENV_FILE)),
        );
        if self.versions.len() > count {
            self.secrets = Secrets::new(&self.variables, &self.versions);
        }
    }

    /// Takes in any key among the arguments of the task's agents.
    pub fn with_arguments_of(mut self, task: &Task) -> Leaks {
        self.variables.extend(masking::arguments_of(task));
        self.secrets = Secrets::new(&self.variables, &self.versions);
        self
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// Completes a sentence about a new file that must not be committed on top of `tree`.
    pub fn in_new_file(&self, repo: &Repo, tree: &TreeId, file: &Path) -> Option<String> {
        let same_size = self.private.get(&Stamp::read(file)?.size);
        let is_original = |it: &&RepoPath| files::have_same_content(&it.under(&self.root), file);
        match same_size.into_iter().flatten().find(is_original) {
            Some(original) => Some(format!("is a copy of your `{original}`")),
            None => self.in_file(repo, tree, file),
        }
    }

    /// The same for any file that holds a key. One that `tree` has already is no secret.
    pub fn in_file(&self, repo: &Repo, tree: &TreeId, file: &Path) -> Option<String> {
        if !self.secrets.has_keys() || file.is_symlink() {
            return None;
        }
        let text = files::read_end(file, u64::MAX)? + &file.to_string_lossy();
        let mut keys = self.secrets.keys_in(&text).into_iter();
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
