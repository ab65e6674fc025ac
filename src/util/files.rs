//! File operations that lose nothing when a crash cuts them short.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use fs_err as fs;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::permissions;
use super::text;

/// Whether anything is at this path, even a dangling link.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The paths in a folder. A folder that is missing or cannot be read has none.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else {
        return Vec::new();
    };
    entries.flatten().map(|entry| entry.path()).collect()
}

/// The absolute path without links, whether or not its last parts exist yet.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let existing = path.ancestors().find(|it| it.exists()).unwrap_or(&path);
    let rest = path.strip_prefix(existing)?.components();
    Ok(dunce::canonicalize(existing)?
        .components()
        .chain(rest)
        .collect())
}

pub fn create_parent(path: &Path) -> Result<()> {
    let parent = path.parent().unwrap_or(path);
    Ok(fs::create_dir_all(parent)?)
}

pub fn read_text(path: &Path) -> Result<String> {
    Ok(text::decode(&fs::read(path)?))
}

/// The last `limit` bytes of a regular file, as text.
pub fn read_end(path: &Path, limit: u64) -> Option<String> {
    let metadata = path.metadata().ok()?;
    if !metadata.is_file() {
        return None;
    }
    let mut file = File::open(path).ok()?;
    file.seek(SeekFrom::Start(metadata.len().saturating_sub(limit)))
        .ok()?;
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes).ok()?;
    Some(text::decode(&bytes))
}

/// Replaces a file in one step, and keeps its permissions.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    create_parent(path)?;
    replace(path, content.as_ref()).with_context(|| format!("could not write {}", path.display()))
}

fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(content)?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.persist(path)?;
    Ok(())
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write(path, serde_json::to_vec(value)?)
}

/// Returns `None` if the file is missing or damaged.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Opens a file for appending, and creates it and its folder if need be.
pub fn open_for_append(path: &Path) -> Result<File> {
    create_parent(path)?;
    let file = fs::OpenOptions::new()
        .create(true)
        .append(true)
        .read(true)
        .open(path)?;
    Ok(file.into())
}

/// Puts a file, or the names in a folder, on the disk. Some systems cannot be asked for that.
pub fn flush(path: &Path) {
    if let Ok(file) = File::open(path) {
        file.sync_all().ok();
    }
}

/// Removes a file, link or folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if !metadata.is_dir() => fs::remove_file(path)?,
        Ok(_) if fs::remove_dir_all(path).is_err() => {
            permissions::open_all_within(path);
            fs::remove_dir_all(path)?;
        }
        _ => {}
    }
    Ok(())
}

pub fn relocate(from: &Path, to: &Path) -> Result<()> {
    create_parent(to)?;
    Ok(fs::rename(from, to)?)
}

/// Copies a file, link or folder with its times, to a path that is free. Files are cloned where the
/// file system can. Pipes and sockets are left out.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let metadata = fs::symlink_metadata(from)?;
    create_parent(to)?;
    if metadata.is_symlink() {
        link(&fs::read_link(from)?, to)?;
    } else if metadata.is_dir() {
        fs::create_dir_all(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name))?;
        }
    } else if metadata.is_file() {
        reflink_copy::reflink_or_copy(from, to)
            .with_context(|| format!("could not copy {}", from.display()))?;
        set_modified(to, metadata.modified()?);
    }
    Ok(())
}

#[cfg(unix)]
pub fn link(target: &Path, at: &Path) -> io::Result<()> {
    fs::os::unix::fs::symlink(target, at)
}

/// A symbolic link takes a privilege there, which a junction and a hard link do not.
#[cfg(windows)]
pub fn link(target: &Path, at: &Path) -> io::Result<()> {
    let target = at.with_file_name("").join(target);
    if target.is_dir() {
        junction::create(target, at)
    } else {
        fs::hard_link(target, at)
    }
}

/// Sets a file's modification time to now, if the file is there.
pub fn touch(path: &Path) {
    set_modified(path, SystemTime::now());
}

fn set_modified(path: &Path, time: SystemTime) {
    // Windows lets only a writer set the time.
    if path.is_file()
        && let Ok(file) = File::options().write(cfg!(windows)).read(true).open(path)
    {
        file.set_modified(time).ok();
    }
}

pub fn have_same_content(one: &Path, other: &Path) -> bool {
    let size = |path: &Path| path.metadata().ok().map(|metadata| metadata.len());
    size(one) == size(other) && matches!((fs::read(one), fs::read(other)), (Ok(a), Ok(b)) if a == b)
}
