//! Opens a repository, and hands out the views of its parts.

use std::env;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Once;

use anyhow::{Context, Result};
use git2::{ErrorCode, Repository, RepositoryInitOptions, RepositoryState};
use tempfile::TempDir;

use super::checkout::Checkout;
use super::diff::TreeDiff;
use super::graph::Graph;
use super::index::{self, Index};
use super::locks::Locks;
use super::objects::Objects;
use super::program::{Program, output_of};
use super::refs::Refs;
use super::settings::Settings;
use super::tree_files::TreeFiles;
use super::worktrees::{Worktrees, init_borrower};
use crate::model::change::Entry;
use crate::model::id::{CommitId, TreeId};
use crate::model::path::RepoPath;
use crate::process::{Launcher, Mode};
use crate::util::error::refuse;
use crate::util::files;

/// Git sets these inside its hooks. A child that inherited them would use another checkout.
const LOCATION_VARIABLES: [&str; 5] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
];

/// One checkout of a repository. A clone of this value is another handle to the same one.
#[derive(Clone)]
pub struct Repo {
    git: Rc<Repository>,
    root: PathBuf,
    launcher: Launcher,
    /// The repository that takes what we write, if the git directory is to stay as it is.
    stand_in: Option<Rc<TempDir>>,
}

impl Repo {
    /// Opens the repository that holds `folder`. `GIT_DIR` counts only where there is none.
    pub fn open(folder: &Path) -> Result<Repo> {
        flush_every_write();
        let discovered = Repository::discover(folder);
        let (Err(_), Some(git_dir)) = (&discovered, env::var_os("GIT_DIR")) else {
            return Repo::wrap(discovered.map_err(|error| cannot_open(folder, &error))?);
        };
        let work_tree = dunce::canonicalize(env::var_os("GIT_WORK_TREE").unwrap_or(".".into()))?;
        let git = Repository::open(git_dir).map_err(|error| cannot_open(folder, &error))?;
        git.set_workdir(&work_tree, false)
            .map_err(|error| cannot_open(folder, &error))?;
        let mut repo = Repo::wrap(git)?;
        repo.launcher.set_env("GIT_DIR", repo.git.path());
        repo.launcher.set_env("GIT_WORK_TREE", &work_tree);
        Ok(repo)
    }

    /// Creates an empty repository on the branch `main`.
    pub fn init(folder: &Path) -> Result<Repo> {
        Repository::init_opts(folder, RepositoryInitOptions::new().initial_head("main"))?;
        Repo::open(folder)
    }

    /// The same checkout for one who may not write to its git directory, as an agent in a sandbox.
    /// New objects go to a temporary folder, and are gone with the last handle.
    pub fn as_guest(&self) -> Result<Repo> {
        let folder = TempDir::with_prefix("ralph-guest-")?;
        init_borrower(folder.path(), &self.git, &self.object_folder())?;
        let mut guest = Repo::open(&self.root)?;
        guest
            .git
            .set_odb(&Repository::open(folder.path())?.odb()?)?;
        guest.launcher = guest
            .launcher
            .with_lock(folder.path().join("children.lock"));
        guest.stand_in = Some(Rc::new(folder));
        Ok(guest)
    }

    pub fn is_guest(&self) -> bool {
        self.stand_in.is_some()
    }

    /// Where a guest can put a file that would belong in the git directory.
    pub fn guests_folder(&self) -> Option<PathBuf> {
        self.stand_in.as_ref().map(|folder| folder.path().into())
    }

    fn object_folder(&self) -> PathBuf {
        match &self.stand_in {
            Some(folder) => folder.path().join(".git/objects"),
            None => self.git.commondir().join("objects"),
        }
    }

    /// Creates a repository without files that has this one's objects, refs and HEAD. This
    /// repository never learns of it.
    pub fn init_borrower(&self, folder: &Path) -> Result<Repo> {
        init_borrower(folder, &self.git, &self.object_folder())?;
        let borrower = Repo::open(folder)?;
        borrower.refs().force_head(&self.refs().head()?)?;
        Ok(borrower)
    }

