//! Walks a work tree and finds how it differs from the tree that it was last known to hold.
//!
//! The walk trusts only file stamps, so `assume-unchanged` and old modification times hide nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};

use super::folders::{self, Found, Listing};
use super::ignores::Ignores;
use crate::git::{Checkout, Repo, submodules};
use crate::model::change::{Edit, Entry};
use crate::model::id::BlobId;
use crate::model::path::RepoPath;
use crate::util::files;
use crate::util::permissions::{self, Opened};
use crate::util::stamp::Stamp;

/// How often a file is read again because it changed while it was being read.
const MOST_REREADS: usize = 10;

/// Decides whether a new file that git does not ignore becomes tracked.
pub type Admit<'a> = &'a dyn Fn(&RepoPath) -> bool;

pub struct TrackedFile {
    pub entry: Entry,
    /// How the file looked when it was last hashed, or `None` if it has to be hashed again.
    pub stamp: Option<Stamp>,
    /// The user has hidden their version from git, so `entry` stands whatever is on disk.
    pub is_hidden: bool,
    /// Set during a scan, so that the files that are gone can be told afterwards.
    found: bool,
}

impl TrackedFile {
    pub fn new(entry: Entry) -> TrackedFile {
        TrackedFile {
            entry,
            stamp: None,
            is_hidden: false,
            found: false,
        }
    }
}

/// Something in the work tree that a snapshot leaves out.
#[derive(Clone, Debug, PartialEq)]
pub struct Untracked {
    pub path: RepoPath,
    /// Only ignored folders, nested repositories and unreadable folders are listed as a whole.
    pub is_folder: bool,
    pub is_ignored: bool,
}

#[derive(Default)]
pub struct Scanned {
    /// The edits that bring the known tree up to date.
    pub edits: Vec<Edit>,
    pub untracked: Vec<Untracked>,
    /// The tracked files that have a mode of their own, such as 600.
    pub unusual_modes: Vec<(RepoPath, u32)>,
}

/// Also brings `tracked` up to date. A file in `absent` may be missing, and leaves that set once it
/// is there. Untracked paths within `excluded` are not reported at all.
pub fn scan(
    repo: &Repo,
    tracked: &mut BTreeMap<RepoPath, TrackedFile>,
    absent: &mut BTreeSet<RepoPath>,
    excluded: &[RepoPath],
    admit: Admit,
) -> Result<Scanned> {
    let began = SystemTime::now();
    let mut scanner = Scanner {
        listed_ahead: folders::list_all(repo.root(), &folders_of(tracked)),
        repo,
        checkout: repo.checkout(),
        tracked,
        excluded,
        admit,
        ignores: Ignores::new(repo),
        began,
        filtered: Vec::new(),
        scanned: Scanned::default(),
    };
    // Any other folder may have gone, but a missing checkout must not pass for an empty one.
    let top = folders::list(repo.root(), &RepoPath::root())
        .with_context(|| format!("could not read the folder {}", repo.root().display()))?;
    scanner.visit_all(top)?;
    scanner.store_filtered()?;
    let mut scanned = scanner.scanned;
    absent.retain(|path| !tracked.get(path).is_some_and(|file| file.found));
    let is_gone = |file: &mut TrackedFile| !std::mem::take(&mut file.found) && !file.is_hidden;
    for (gone, _) in tracked.extract_if(.., |path, file| is_gone(file) && !absent.contains(path)) {
        scanned.edits.push((gone, None));
    }
    scanned.untracked.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(scanned)
}

fn folders_of(tracked: &BTreeMap<RepoPath, TrackedFile>) -> Vec<RepoPath> {
    let with_folder = tracked
        .keys()
        .filter_map(|path| path.as_str().rsplit_once('/'));
    let mut folders = Vec::from_iter(with_folder.map(|(folder, _)| folder));
    folders.dedup();
    folders.sort();
    folders.dedup();
    folders.into_iter().map(RepoPath::new).collect()
}

struct Scanner<'a> {
    listed_ahead: HashMap<RepoPath, Listing>,
    repo: &'a Repo,
    checkout: Checkout<'a>,
    tracked: &'a mut BTreeMap<RepoPath, TrackedFile>,
    excluded: &'a [RepoPath],
    admit: Admit<'a>,
    ignores: Ignores<'a>,
    began: SystemTime,
    /// Files for git to store all at once, each with its old entry.
    filtered: Vec<(Found, Option<Entry>)>,
    scanned: Scanned,
}

