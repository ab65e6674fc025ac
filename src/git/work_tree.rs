//! Copies files between a folder of ours and git's objects.
//!
//! The git program does it, with the user's configuration and an index of its own. So filters and
//! line ends come out as in the user's checkout, and the `.git` in that folder has no say.

use std::path::{Path, PathBuf};

use anyhow::Result;
use git2::{AttrCheckFlags, Index};
use tempfile::TempDir;

use super::convert;
use super::repo::Repo;
use crate::model::change::{Change, Entry};
use crate::model::id::TreeId;
use crate::model::path::RepoPath;
use crate::process::Short;
use crate::util::permissions;

/// These keep git from running hooks, from writing to the user's git directory, and from failing
/// over line ends.
const PLAIN_SETTINGS: [&str; 6] = [
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "index.sparse=false",
];

const LARGEST_PLAIN_FILE: u64 = 1 << 20;

pub struct WorkTree<'a> {
    repo: &'a Repo,
    root: &'a Path,
    folder_of_index: TempDir,
}

impl<'a> WorkTree<'a> {
    /// Its index is empty.
    pub fn new(repo: &'a Repo, root: &'a Path) -> Result<WorkTree<'a>> {
        Ok(WorkTree {
            repo,
            root,
            folder_of_index: TempDir::with_prefix("ralph-index-")?,
        })
    }

    pub(super) fn index_file(&self) -> PathBuf {
        self.folder_of_index.path().join("index")
    }

    pub(super) fn git(&self, args: &[&str]) -> Short {
        let filters = self.repo.settings().filters_run_in(self.repo.root());
        let settings = PLAIN_SETTINGS
            .into_iter()
            .chain(filters.iter().map(String::as_str));
        let settings = settings.flat_map(|setting| ["-c", setting]);
        let args = settings.chain(args.iter().copied());
        self.repo.git_on(self.root, &self.index_file(), args)
    }

    fn index(&self) -> Result<Index> {
        let format = self.repo.git.object_format();
        Ok(Index::open_ext(&self.index_file(), format)?)
    }

    fn set_index(&self, files: &[(&RepoPath, Entry)]) -> Result<()> {
        let mut index = self.index()?;
        index.clear()?;
        for (path, entry) in files {
            index.add(&convert::index_entry(path, entry)?)?;
        }
        Ok(index.write()?)
    }

    /// How these files differ from `tree`. Their content is stored.
    pub fn store(&self, tree: &TreeId, paths: &[RepoPath]) -> Result<Vec<Change>> {
        let (old, mut changes, mut for_git) = (self.repo.files(tree)?, Vec::new(), Vec::new());
        for path in paths.iter().cloned() {
            match self.store_plain_file(&path) {
                Some(after) => changes.push(Change {
                    before: old.entry(&path),
                    after: Some(after),
                    path,
                }),
                None => for_git.push(path),
            }
        }
        changes.retain(|change| change.before != change.after);
        changes.extend(self.read(tree, &for_git, &[])?);
        Ok(changes)
    }

    /// Starting git takes as long as the rest of a small iteration, so we store what it would not convert.
    fn store_plain_file(&self, path: &RepoPath) -> Option<Entry> {
        let (file, settings) = (path.under(self.root), self.repo.settings());
        let metadata = file.symlink_metadata().ok()?;
        let mut folders = path.parent().ancestors().chain([RepoPath::root()]);
        let has_attribute = |name| {
            self.repo
                .git
                .get_attr_bytes(&path.to_native(), name, AttrCheckFlags::default())
                != Ok(None)
        };
        if !metadata.is_file()
            || metadata.len() > LARGEST_PLAIN_FILE
            || !settings.is_on("core.filemode")
            || settings.get("core.attributesfile").is_some()
            || folders.any(|it| it.join(".gitattributes").under(self.root).exists())
            || ["filter", "ident", "working-tree-encoding"]
                .into_iter()
                .any(has_attribute)
        {
            return None;
        }
        let content = std::fs::read(file).ok().filter(|it| !it.contains(&b'\r'))?;
        let blob = self.repo.objects().write_blob(&content).ok()?;
        Some(if permissions::is_executable(&metadata) {
            Entry::Executable(blob)
        } else {
            Entry::File(blob)
        })
    }

    /// The same, but nothing is stored.
    pub fn compare(&self, tree: &TreeId, paths: &[RepoPath]) -> Result<Vec<Change>> {
        self.read(tree, paths, &["--info-only"])
    }

    fn read(&self, tree: &TreeId, paths: &[RepoPath], flags: &[&str]) -> Result<Vec<Change>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        // Git goes by the old version for line ends, and for modes that the system lacks.
        let old = self.repo.files(tree)?;
        let known = paths.iter().filter_map(|it| Some((it, old.entry(it)?)));
        self.set_index(&Vec::from_iter(known))?;
        let update = self.git(&[&["update-index", "--add", "-z"], flags, &["--stdin"]].concat());
        update.input(with_nul_bytes(paths)).bytes()?;

        let index = self.index()?;
        let mut changes = Vec::new();
        for path in paths {
            let found = index.get_path(&path.to_native(), 0);
            changes.push(Change {
                path: path.clone(),
                before: old.entry(path),
                after: found.and_then(|it| convert::entry(it.id, it.mode as i32)),
            });
        }
        changes.retain(|change| change.before != change.after);
        Ok(changes)
    }

    /// Writes these files. Whatever is in the way is replaced, and no link is followed.
    pub fn write(&self, files: &[(&RepoPath, Entry)]) -> Result<()> {
        if !files.is_empty() {
            self.set_index(files)?;
            self.git(&["checkout-index", "--all", "--force"]).bytes()?;
        }
        Ok(())
    }
}

pub(super) fn with_nul_bytes(paths: &[RepoPath]) -> Vec<u8> {
    let with_nul = |path: &RepoPath| [path.to_bytes(), vec![0]].concat();
    paths.iter().flat_map(with_nul).collect()
}
