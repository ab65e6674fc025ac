//! Gives another checkout a folder of the user's that is too large to back up.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use fs_err as fs;
use walkdir::WalkDir;

use crate::git::Repo;
use crate::model::path::RepoPath;
use crate::util::files;
use crate::util::stamp::{FileTime, Stamp};

/// A folder with more than this is linked and not copied.
const MOST_FILES: usize = 20_000;
const MOST_BYTES: u64 = 256 << 20;

/// Leaves out the files that were written after `newest`, since an agent may have written them.
pub fn copy_large_folder(from: &Path, to: &Path, newest: Option<FileTime>) -> Result<()> {
    let mut entries = Vec::new();
    let mut bytes = 0;
    for entry in WalkDir::new(from).into_iter().flatten() {
        let Some(stamp) = Stamp::read(entry.path()) else {
            continue;
        };
        bytes += stamp.size;
        if bytes > MOST_BYTES || entries.len() > MOST_FILES {
            files::create_parent(to)?;
            return Ok(files::link(from, to)?);
        }
        if entry.file_type().is_dir() || newest.is_none_or(|newest| stamp.changed <= newest) {
            entries.push(entry);
        }
    }
    for entry in entries {
        let copy = to.join(entry.path().strip_prefix(from)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?;
        } else if entry.path_is_symlink() || is_readable_file(entry.path()) {
            files::copy_unless_gone(entry.path(), &copy)?;
        }
    }
    Ok(())
}

/// The outermost folders that `other` lacks, and that hold too many of these files to copy.
pub fn crowded_folders<'a>(
    other: &Repo,
    paths: impl Iterator<Item = &'a RepoPath>,
) -> Vec<RepoPath> {
    let mut counts: BTreeMap<RepoPath, usize> = BTreeMap::new();
    for folder in paths.flat_map(|path| path.parent().ancestors()) {
        *counts.entry(folder).or_default() += 1;
    }
    let exists = |folder: &RepoPath| files::exists(&other.path(folder));
    counts
        .retain(|folder, count| *count > MOST_FILES && !exists(folder) && exists(&folder.parent()));
    counts.into_keys().collect()
}

fn is_readable_file(path: &Path) -> bool {
    path.is_file() && fs::File::open(path).is_ok()
}