impl Scanner<'_> {
    fn enter(&mut self, folder: &RepoPath) -> Result<()> {
        if let Some(listing) = self.listed_ahead.remove(folder) {
            return self.visit_all(listing);
        }
        let list = || folders::list(self.repo.root(), folder);
        let listing = files::unless_gone(&self.repo.path(folder), list)
            .with_context(|| format!("could not read the folder `{folder}`"))?;
        self.visit_all(listing.unwrap_or_default())
    }

    fn visit_all(&mut self, listing: Listing) -> Result<()> {
        for found in listing {
            if found.kind.is_dir() {
                self.visit_folder(found.path)?;
            } else if found.kind.is_file() || found.kind.is_symlink() {
                self.visit_file(found)?;
            }
        }
        Ok(())
    }

    fn visit_folder(&mut self, path: RepoPath) -> Result<()> {
        let full = self.repo.path(&path);
        if let Some(file) = self.tracked.get_mut(&path)
            && file.entry.is_submodule()
        {
            file.found = true;
            if let Some(now) = submodules::head(&full).map(Entry::Submodule)
                && now != file.entry
            {
                file.entry = now.clone();
                self.scanned.edits.push((path, Some(now)));
            }
            return Ok(());
        }
        let first_inside = self.tracked.range(path.lower_bound_of_contents()..).next();
        if first_inside.is_some_and(|(first, _)| first.is_within(&path)) {
            let _opened = Opened::new(&full);
            return self.enter(&path);
        }
        let is_cache = full.join("CACHEDIR.TAG").exists();
        let is_target_folder = is_cache && full.join(".rustc_info.json").exists();
        if is_target_folder || self.is_excluded(&path) {
            return Ok(());
        }
        let is_ignored = is_cache || self.ignores.ignores_folder(&path);
        if !is_ignored
            && !full.join(".git").exists()
            && let Ok(listing) = folders::list(self.repo.root(), &path)
        {
            return self.visit_all(listing);
        }
        self.scanned.untracked.push(Untracked {
            path,
            is_folder: true,
            is_ignored,
        });
        Ok(())
    }

    fn is_excluded(&self, path: &RepoPath) -> bool {
        self.excluded
            .iter()
            .any(|excluded| path.is_within(excluded))
    }

    fn visit_file(&mut self, found: Found) -> Result<()> {
        let path = &found.path;
        if let Some(file) = self.tracked.get_mut(path) {
            if found.kind.is_file() && permissions::is_unusual(found.mode) {
                self.scanned.unusual_modes.push((path.clone(), found.mode));
            }
            if file.is_hidden || file.stamp == Some(found.stamp) {
                file.found = true;
                return Ok(());
            }
            let old = file.entry.clone();
            return self.store(found, Some(old));
        }
        if self.is_excluded(path) {
            return Ok(());
        }
        let is_ignored = self.ignores.ignores_file(path);
        if is_ignored || !(self.admit)(path) {
            self.scanned.untracked.push(Untracked {
                path: found.path,
                is_folder: false,
                is_ignored,
            });
            return Ok(());
        }
        self.store(found, None)
    }

    fn store(&mut self, found: Found, old: Option<Entry>) -> Result<()> {
        if found.kind.is_file() && self.checkout.has_filter(&found.path) {
            self.filtered.push((found, old));
            return Ok(());
        }
        self.store_alone(found, old)
    }

    fn store_filtered(&mut self) -> Result<()> {
        let filtered = std::mem::take(&mut self.filtered);
        let paths = Vec::from_iter(filtered.iter().map(|(found, _)| &found.path));
        let Ok(blobs) = self.checkout.store_with_filters(&paths) else {
            // Git gives up on all of them if one has gone.
            return filtered
                .into_iter()
                .try_for_each(|(found, old)| self.store_alone(found, old));
        };
        for ((found, old), blob) in filtered.into_iter().zip(blobs) {
            let entry = self.file_entry(blob, &found, old.as_ref());
            self.note(found, old, entry);
        }
        Ok(())
    }

    /// Reading fails if a person saves or removes the file meanwhile. It then counts as they left it.
    fn store_alone(&mut self, mut found: Found, old: Option<Entry>) -> Result<()> {
        let full = self.repo.path(&found.path);
        for _ in 0..=MOST_REREADS {
            let error = match self.read(&found, old.as_ref()) {
                Ok(entry) => {
                    self.note(found, old, entry);
                    return Ok(());
                }
                Err(error) => error,
            };
            let now = files::unless_gone(&full, || fs_err::symlink_metadata(&full))?;
            let Some(now) = now.filter(|now| now.is_file() || now.is_symlink()) else {
                // A tracked file that is never noted counts as deleted.
                return Ok(());
            };
            // The change time says nothing here, since `Opened` moves it when it sets permissions.
            let Stamp { size, modified, .. } = Stamp::of(&now);
            if (size, modified) == (found.stamp.size, found.stamp.modified) {
                return Err(error);
            }
            found = Found::new(found.path, &now);
        }
        bail!(
            "could not store `{}`: it changes each time that it is read, so something keeps \
             writing to it",
            found.path
        )
    }

    fn read(&self, found: &Found, old: Option<&Entry>) -> Result<Entry> {
        if found.kind.is_symlink() {
            return Ok(Entry::Link(self.checkout.store_link(&found.path)?));
        }
        let _opened = Opened::new(&self.repo.path(&found.path));
        let blob = self.checkout.store_file(&found.path)?;
        Ok(self.file_entry(blob, found, old))
    }

    fn note(&mut self, found: Found, old: Option<Entry>, entry: Entry) {
        if old.as_ref() != Some(&entry) {
            self.scanned
                .edits
                .push((found.path.clone(), Some(entry.clone())));
        }
        let file = TrackedFile {
            stamp: Some(found.stamp).filter(|stamp| stamp.is_reliable_at(self.began)),
            found: true,
            ..TrackedFile::new(entry)
        };
        self.tracked.insert(found.path, file);
    }

    /// Some file systems have no links or no executable bit. There a file keeps its old mode.
    fn file_entry(&self, blob: BlobId, found: &Found, old: Option<&Entry>) -> Entry {
        let is_off = |key| self.repo.settings().flag(key) == Some(false);
        if matches!(old, Some(Entry::Link(_))) && is_off("core.symlinks") {
            return Entry::Link(blob);
        }
        let was_executable = matches!(old, Some(Entry::Executable(_)));
        let mut executable = permissions::is_executable(found.mode);
        if executable != was_executable && is_off("core.fileMode") {
            executable = was_executable;
        }
        if executable {
            Entry::Executable(blob)
        } else {
            Entry::File(blob)
        }
    }
}
