//! Git's ignore rules. libgit2 gets a negation in a subfolder wrong, so the `ignore` crate matches them.

use std::collections::HashMap;
use std::path::PathBuf;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::Repo;
use crate::{paths, text};

/// Reads each file at most once, so it serves one scan.
pub(super) struct Ignores<'a> {
    repo: &'a Repo,
    by_folder: HashMap<String, Gitignore>,
}

impl<'a> Ignores<'a> {
    pub fn new(repo: &'a Repo) -> Ignores<'a> {
        Ignores {
            repo,
            by_folder: HashMap::new(),
        }
    }

    pub fn is_ignored(&mut self, path: &str, is_folder: bool) -> bool {
        paths::ancestors(path).any(|part| self.matches(part, is_folder || part != path))
    }

    /// The nearest file with an opinion decides.
    fn matches(&mut self, path: &str, is_folder: bool) -> bool {
        for folder in paths::ancestors(paths::parent(path)).chain([""]) {
            let rules = self
                .by_folder
                .entry(folder.into())
                .or_insert_with(|| load(self.repo, folder));
            let found = rules.matched(path[folder.len()..].trim_start_matches('/'), is_folder);
            if !found.is_none() {
                return found.is_ignore();
            }
        }
        false
    }
}

fn load(repo: &Repo, folder: &str) -> Gitignore {
    let mut sources: Vec<PathBuf> = Vec::new();
    if folder.is_empty() {
        sources.extend(repo.global_file("ignore"));
        sources.push(repo.git.commondir().join("info/exclude"));
    }
    sources.push(repo.path(folder).join(".gitignore"));
    let mut builder = GitignoreBuilder::new("");
    for bytes in sources
        .iter()
        .filter(|file| file.is_file())
        .filter_map(|file| std::fs::read(file).ok())
    {
        builder
            .case_insensitive(repo.flag("core.ignoreCase") == Some(true))
            .ok();
        for line in text::decode(&bytes).lines() {
            // Git has no `{a,b}`.
            builder
                .add_line(None, &line.replace('{', "\\{").replace('}', "\\}"))
                .ok();
        }
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