    fn wrap(git: Repository) -> Result<Repo> {
        let Some(root) = git.workdir() else {
            return Err(refuse(
                "this repository is bare",
                "clone it and work in the clone",
            ));
        };
        let root = dunce::canonicalize(root)?;
        let mut launcher = Launcher::new(children_lock(&git));
        for name in LOCATION_VARIABLES {
            launcher.remove_env(name);
        }
        launcher.mount(&root, Mode::Writable);
        for git_folder in [&root.join(".git"), git.path(), git.commondir()] {
            launcher.mount(git_folder, Mode::ReadOnly);
        }
        let repo = Repo {
            git: Rc::new(git),
            root,
            launcher,
            stand_in: None,
        };
        // libgit2 does not look at this variable.
        if let Some(global) = env::var_os("GIT_CONFIG_GLOBAL").filter(|it| Path::new(it).is_file())
        {
            repo.git
                .config()?
                .add_file(global.as_ref(), git2::ConfigLevel::Global, true)?;
        }
        if repo.settings().is_partial_clone() {
            // Trees and the index may name blobs that are not here.
            git2::opts::strict_object_creation(false);
        }
        repo.accept_any_line_ends()?;
        index::reload(&repo.git);
        Ok(repo)
    }

    /// A snapshot must never fail because of the line ends that an agent wrote.
    fn accept_any_line_ends(&self) -> Result<()> {
        if self.settings().flag("core.safecrlf") == Some(true) {
            let overrides = self.checkout_store().join("config");
            if !overrides.exists() {
                files::write(&overrides, "[core]\nsafecrlf = false\n")?;
            }
            self.git
                .config()?
                .add_file(&overrides, git2::ConfigLevel::App, true)?;
        }
        Ok(())
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The root of the checkout that holds the git directory.
    pub fn main_checkout(&self) -> PathBuf {
        let above = self.git.commondir().parent();
        above.unwrap_or(&self.root).to_owned()
    }

    /// Where a path of this checkout lies on disk.
    pub fn path(&self, path: &RepoPath) -> PathBuf {
        path.under(&self.root)
    }

    /// Starts children in such a way that their git finds this checkout.
    pub fn launcher(&self) -> &Launcher {
        &self.launcher
    }

    /// Our folder for what all checkouts of the repository share.
    pub fn shared_store(&self) -> PathBuf {
        self.git.commondir().join("ralph")
    }

    /// Our folder for what belongs to this checkout alone.
    pub fn checkout_store(&self) -> PathBuf {
        checkout_store(&self.git)
    }

    /// A file that stays locked while any child that was started in this checkout lives.
    pub fn children_lock(&self) -> PathBuf {
        children_lock(&self.git)
    }

    pub fn objects(&self) -> Objects<'_> {
        Objects(&self.git)
    }

