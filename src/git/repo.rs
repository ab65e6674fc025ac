//! Opens a repository, and hands out the views of its parts.

use std::cell::OnceCell;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Once;

use anyhow::{Context, Result};
use git2::{ErrorCode, Repository, RepositoryInitOptions, Signature};

use super::convert::Treeish;
use super::diff::TreeDiff;
use super::graph::Graph;
use super::objects::Objects;
use super::refs::Refs;
use super::settings::{LOCATION_VARIABLES, Settings};
use super::tree_files::TreeFiles;
use crate::model::change::{Change, Entry};
use crate::model::id::{CommitId, TreeId};
use crate::model::path::RepoPath;
use crate::process::Short;
use crate::util::error::refuse;
use crate::util::files;

/// The user's repository. A clone of this value is another handle to the same one.
#[derive(Clone)]
pub struct Repo {
    pub(super) git: Rc<Repository>,
    root: PathBuf,
    /// All of these are read, and the first takes new objects.
    object_folders: Vec<PathBuf>,
    settings: Rc<Settings>,
    places_of_commands: Rc<OnceCell<Vec<RepoPath>>>,
}

impl Repo {
    /// Opens the repository that holds `folder`. `GIT_DIR` counts only where there is none.
    pub fn open(folder: &Path) -> Result<Repo> {
        static ONCE: Once = Once::new();
        // A partial clone's trees name blobs that are not here.
        // SAFETY: Any other use of libgit2 comes after this.
        ONCE.call_once(|| unsafe { git2::opts::strict_object_creation(false) });

        let (git, root) = match (Repository::discover(folder), env::var_os("GIT_DIR")) {
            (Err(_), Some(git_dir)) => {
                let root = env::var_os("GIT_WORK_TREE").unwrap_or(".".into());
                (Repository::open(git_dir), Some(PathBuf::from(root)))
            }
            (discovered, _) => (discovered, None),
        };
        let git = git.map_err(|error| cannot_open(folder, &error))?;
        let Some(root) = root.as_deref().or(git.workdir()) else {
            return Err(refuse(
                "this repository is bare",
                "clone it and work in the clone",
            ));
        };
        let root = dunce::canonicalize(root)?;
        Ok(Repo {
            settings: Rc::new(Settings::read(git.path(), &root)?),
            places_of_commands: Rc::default(),
            object_folders: vec![git.commondir().join("objects")],
            git: without_index(git)?,
            root,
        })
    }

    /// Makes the folder a repository, and commits its files on the branch `main`.
    pub fn create(folder: &Path, message: &str) -> Result<()> {
        Repository::init_opts(folder, RepositoryInitOptions::new().initial_head("main")?)?;
        let repo = Repo::open(folder)?;
        repo.git(["add", "--all"]).bytes()?;
        let tree = TreeId::new(repo.git(["write-tree"]).line()?);
        let commit = repo.write_commit(&tree, &[], message)?;
        repo.refs().set("refs/heads/main", &commit)
    }

    /// A handle whose new objects go to `store`, and so never reach the user's git directory.
    pub fn with_own_objects(&self, store: &Path) -> Result<Repo> {
        let mut options = RepositoryInitOptions::new();
        options.bare(true).external_template(false);
        options.object_format(self.git.object_format());
        Repository::init_opts(store, &options)?;
        self.lend_objects_to(store)?;

        let git = Repository::open(self.git.path())?;
        git.set_odb(&Repository::open_bare(store)?.odb()?)?;
        Ok(Repo {
            git: without_index(git)?,
            object_folders: [&[store.join("objects")], &self.object_folders[..]].concat(),
            ..self.clone()
        })
    }

    pub(super) fn lend_objects_to(&self, git_folder: &Path) -> Result<()> {
        let mut lines = Vec::new();
        for folder in &self.object_folders {
            lines.extend(folder.as_os_str().as_encoded_bytes());
            lines.push(b'\n');
        }
        files::write(&git_folder.join("objects/info/alternates"), lines)
    }

    /// The root of the user's checkout.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where a path of the user's checkout lies on disk.
    pub fn path(&self, path: &RepoPath) -> PathBuf {
        path.under(&self.root)
    }

