//! Git's ignore rules, matched by the `ignore` crate. libgit2 would get a `!pattern` in a subfolder
//! wrong.

use std::collections::HashMap;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::git::Repo;
use crate::model::path::RepoPath;
use crate::util::files;

/// Each ignore file is read once, so a value of this type serves only one scan.
pub struct Ignores<'a> {
    repo: &'a Repo,
    by_folder: HashMap<RepoPath, Gitignore>,
}

#[derive(Clone, Copy, PartialEq)]
enum PathKind {
    File,
    Folder,
}

impl<'a> Ignores<'a> {
    pub fn new(repo: &'a Repo) -> Ignores<'a> {
        Ignores {
            repo,
            by_folder: HashMap::new(),
        }
    }

    pub fn ignores_file(&mut self, path: &RepoPath) -> bool {
        self.matches(path, PathKind::File) || self.ignores_folder(&path.parent())
    }

    pub fn ignores_folder(&mut self, path: &RepoPath) -> bool {
        path.ancestors()
            .any(|folder| self.matches(&folder, PathKind::Folder))
    }

    /// The nearest ignore file with a matching pattern decides.
    fn matches(&mut self, path: &RepoPath, kind: PathKind) -> bool {
        for folder in path.parent().ancestors().chain([RepoPath::root()]) {
            let relative = path.strip_prefix(&folder).unwrap_or_default();
            let rules = self
                .by_folder
                .entry(folder)
                .or_insert_with_key(|folder| read(self.repo, folder));
            let found = rules.matched(relative.as_str(), kind == PathKind::Folder);
            if !found.is_none() {
                return found.is_ignore();
            }
        }
        false
    }
}

fn read(repo: &Repo, folder: &RepoPath) -> Gitignore {
    let mut sources = Vec::new();
    if folder.is_root() {
        sources = repo.settings().exclude_files();
    }
    sources.push(repo.path(folder).join(".gitignore"));

    let mut builder = GitignoreBuilder::new("");
    for source in sources.iter().filter(|source| source.is_file()) {
        builder
            .case_insensitive(repo.settings().flag("core.ignoreCase") == Some(true))
            .ok();
        for line in files::read_text(source).unwrap_or_default().lines() {
            // To git, `{a,b}` is plain text. Like git, we pass over a line that is no pattern.
            builder
                .add_line(None, &line.replace('{', "\\{").replace('}', "\\}"))
                .ok();
        }
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
