//! Git's ignore rules, matched by the `ignore` crate. libgit2 would get a `!pattern` in a subfolder
//! wrong.

use std::collections::HashMap;
use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::git::Repo;
use crate::model::path::RepoPath;
use crate::util::files;

/// Each ignore file is read once, so a value of this type serves only one look at the checkout.
pub struct Ignores<'a> {
    repo: &'a Repo,
    root: &'a Path,
    rules: HashMap<RepoPath, Gitignore>,
    folders: HashMap<RepoPath, bool>,
}

impl<'a> Ignores<'a> {
    /// The user's own ignore files count along with those under `root`.
    pub fn new(repo: &'a Repo, root: &'a Path) -> Ignores<'a> {
        Ignores {
            repo,
            root,
            rules: HashMap::new(),
            folders: HashMap::new(),
        }
    }

    pub fn ignores(&mut self, file: &RepoPath) -> bool {
        self.ignores_folder(&file.parent()) || self.matches(file, false)
    }

    /// A cache and another repository count as ignored.
    pub fn ignores_folder(&mut self, folder: &RepoPath) -> bool {
        if folder.is_root() {
            return false;
        }
        if let Some(known) = self.folders.get(folder) {
            return *known;
        }
        let has = |name| folder.join(name).under(self.root).exists();
        let is_ignored = has("CACHEDIR.TAG")
            || has(".git")
            || self.ignores_folder(&folder.parent())
            || self.matches(folder, true);
        self.folders.insert(folder.clone(), is_ignored);
        is_ignored
    }

    /// The nearest ignore file with a matching pattern decides.
    fn matches(&mut self, path: &RepoPath, is_folder: bool) -> bool {
        for folder in path.parent().ancestors().chain([RepoPath::root()]) {
            let relative = path.strip_prefix(&folder).unwrap_or_default();
            let rules = self
                .rules
                .entry(folder)
                .or_insert_with_key(|folder| read(self.repo, self.root, folder));
            let found = rules.matched(relative.as_str(), is_folder);
            if !found.is_none() {
                return found.is_ignore();
            }
        }
        false
    }
}

fn read(repo: &Repo, root: &Path, folder: &RepoPath) -> Gitignore {
    let mut sources = Vec::new();
    if folder.is_root() {
        sources.push(repo.settings().global_ignore_file());
        sources.push(repo.git_folder().join("info/exclude"));
    }
    sources.push(folder.under(root).join(".gitignore"));

    let mut builder = GitignoreBuilder::new("");
    builder
        .case_insensitive(repo.settings().is_on("core.ignorecase"))
        .ok();
    for source in sources.iter().filter(|source| source.is_file()) {
        for line in files::read_text(source).unwrap_or_default().lines() {
            // To git, `{a,b}` is plain text. Like git, we pass over a line that is no pattern.
            builder
                .add_line(None, &line.replace('{', "\\{").replace('}', "\\}"))
                .ok();
        }
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
