//! Files that no snapshot holds, copied before a call so that a change can be seen and undone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::displaced;
use crate::git::Repo;
use crate::model::path::RepoPath;
use crate::process::guard::call_clock;
use crate::util::files;
use crate::util::stamp::Stamp;

const INDEX: &str = "index.json";

/// It lies on disk beside the copies, so that it outlasts a crash.
#[derive(Default, Serialize, Deserialize)]
struct Index {
    /// The files and folders that are watched, whether or not they exist.
    places: Vec<PathBuf>,
    /// Each file in them, and its copy.
    copies: BTreeMap<PathBuf, PathBuf>,
    /// The file whose time is the end of the call. What changed later was a person's doing.
    call_clock: PathBuf,
}

pub struct ChangedFile {
    /// It is missing if it was removed.
    pub file: PathBuf,
    /// The file as it was, unless it is new.
    pub copy: Option<PathBuf>,
}

/// Copies the files in these places into `store`.
pub fn save(repo: &Repo, mut places: Vec<PathBuf>, store: &Path) -> Result<()> {
    files::remove(store)?;
    // Settings are often links into a folder of dotfiles.
    places.extend(Vec::from_iter(places.iter().flat_map(dunce::canonicalize)));
    places.retain(|place| place.to_str().is_some());
    let mut copies = BTreeMap::new();
    for (number, file) in files_in(&places).into_iter().enumerate() {
        let copy = store.join(number.to_string());
        if files::copy_unless_gone(&file, &copy)? {
            copies.insert(file, copy);
        }
    }
    let index = Index {
        places,
        copies,
        call_clock: call_clock(&repo.children_lock()),
    };
    files::write_json(&store.join(INDEX), &index)
}

/// What the call has changed, which is nothing if nothing was saved.
pub fn changes(store: &Path) -> Vec<ChangedFile> {
    let Index {
        places,
        copies,
        call_clock,
    } = files::read_json(&store.join(INDEX)).unwrap_or_default();
    let call_ended = Stamp::read(&call_clock);
    let mut all = files_in(&places);
    all.extend(copies.keys().cloned());
    all.retain(|file| match (Stamp::read(file), call_ended) {
        (Some(stamp), Some(call_ended)) => stamp.changed <= call_ended.modified,
        _ => true,
    });

    let mut changed = Vec::new();
    for file in all {
        let copy = copies.get(&file).cloned();
        if !copy
            .as_ref()
            .is_some_and(|copy| files::are_identical(copy, &file))
        {
            changed.push(ChangedFile { file, copy });
        }
    }
    changed
}

impl ChangedFile {
    /// Returns where the changed version is now, if there was one.
    pub fn undo(&self, repo: &Repo) -> Result<Option<PathBuf>> {
        let mut set_aside = None;
        if files::exists(&self.file) {
            let name = self.file.file_name().unwrap_or_default().as_encoded_bytes();
            let name = RepoPath::from_bytes(name);
            set_aside = Some(displaced::keep_copy(repo, &self.file, &name)?);
        }
        match &self.copy {
            Some(copy) => files::replace_with_copy(copy, &self.file)?,
            None => files::remove(&self.file)?,
        }
        Ok(set_aside)
    }
}

fn files_in(places: &[PathBuf]) -> BTreeSet<PathBuf> {
    let walks = places
        .iter()
        .map(|it| WalkDir::new(it).follow_root_links(false));
    let entries = walks.flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_file() || entry.file_type().is_symlink())
        .map(|entry| entry.into_path())
        .filter(|file| file.to_str().is_some())
        .collect()
}