    /// The git directory that all of the user's checkouts share.
    pub fn git_folder(&self) -> &Path {
        self.git.commondir()
    }

    /// Our folder in there.
    pub fn store(&self) -> PathBuf {
        self.git_folder().join("ralph")
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The files and folders of the checkout that git runs, as hooks or by its settings.
    pub fn places_of_commands(&self) -> &[RepoPath] {
        let find = || {
            self.settings
                .places_of_commands(&self.root, self.git_folder())
        };
        self.places_of_commands.get_or_init(find)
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

    pub fn diff<'a>(&'a self, before: &'a dyn Treeish, after: &'a dyn Treeish) -> TreeDiff<'a> {
        TreeDiff {
            git: &self.git,
            before,
            after,
        }
    }

    pub fn changes(&self, before: &dyn Treeish, after: &dyn Treeish) -> Result<Vec<Change>> {
        self.diff(before, after).changes()
    }

    /// A git command in the user's checkout.
    pub fn git(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Short {
        self.git_on(&self.root, &self.git.path().join("index"), args)
    }

    /// A git command with the user's configuration and objects, on any files and index.
    pub(super) fn git_on(
        &self,
        work_tree: &Path,
        index: &Path,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Short {
        let command = Short::new("git", args, work_tree)
            .env("GIT_DIR", self.git.path())
            .env("GIT_WORK_TREE", work_tree)
            .env("GIT_INDEX_FILE", index)
            .env("GIT_OBJECT_DIRECTORY", &self.object_folders[0]);
        LOCATION_VARIABLES
            .into_iter()
            .fold(command, Short::env_remove)
    }

    /// In a partial clone, has git fetch whatever it lacks to compare the two commits.
    pub fn fetch_differences(&self, one: &CommitId, other: &CommitId) -> Result<()> {
        if self.settings.is_partial_clone() {
            let diff = ["diff", "--shortstat", "--no-ext-diff", "--no-textconv"];
            self.git([&diff[..], &[one.as_str(), other.as_str()]].concat())
                .bytes()
                .context("could not fetch what this partial clone lacks")?;
        }
        Ok(())
    }

    /// The user, or we if git does not know them.
    pub(super) fn signature(&self) -> Result<Signature<'static>> {
        let [name, email] = ["user.name", "user.email"].map(|key| self.settings.get(key));
        let user = Signature::now(name.unwrap_or_default(), email.unwrap_or_default());
        Ok(user.or_else(|_| Signature::now("cargo ralph", "ralph@localhost"))?)
    }

    /// Writes a commit that no ref points to yet. Hooks and signing do not apply.
    pub fn write_commit(
        &self,
        tree: &TreeId,
        parents: &[&CommitId],
        message: &str,
    ) -> Result<CommitId> {
        self.objects()
            .write_commit(&self.signature()?, tree, parents, message)
    }

    pub fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        self.objects().tree_of(commit)
    }

    pub fn head_tree(&self) -> Result<TreeId> {
        self.tree_of(&self.refs().head()?.commit)
    }

    pub fn files(&self, tree: &dyn Treeish) -> Result<TreeFiles<'_>> {
        self.objects().files(tree)
    }

    /// Every file of the tree.
    pub fn entries(&self, tree: &dyn Treeish) -> Result<Vec<(RepoPath, Entry)>> {
        let additions = self.diff(&self.objects().empty_tree()?, tree).changes()?;
        Ok(additions
            .into_iter()
            .filter_map(|change| Some((change.path, change.after?)))
            .collect())
    }

    /// Puts the commit on the disk, with what it adds to its parent, so that it outlasts a power cut.
    pub fn flush(&self, commit: &CommitId) -> Result<()> {
        for id in self.objects().added_by(commit)? {
            let (folder, name) = id.split_at(2);
            files::flush(&self.object_folders[0].join(folder).join(name));
        }
        Ok(())
    }
}

/// libgit2 would read the user's index for attributes, and cannot read a split or a sparse one.
fn without_index(git: Repository) -> Result<Rc<Repository>> {
    git.set_index(&mut git2::Index::new_ext(git.object_format())?)?;
    Ok(Rc::new(git))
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
            "work in a plain clone of it",
        ),
    }
}
