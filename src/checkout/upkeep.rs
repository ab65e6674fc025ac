//! Keeps the cache folder small, across all projects.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::slot::{Cache, Label, Owner, Slot};

use crate::util::files;

const LONG: Duration = Duration::from_hours(30 * 24);

/// Removes what belongs to a project that is gone, and what has long been unused.
pub fn tidy_cache(own: &Cache) -> Result<()> {
    for cache in own.of_all_projects() {
        let is_gone = !cache.git_folder.exists();
        for mut slot in cache.idle_slots(&|own, label| is_gone || is_stale(own, label))? {
            match &slot.label {
                Some(Label {
                    owner: Owner::Run(_),
                    ..
                }) if !is_gone || !slot.folder.starts_with(&cache.folder) || has_edits(&slot) => {
                    remove_build_output(&slot)?;
                }
                _ => slot.empty()?,
            }
        }
        // These only grow, and are filled again as they are needed.
        for folder in [cache.dependencies(), cache.npm()] {
            let created = folder.metadata().and_then(|it| it.created());
            if is_gone
                || created.is_ok_and(|it| it.elapsed().is_ok_and(|age| age > LONG))
                    && cache.is_idle()
                    && !cache.has_runs()
            {
                files::remove(&folder)?;
            }
        }
        if is_gone && cache.is_idle() && !cache.has_checkouts() {
            files::remove(&cache.folder)?;
        }
    }
    Ok(())
}

/// `own` is the slot's folder for what we know of its checkout. One without a label was left by a crash.
fn is_stale(own: &Path, label: Option<&Label>) -> bool {
    let used = own.metadata().and_then(|it| it.modified());
    match label.map(|it| &it.owner) {
        None => own.exists(),
        Some(Owner::Checks(users)) if !users.exists() => true,
        Some(_) => used.is_ok_and(|it| it.elapsed().is_ok_and(|age| age > LONG)),
    }
}

/// The project may only have moved, and then these have yet to get a verdict.
fn has_edits(slot: &Slot) -> bool {
    let noted = slot
        .record_file()
        .metadata()
        .and_then(|it| it.modified())
        .ok();
    let walk = WalkDir::new(&slot.folder)
        .into_iter()
        .filter_entry(|it| it.file_name() != ".git" && !is_build_output(it));
    walk.flatten().any(|it| {
        it.file_type().is_file() && it.metadata().is_ok_and(|it| it.modified().ok() > noted)
    })
}

fn is_build_output(entry: &DirEntry) -> bool {
    entry.file_type().is_dir()
        && ["CACHEDIR.TAG", "ralph"]
            .iter()
            .all(|name| entry.path().join(name).exists())
}

/// The rest stays, since the run is open and a person may have edited its files.
fn remove_build_output(slot: &Slot) -> Result<()> {
    let walk = WalkDir::new(&slot.folder)
        .max_depth(6)
        .into_iter()
        .flatten();
    for target in Vec::from_iter(walk.filter(is_build_output)) {
        files::remove(target.path())?;
    }
    files::remove(&slot.checks_folder())
}

/// The git directory of each project, and the bytes that its part of the cache folder takes.
pub fn sizes_of_projects(own: &Cache) -> Vec<(PathBuf, u64)> {
    let size = |cache: Cache| {
        let all = WalkDir::new(&cache.folder).into_iter().flatten();
        (
            cache.git_folder,
            all.filter_map(|it| Some(it.metadata().ok()?.len())).sum(),
        )
    };
    own.of_all_projects().into_iter().map(size).collect()
}
