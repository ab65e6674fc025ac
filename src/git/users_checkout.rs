//! The user's own checkout. It is read through a copy of its index, so that we hold none of its locks.

use anyhow::Result;
use git2::RepositoryState;

use super::refs::Head;
use super::repo::Repo;
use super::work_tree::{WorkTree, with_nul_bytes};
use crate::model::id::{CommitId, TreeId};
use crate::model::path::RepoPath;
use crate::util::error::{decline, refuse};
use crate::util::{files, text};

pub struct UsersCheckout<'a> {
    repo: &'a Repo,
    files: WorkTree<'a>,
}

impl<'a> UsersCheckout<'a> {
    pub fn open(repo: &'a Repo) -> Result<UsersCheckout<'a>> {
        let files = WorkTree::new(repo, repo.root())?;
        let index = repo.git.path().join("index");
        if index.exists() {
            files::copy(&index, &files.index_file())?;
        }
        Ok(UsersCheckout { repo, files })
    }

    /// Refuses while a merge, rebase or the like is half done.
    pub fn verify_idle(&self) -> Result<()> {
        use RepositoryState::*;
        let (operation, way_out) = match self.repo.git.state() {
            Clean if self.list(&["--unmerged"])?.is_empty() => return Ok(()),
            Clean => {
                return Err(refuse(
                    "the index has unresolved conflicts",
                    "resolve them and `git add` the files",
                ));
            }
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

    fn list(&self, flags: &[&str]) -> Result<Vec<RepoPath>> {
        let list = self.files.git(&[&["ls-files", "-z"], flags].concat());
        Ok(paths_in(&list.bytes()?))
    }

    /// The files outside git, ignored or not. A folder without tracked files is listed as a whole.
    pub fn outside_git(&self) -> Result<Vec<RepoPath>> {
        self.list(&["--others", "--directory"])
    }

    /// The untracked files that git does not ignore.
    pub fn untracked(&self) -> Result<Vec<RepoPath>> {
        self.list(&["--others", "--exclude-standard"])
    }

    /// Stores the tracked files as they are, and these untracked ones.
    pub fn snapshot(&self, with: &[RepoPath]) -> Result<TreeId> {
        let update = || self.files.git(&["add", "--update"]).bytes();
        // Git gives up if an editor replaces a file just as it reads that.
        update().or_else(|_| update())?;
        let add = ["update-index", "--add", "--remove", "-z", "--stdin"];
        self.files.git(&add).input(with_nul_bytes(with)).bytes()?;
        Ok(TreeId::new(self.files.git(&["write-tree"]).line()?))
    }

    /// The tracked files that git has been told not to look at, as in a sparse checkout.
    pub fn hidden(&self) -> Result<Vec<RepoPath>> {
        let mut hidden = Vec::new();
        for line in self.list(&["-v"])? {
            if let Some(("S" | "s" | "h", path)) = line.as_str().split_once(' ') {
                hidden.push(RepoPath::new(path));
            }
        }
        Ok(hidden)
    }

    /// Takes the files from the last snapshot to this tree. The user's index stays as it is.
    pub fn replace_files(&self, tree: &TreeId) -> Result<()> {
        let read_tree = ["read-tree", "--reset", "-u", tree.as_str()];
        self.files.git(&read_tree).bytes().map(drop)
    }

    /// Declines if going to `tree` would overwrite uncommitted work. Returns the uncommitted files that
    /// are as that tree has them, as after a merge that was cut short.
    pub fn verify_nothing_in_the_way(&self, tree: &TreeId) -> Result<Vec<RepoPath>> {
        let (repo, head) = (self.repo, self.repo.head_tree()?);
        let files = WorkTree::new(repo, repo.root())?;
        let differing = |tree, paths: Vec<RepoPath>| {
            anyhow::Ok(Vec::from_iter(
                files.compare(tree, &paths)?.into_iter().map(|it| it.path),
            ))
        };
        let changed = repo.changes(&head, tree)?.into_iter().map(|it| it.path);
        let edited = differing(
            &head,
            changed.filter(|it| repo.path(it).is_file()).collect(),
        )?;
        let in_the_way = differing(tree, edited.clone())?;
        if in_the_way.is_empty() {
            return Ok(edited);
        }
        Err(decline(
            format!(
                "the merge would overwrite your uncommitted work in {}",
                text::listing(in_the_way)
            ),
            "commit that first, or `git stash -u`, and merge again",
        ))
    }

    /// Goes to the user's branch and brings the commit into it, unless git finds anything in the way.
    pub fn fast_forward(&self, branch: &Head, commit: &CommitId) -> Result<()> {
        let git = |args: &[&str]| {
            let help = "the run is still open; put that right, and merge again";
            self.repo
                .git(args)
                .attended()
                .map_err(|error| decline(error.to_string(), help))
        };
        if self.repo.refs().head()? != *branch {
            let name = branch.branch.as_deref().unwrap_or(branch.commit.as_str());
            git(&["checkout", "--quiet", "--no-overwrite-ignore", name, "--"])?;
        }
        // Git takes an uncommitted file to be in the way even if it is as it should be, unless it is staged.
        let mut identical = self.verify_nothing_in_the_way(&self.repo.tree_of(commit)?)?;
        let staged = paths_in(&git(&[
            "diff-index",
            "--cached",
            "--name-only",
            "-z",
            "HEAD",
        ])?);
        identical.retain(|path| !staged.contains(path));
        if !identical.is_empty() {
            let add = self.repo.git(["update-index", "--add", "-z", "--stdin"]);
            add.input(with_nul_bytes(&identical)).bytes()?;
        }
        git(&[
            "merge",
            "--quiet",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            commit.as_str(),
        ])
        .map(drop)
    }
}

fn paths_in(list: &[u8]) -> Vec<RepoPath> {
    let names = list.split(|byte| *byte == 0).filter(|it| !it.is_empty());
    // Git ends a folder's path with a slash, which `new` drops.
    names
        .map(|name| RepoPath::new(RepoPath::from_bytes(name).as_str()))
        .collect()
}
