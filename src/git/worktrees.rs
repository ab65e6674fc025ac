//! More checkouts of one repository: linked worktrees, and repositories that borrow its objects.

use std::path::{Path, PathBuf};

use anyhow::Result;
use git2::Repository;

use super::refs::Refs;
use super::registration::folder_of;
use crate::model::id::CommitId;
use crate::util::files;

/// Each of our linked worktrees is known by the branch that it was made for.
pub struct Worktrees<'a> {
    pub(super) git: &'a Repository,
    pub(super) root: &'a Path,
}

impl Worktrees<'_> {
    /// Makes `folder` a checkout of the branch that has no files and no index yet, replacing whatever
    /// an earlier attempt left there. If the branch does not exist, it is made at `start`.
    ///
    /// libgit2 would also write the files, with no regard for filters or a sparse checkout.
    pub fn add(&self, folder: &Path, branch: &str, start: &CommitId) -> Result<()> {
        self.remove(branch)?;
        files::remove(folder)?;
        files::write(&self.claim(branch), "")?;
        Refs(self.git).move_branch(branch, None, start)?;

        let registration = self.registration(branch);
        let line = |start: &str, path: &Path| {
            [start.as_bytes(), path.as_os_str().as_encoded_bytes(), b"\n"].concat()
        };
        files::write(
            &registration.join("HEAD"),
            format!("ref: refs/heads/{branch}\n"),
        )?;
        files::write(&registration.join("commondir"), "../..\n")?;
        files::write(&registration.join("gitdir"), line("", &folder.join(".git")))?;
        files::write(&folder.join(".git"), line("gitdir: ", &registration))?;
        if let Ok(patterns) = fs_err::read(self.git.path().join("info/sparse-checkout")) {
            files::write(&registration.join("info/sparse-checkout"), patterns)?;
            let own = git2::Config::open(&self.git.path().join("config.worktree"))?;
            let mut new = git2::Config::open(&registration.join("config.worktree"))?;
            copy_settings(&own, &mut new, r"^core\.sparsecheckout")?;
        }
        Ok(())
    }

    /// This file shows after a crash that the branch is ours, though it has no worktree and no run.
    fn claim(&self, branch: &str) -> PathBuf {
        let claims = self.git.commondir().join("ralph/claims");
        claims.join(worktree_name(branch))
    }

    /// The folder of the branch's worktree, if it is there and whole.
    pub fn folder(&self, branch: &str) -> Option<PathBuf> {
        // The index is written last, so without one some files may be missing.
        self.registration(branch).join("index").metadata().ok()?;
        dunce::canonicalize(self.registered_folder(branch)?).ok()
    }

    fn registered_folder(&self, branch: &str) -> Option<PathBuf> {
        folder_of(&self.registration(branch))
    }

    /// Whether the branch was made for a worktree of ours, which may be half made or gone.
    pub fn is_claimed(&self, branch: &str) -> bool {
        self.registration(branch).exists() || self.claim(branch).exists()
    }

    /// Also finishes a removal that was cut short.
    pub fn remove(&self, branch: &str) -> Result<()> {
        if let Some(folder) = self.registered_folder(branch) {
            files::remove_in_one_step(&folder, &folder.with_added_extension("trash"))?;
        }
        files::remove(&self.registration(branch))
    }

    fn registration(&self, branch: &str) -> PathBuf {
        self.git
            .commondir()
            .join("worktrees")
            .join(worktree_name(branch))
    }

    /// Leaves the branch alone if it has moved on from `tip`, or if any checkout is on it.
    pub fn delete_branch(&self, branch: &str, tip: Option<&CommitId>) -> Result<()> {
        let refs = Refs(self.git);
        if let Some(tip) = tip
            && !refs.is_on(branch)
            && self.other_checkout_on(branch).is_none()
        {
            refs.delete_branch(branch, tip)?;
        }
        files::remove(&self.claim(branch))
    }

    /// The root of another checkout of this repository that is on the branch.
    pub fn other_checkout_on(&self, branch: &str) -> Option<PathBuf> {
        let names = self.git.worktrees().ok()?;
        let linked = names.iter().filter_map(|name| {
            let worktree = self.git.find_worktree(name.ok()??).ok()?;
            Repository::open_from_worktree(&worktree).ok()
        });
        linked
            .chain(Repository::open(self.git.commondir()))
            .filter(|checkout| Refs(checkout).is_on(branch))
            .filter_map(|checkout| dunce::canonicalize(checkout.workdir()?).ok())
            .find(|root| root != self.root)
    }
}

fn worktree_name(branch: &str) -> String {
    format!("ralph+{}", branch.replace('/', "+"))
}

/// Creates a repository that reads the lender's objects. Nothing that it writes reaches the lender.
pub fn init_borrower(folder: &Path, lender: &Repository, objects: &Path) -> Result<()> {
    let git = Repository::init(folder)?;
    files::write(
        &git.path().join("objects/info/alternates"),
        objects.as_os_str().as_encoded_bytes(),
    )?;
    for shared in ["shallow", "info/exclude", "info/attributes"] {
        if let Ok(content) = fs_err::read(lender.commondir().join(shared)) {
            files::write(&git.path().join(shared), content)?;
        }
    }
    files::write(&git.path().join("packed-refs"), list_refs(lender)?)?;
    // Filters keep their objects and keys in these.
    for store in ["lfs", "git-crypt"] {
        if lender.commondir().join(store).exists() {
            files::link(&lender.commondir().join(store), &git.path().join(store))?;
        }
    }
    let mut config = git.config()?;
    // A file that the lender has only as a pointer stays one.
    config.set_bool("lfs.skipDownloadErrors", true)?;
    let conversions = r"^(core\.(autocrlf|eol)$|filter\.|lfs\.storage$)";
    copy_settings(&lender.config()?, &mut config, conversions)
}

fn copy_settings(from: &git2::Config, to: &mut git2::Config, pattern: &str) -> Result<()> {
    let mut entries = from.entries(Some(pattern))?;
    while let Some(entry) = entries.next() {
        let entry = entry?;
        let value = if entry.has_value() {
            entry.value()?
        } else {
            "true"
        };
        to.set_str(entry.name()?, value)?;
    }
    Ok(())
}

/// The branches, tags and other refs, apart from our own, in the format of `packed-refs`.
fn list_refs(git: &Repository) -> Result<Vec<u8>> {
    let mut list = Vec::new();
    for reference in git.references()?.flatten() {
        let name = reference.name_bytes();
        if let Some(target) = reference.resolve().ok().and_then(|direct| direct.target())
            && !name.starts_with(b"refs/ralph")
        {
            list.extend([format!("{target} ").as_bytes(), name, b"\n"].concat());
        }
    }
    Ok(list)
}