    pub fn refs(&self) -> Refs<'_> {
        Refs(&self.git)
    }

    pub fn graph(&self) -> Graph<'_> {
        Graph(&self.git)
    }

    pub fn diff<'a>(&'a self, before: &'a TreeId, after: &'a TreeId) -> TreeDiff<'a> {
        TreeDiff {
            git: &self.git,
            before,
            after,
        }
    }

    pub fn index(&self) -> Index<'_> {
        Index {
            git: &self.git,
            program: self.program(),
        }
    }

    pub(super) fn program(&self) -> Program<'_> {
        Program {
            launcher: &self.launcher,
            stand_in: self.stand_in.as_deref().map(TempDir::path),
            root: &self.root,
        }
    }

    /// In a partial clone, has git fetch whatever it lacks to compare the two commits.
    pub fn fetch_differences(&self, one: &CommitId, other: &CommitId) -> Result<()> {
        if self.settings().is_partial_clone() {
            let diff = [
                "diff",
                "--shortstat",
                "--no-ext-diff",
                "--no-textconv",
                one.as_str(),
                other.as_str(),
            ];
            output_of(self.program().command(diff))
                .context("could not fetch what this partial clone lacks")?;
        }
        Ok(())
    }

    pub fn settings(&self) -> Settings<'_> {
        Settings {
            git: &self.git,
            root: &self.root,
        }
    }

    pub fn locks(&self) -> Locks<'_> {
        Locks {
            git: &self.git,
            root: &self.root,
        }
    }

    pub fn checkout(&self) -> Checkout<'_> {
        Checkout::new(&self.git, self.program())
    }

    pub fn worktrees(&self) -> Worktrees<'_> {
        Worktrees {
            git: &self.git,
            root: &self.root,
        }
    }

    /// Opens the linked worktree that was made for this branch, if it is still there.
    pub fn open_worktree(&self, branch: &str) -> Result<Option<Repo>> {
        let Some(folder) = self.worktrees().folder(branch) else {
            return Ok(None);
        };
        match Repo::open(&folder) {
            Ok(worktree) if worktree.root == folder => Ok(Some(worktree)),
            _ => Err(refuse(
                format!("git cannot open the run's worktree at {}", folder.display()),
                "the repository may have moved; take what you need from that folder, and remove it",
            )),
        }
    }

    pub fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        self.objects().tree_of(commit)
    }

    pub fn head_tree(&self) -> Result<TreeId> {
        self.tree_of(&self.refs().head()?.commit)
    }

    pub fn files(&self, tree: &TreeId) -> Result<TreeFiles<'_>> {
        self.objects().files(tree)
    }

    /// Every file of the tree.
    pub fn entries(&self, tree: &TreeId) -> Result<Vec<(RepoPath, Entry)>> {
        let additions = self.diff(&self.objects().empty_tree()?, tree).changes()?;
        Ok(additions
            .into_iter()
            .filter_map(|change| Some((change.path, change.after?)))
            .collect())
    }

    /// Refuses to go on while a merge, rebase or the like is half done, or git is at work here.
    pub fn verify_idle(&self) -> Result<()> {
        use RepositoryState::*;
        self.locks().verify_free()?;
        let (operation, way_out) = match self.git.state() {
            Clean if self.index().has_conflicts()? => {
                return Err(refuse(
                    "the index has unresolved conflicts",
                    "resolve them and `git add` the files",
                ));
            }
            Clean => return Ok(()),
            Merge => ("merge", "merge --abort"),
            Revert | RevertSequence => ("revert", "revert --abort"),
            CherryPick | CherryPickSequence => ("cherry-pick", "cherry-pick --abort"),
            Bisect => ("bisect", "bisect reset"),
            _ => ("rebase", "rebase --abort"),
        };
        Err(refuse(
            format!("a git {operation} is in progress"),
            format!("finish it, or run `git {way_out}`"),
        ))
    }

    /// Forgets a merge, rebase or the like that is half done. Returns whether there was one.
    pub fn abandon_operation(&self) -> Result<bool> {
        let is_under_way = self.git.state() != RepositoryState::Clean;
        if is_under_way {
            self.git.cleanup_state()?;
        }
        Ok(is_under_way)
    }
}

/// Makes libgit2 put each object and ref on the disk before it goes on.
fn flush_every_write() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        libgit2_sys::init();
        // SAFETY: This option takes one integer, and is set before any repository is open.
        unsafe { libgit2_sys::git_libgit2_opts(libgit2_sys::GIT_OPT_ENABLE_FSYNC_GITDIR as _, 1) };
    });
}

fn checkout_store(git: &Repository) -> PathBuf {
    git.path().join("ralph").join("checkout")
}

fn children_lock(git: &Repository) -> PathBuf {
    checkout_store(git).join("children.lock")
}

fn cannot_open(folder: &Path, error: &git2::Error) -> anyhow::Error {
    match error.code() {
        ErrorCode::NotFound => refuse(
            format!("{} is not in a git repository", folder.display()),
            "run `git init` there and make a first commit: every iteration is a commit",
        ),
        ErrorCode::Owner => refuse(
            error.message(),
            "add the folder to git's `safe.directory` setting",
        ),
        _ => refuse(
            format!("libgit2 cannot open this repository: {}", error.message()),
            "reftable and SHA-256 repositories are not supported; work in a clone that \
             uses neither",
        ),
    }
}
