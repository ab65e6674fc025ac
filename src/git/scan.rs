//! Walks the work tree and finds what differs from the tree that it is known to hold.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::ops::Bound;
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::ignores::Ignores;
use super::{Repo, id, submodules};
use crate::change::{Entry, Mode};
use crate::files::Stamp;
use crate::paths;

/// Something in the work tree that is not in the snapshot.
#[derive(Clone, Debug, PartialEq)]
pub struct Loose {
    pub path: String,
    /// An ignored folder or a nested repository, which is not entered.
    pub is_folder: bool,
    pub ignored: bool,
}

pub(super) struct Tracked {
    pub entry: Entry,
    /// How the file looked when it was last hashed.
    pub stamp: Option<Stamp>,
    pub seen: bool,
}

pub(super) struct Scan<'a> {
    repo: &'a Repo,
    tracked: &'a mut BTreeMap<String, Tracked>,
    unseen: &'a [String],
    admit: &'a dyn Fn(&str) -> bool,
    ignores: Ignores<'a>,
    began: SystemTime,
    edits: Vec<(String, Option<Entry>)>,
    loose: Vec<Loose>,
}

/// The edits that bring the tree up to date, and everything that stays out of it.
pub(super) type Findings = (Vec<(String, Option<Entry>)>, Vec<Loose>);

pub(super) fn scan(
    repo: &Repo,
    tracked: &mut BTreeMap<String, Tracked>,
    unseen: &[String],
    admit: &dyn Fn(&str) -> bool,
) -> Result<Findings> {
    let ignores = Ignores::new(repo);
    let mut scan = Scan {
        repo,
        tracked,
        unseen,
        admit,
        ignores,
        began: SystemTime::now(),
        edits: Vec::new(),
        loose: Vec::new(),
    };
    scan.folder("")?;
    let Scan {
        mut edits,
        mut loose,
        ..
    } = scan;
    tracked.retain(|path, file| {
        let stays = std::mem::take(&mut file.seen);
        edits.extend((!stays).then(|| (path.clone(), None)));
        stays
    });
    loose.sort_by(|a, b| a.path.cmp(&b.path));
    Ok((edits, loose))
}

impl Scan<'_> {
    fn folder(&mut self, folder: &str) -> Result<()> {
        let prefix = if folder.is_empty() {
            String::new()
        } else {
            format!("{folder}/")
        };
        let context = || format!("could not read the folder `{folder}`");
        for found in fs::read_dir(self.repo.path(folder)).with_context(context)? {
            let found = found.with_context(context)?;
            let name = paths::from_bytes(found.file_name().as_encoded_bytes());
            // It may have gone since it was listed.
            let Ok(metadata) = found.metadata() else {
                continue;
            };
            if name.eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case("git~1") {
                continue;
            }
            let path = [&*prefix, &name].concat();
            if metadata.is_dir() {
                self.subfolder(path)?;
            } else if metadata.is_file() || metadata.is_symlink() {
                self.file(path, &metadata)?;
            }
        }
        Ok(())
    }

    fn subfolder(&mut self, path: String) -> Result<()> {
        let full = self.repo.path(&path);
        if let Some(submodule) = self
            .tracked
            .get_mut(&path)
            .filter(|file| file.entry.mode == Mode::Submodule)
        {
            submodule.seen = true;
            if let Some(head) = submodules::head(&full).filter(|head| *head != submodule.entry.id) {
                submodule.entry.id = head;
                self.edits.push((path, Some(submodule.entry.clone())));
            }
            return Ok(());
        }
        let prefix = format!("{path}/");
        let mut after = self
            .tracked
            .range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
        if after
            .next()
            .is_some_and(|(next, _)| next.starts_with(&prefix))
        {
            return self.folder(&path);
        }
        if full.join("CACHEDIR.TAG").exists() || self.is_unseen(&path) {
            return self.strays_in_cache(&path);
        }
        let ignored = self.ignores.is_ignored(&path, true);
        if ignored || full.join(".git").exists() || fs::read_dir(&full).is_err() {
            self.loose.push(Loose {
                path,
                is_folder: true,
                ignored,
            });
            return Ok(());
        }
        self.folder(&path)
    }

    /// Cargo puts only its tag and dotfiles at the top of a target folder.
    fn strays_in_cache(&mut self, folder: &str) -> Result<()> {
        let cache = self.repo.path(folder);
        for found in fs::read_dir(&cache)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|_| cache.join(".rustc_info.json").exists())
        {
            let name = paths::from_bytes(found.file_name().as_encoded_bytes());
            if found.file_type()?.is_file() && !name.starts_with('.') && name != "CACHEDIR.TAG" {
                self.loose.push(Loose {
                    path: format!("{folder}/{name}"),
                    is_folder: false,
                    ignored: true,
                });
            }
        }
        Ok(())
    }

    fn is_unseen(&self, path: &str) -> bool {
        self.unseen
            .iter()
            .any(|unseen| paths::is_within(path, unseen))
    }

    fn file(&mut self, path: String, metadata: &Metadata) -> Result<()> {
        let stamp = Stamp::of(metadata);
        let old = match self.tracked.get_mut(&path) {
            Some(file) if file.stamp == Some(stamp) => {
                file.seen = true;
                return Ok(());
            }
            Some(file) => Some(file.entry.clone()),
            None => None,
        };
        if old.is_none() {
            if self.is_unseen(&path) {
                return Ok(());
            }
            let ignored = self.ignores.is_ignored(&path, false);
            if ignored || !(self.admit)(&path) || self.repo.unsupported_attribute(&path).is_some() {
                self.loose.push(Loose {
                    path,
                    is_folder: false,
                    ignored,
                });
                return Ok(());
            }
        }
        let (git, full) = (&self.repo.git, self.repo.path(&path));
        // libgit2 would follow a link.
        let stored = match metadata.is_symlink() {
            true => git.blob(fs::read_link(&full)?.as_os_str().as_encoded_bytes()),
            false => git.blob_path(&full),
        };
        let blob = stored.with_context(|| format!("could not store `{path}`"))?;
        let entry = Entry {
            id: id(blob),
            mode: self.mode(metadata, old.as_ref().map(|old| old.mode)),
        };
        if old.as_ref() != Some(&entry) {
            self.edits.push((path.clone(), Some(entry.clone())));
        }
        self.tracked.insert(
            path,
            Tracked {
                entry,
                stamp: Some(stamp).filter(|stamp| stamp.settled_by(self.began)),
                seen: true,
            },
        );
        Ok(())
    }

    fn mode(&self, metadata: &Metadata, old: Option<Mode>) -> Mode {
        #[cfg(unix)]
        let executable = std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0;
        #[cfg(not(unix))]
        let executable = false;
        let found = match (metadata.is_symlink(), executable) {
            (true, _) => return Mode::Link,
            (false, true) => Mode::Executable,
            (false, false) => Mode::File,
        };
        // Some file systems hold neither links nor the executable bit.
        let lacks = |key| self.repo.flag(key) == Some(false);
        match old.unwrap_or(Mode::File) {
            Mode::Link if lacks("core.symlinks") => Mode::Link,
            old @ (Mode::File | Mode::Executable) if old != found && lacks("core.fileMode") => old,
            _ => found,
        }
    }
}
