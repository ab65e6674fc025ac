//! More checkouts of one repository: linked worktrees for runs, and throwaway ones for judging.

use std::path::Path;

use anyhow::{Context, Result};
use git2::{Repository, WorktreeAddOptions, WorktreePruneOptions};

use super::{Repo, oid};
use crate::change::Id;
use crate::files;

/// A new repository that reads the lender's objects. What it writes never reaches the lender.
pub(super) fn borrowing(folder: &Path, lender: &Repository) -> Result<Repository> {
    let git = Repository::init(folder)?;
    files::write(
        &git.path().join("objects/info/alternates"),
        lender
            .commondir()
            .join("objects")
            .as_os_str()
            .as_encoded_bytes(),
    )?;
    for shared in ["shallow", "info/exclude", "info/attributes"] {
        if let Ok(content) = std::fs::read(lender.commondir().join(shared)) {
            files::write(&git.path().join(shared), content)?;
        }
    }
    for key in ["core.autocrlf", "core.eol"] {
        if let Ok(value) = lender.config()?.get_string(key) {
            git.config()?.set_str(key, &value)?;
        }
    }
    Ok(Repository::open(folder)?)
}

/// Makes a repository on `main` whose one commit holds the folder's files.
pub fn init(folder: &Path, message: &str) -> Result<()> {
    Repository::init_opts(
        folder,
        git2::RepositoryInitOptions::new().initial_head("main"),
    )?;
    let repo = std::rc::Rc::new(Repo::open(folder)?);
    let tree = super::Checkout::open(repo.clone(), &repo.empty_tree()?)?.snapshot(&|_| true)?;
    repo.set_branch("main", &repo.commit(&tree, &[], message)?)?;
    repo.reset_index(&tree)
}

impl Repo {
    /// An empty checkout with HEAD at `commit`, of which this repository knows nothing.
    pub fn throwaway(&self, folder: &Path, commit: &Id) -> Result<Repo> {
        borrowing(folder, &self.git)?.set_head_detached(oid(commit)?)?;
        Repo::open(folder)
    }

    /// Checks the branch out in a linked worktree.
    pub fn add_worktree(&self, folder: &Path, branch: &str) -> Result<Repo> {
        let name = worktree_name(branch);
        self.forget_worktree(&name)?;
        files::remove(folder)?;
        files::create_parent(folder)?;
        // Two jobs would race to create it.
        std::fs::create_dir_all(self.git.commondir().join("worktrees"))?;
        let reference = self.git.find_reference(&format!("refs/heads/{branch}"))?;
        self.git
            .worktree(
                &name,
                folder,
                Some(WorktreeAddOptions::new().reference(Some(&reference))),
            )
            .with_context(|| format!("could not add a worktree at {}", folder.display()))?;
        Repo::open(folder)
    }

    /// The worktree that `add_worktree` made for the branch, if it is still there.
    pub fn worktree(&self, branch: &str) -> Option<Repo> {
        let found = self
            .git
            .find_worktree(&worktree_name(branch))
            .ok()
            .filter(|found| found.validate().is_ok())?;
        Repo::open(found.path()).ok()
    }

    pub fn remove_worktree(&self, branch: &str) -> Result<()> {
        if let Some(worktree) = self.worktree(branch) {
            files::remove(worktree.root())?;
        }
        self.forget_worktree(&worktree_name(branch))
    }

    fn forget_worktree(&self, name: &str) -> Result<()> {
        match self.git.find_worktree(name) {
            Ok(found) => Ok(found.prune(Some(WorktreePruneOptions::new().valid(true)))?),
            Err(_) => files::remove(&self.git.commondir().join("worktrees").join(name)),
        }
    }
}

fn worktree_name(branch: &str) -> String {
    format!("ralph+{}", branch.replace('/', "+"))
}
