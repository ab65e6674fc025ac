//! The user's files outside git, and how each gets into a checkout.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::walk::is_target_folder;
use crate::model::byproducts;
use crate::model::globs::Globs;
use crate::model::path::RepoPath;
use crate::util::{files, permissions};

/// A file or folder beyond one of these is linked and not copied.
const MOST_FILES: usize = 20_000;
const MOST_BYTES: u64 = 256 << 20;
const MOST_BYTES_IN_ALL: u64 = 1 << 30;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outside {
    /// Files, links and empty folders.
    pub copied: Vec<RepoPath>,
    pub linked: Vec<RepoPath>,
    /// Tracked files with edits that the user hides from git. They are copied too.
    pub edited: Vec<RepoPath>,
    /// Tracked files that are missing on purpose, as in a sparse checkout.
    pub absent: BTreeSet<RepoPath>,
}

impl Outside {
    /// Takes in these files and folders of the checkout at `root`, less those that `are_work`.
    /// `wanted` is the key `copy`.
    pub fn add(
        &mut self,
        root: &Path,
        entries: Vec<RepoPath>,
        are_work: &BTreeSet<RepoPath>,
        wanted: &Globs,
    ) {
        let mut sized = Vec::new();
        for entry in entries {
            let has_no_limit = wanted.matches(&entry)
                || wanted.matches_contents_of(&entry)
                || are_work.iter().any(|it| it.is_within(&entry));
            let most = if has_no_limit {
                usize::MAX
            } else {
                MOST_FILES + 1
            };
            let (inside, sizes): (Vec<_>, Vec<_>) = contents(root, &entry).take(most).unzip();
            let size = if has_no_limit { 0 } else { sizes.iter().sum() };
            if size > MOST_BYTES || inside.len() == most {
                self.linked.push(entry);
            } else {
                sized.push((size, entry, inside));
            }
        }
        // The room goes to the small ones first.
        sized.sort();
        let mut total = 0;
        for (size, entry, inside) in sized {
            total += size;
            if total > MOST_BYTES_IN_ALL {
                self.linked.push(entry);
            } else {
                let others = inside.into_iter().filter(|it| !are_work.contains(it));
                self.copied.extend(others);
            }
        }
    }
}

/// Each with its size. Build output and the stores of git and jj are no files of the user's.
fn contents(root: &Path, entry: &RepoPath) -> impl Iterator<Item = (RepoPath, u64)> {
    let walk = WalkDir::new(entry.under(root)).follow_root_links(false);
    let walk = walk.into_iter().filter_entry(|it| {
        it.file_name() != ".git"
            && it.file_name() != ".jj"
            && !(it.file_type().is_dir() && is_target_folder(it.path()))
    });
    walk.flatten().filter_map(|it| {
        let (path, metadata) = (RepoPath::relative(root, it.path()), it.metadata().ok()?);
        let is_leaf = metadata.is_file()
            || metadata.is_symlink()
            || it
                .path()
                .read_dir()
                .is_ok_and(|mut inside| inside.next().is_none());
        (is_leaf && !byproducts::is_pending_result(&path)).then_some((path, metadata.len()))
    })
}

/// Copies one of the user's files from the checkout at `from`, unless it has gone or is closed to us.
pub fn copy(path: &RepoPath, from: &Path, to: &Path) -> Result<()> {
    let (original, copy) = (path.under(from), path.under(to));
    let copied = match leads_outside(path, &original) {
        // Through a link, an agent would write to the user's own file.
        Some(target)
            if target
                .metadata()
                .is_ok_and(|it| it.is_file() && is_data(&it)) =>
        {
            files::copy(&target, &copy)
        }
        Some(target) => files::create_parent(&copy).and_then(|()| Ok(files::link(&target, &copy)?)),
        None => files::copy(&original, &copy),
    };
    copied.or_else(|error| match std::fs::File::open(&original) {
        Ok(_) => Err(error),
        Err(_) => Ok(()),
    })
}

/// A program may find its libraries by its own place, so a link to one has to stay a link.
fn is_data(file: &std::fs::Metadata) -> bool {
    !permissions::is_executable(file) && file.len() <= MOST_BYTES
}

/// Where the link leads, unless it would lead to the like place in any checkout.
fn leads_outside(path: &RepoPath, link: &Path) -> Option<std::path::PathBuf> {
    let target = link.read_link().ok()?;
    let stays_inside = target.is_relative()
        && !path
            .parent()
            .join(target.to_string_lossy())
            .is_outside_repository();
    dunce::canonicalize(link).ok().filter(|_| !stays_inside)
}
