//! File operations that lose nothing when a crash cuts them short.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use fs_err as fs;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::permissions::{Opened, insist, open_all_within};
use super::text;

/// The name of a file that is on its way in from another file system.
pub const PARTIAL: &str = ".ralph-partial";

/// How long an editor gets to write a file anew, once it has moved the old one away.
const TIME_TO_SAVE: Duration = Duration::from_millis(100);

/// Whether anything is at this path, even a dangling link.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Does something to a path that we have just seen. Returns `None` if a person has removed it since.
///
/// Some editors save by moving the file away and writing a new one, so a failure gets a second try.
/// It must therefore be safe to `act` twice.
pub fn unless_gone<T, E>(path: &Path, act: impl Fn() -> Result<T, E>) -> Result<Option<T>, E> {
    let first_error = match act() {
        Ok(done) => return Ok(Some(done)),
        Err(error) => error,
    };
    // No save takes the folder away, and waiting for each of its files could take minutes.
    if !path.parent().is_some_and(is_gone) {
        std::thread::sleep(TIME_TO_SAVE);
    }
    match act() {
        Ok(done) => Ok(Some(done)),
        Err(_) if is_gone(path) => Ok(None),
        Err(_) => Err(first_error),
    }
}

/// This is not the opposite of `exists`: a path that we may not look at is neither.
fn is_gone(path: &Path) -> bool {
    use io::ErrorKind::{NotADirectory, NotFound};
    path.symlink_metadata()
        .is_err_and(|error| matches!(error.kind(), NotFound | NotADirectory))
}

/// The paths in a folder. A folder that is missing or cannot be read has none.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else {
        return Vec::new();
    };
    entries.flatten().map(|entry| entry.path()).collect()
}

pub fn create_parent(path: &Path) -> Result<()> {
    let parent = path.parent().unwrap_or(path);
    Ok(insist(&[parent], || fs::create_dir_all(parent))?)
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

/// Like `write_json`, but the file outlasts a power cut.
pub fn write_json_durably(path: &Path, value: &impl Serialize) -> Result<()> {
    create_parent(path)?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(&serde_json::to_vec(value)?)
        .and_then(|()| file.as_file().sync_data())
        .with_context(|| format!("could not write {}", path.display()))?;
    file.persist(path)?;
    sync_parent(path);
    Ok(())
}

/// Puts a new file's name on the disk. Some systems cannot be asked for that.
pub fn sync_parent(path: &Path) {
    if let Ok(folder) = File::open(path.parent().unwrap_or(path)) {
        folder.sync_all().ok();
    }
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

/// Removes a file, link or folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => {
            if fs::remove_dir_all(path).is_err() {
                open_all_within(path);
                insist(&[path], || fs::remove_dir_all(path))?;
            }
        }
        Ok(_) => match insist(&[path], || fs::remove_file(path)) {
            // `unless_gone` would try again, and could remove what a person has just saved.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            removed => removed?,
        },
        Err(_) => {}
    }
    Ok(())
}

/// Removes a folder by way of `trash`, so that a crash leaves it whole or gone. `trash` is emptied
/// even if there is no such folder.
pub fn remove_in_one_step(path: &Path, trash: &Path) -> Result<()> {
    remove(trash)?;
    if exists(path) {
        relocate(path, trash)?;
    }
    remove(trash)
}

/// Copies a file, link or folder to a path that is free. Pipes and sockets are left out.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    create_parent(to)?;
    let kind = fs::symlink_metadata(from)?.file_type();
    if kind.is_symlink() {
        link(&fs::read_link(from)?, to)?;
    } else if kind.is_dir() {
        fs::create_dir_all(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name))?;
        }
    } else if kind.is_file() {
        fs::copy(from, to)?;
    }
    Ok(())
}

/// Copies what we have just seen, and returns whether it was still there.
pub fn copy_unless_gone(from: &Path, to: &Path) -> Result<bool> {
    Ok(unless_gone(from, || copy(from, to))?.is_some())
}

/// Puts a copy of `from` at `to`, in one step.
pub fn replace_with_copy(from: &Path, to: &Path) -> Result<()> {
    let partial = from.with_file_name(PARTIAL);
    remove(&partial)?;
    copy(from, &partial)?;
    relocate(&partial, to)
}

/// Moves a file, link or folder, also between file systems. `to` appears whole or not at all.
pub fn relocate(from: &Path, to: &Path) -> Result<()> {
    create_parent(to)?;
    match insist(&[from, to], || fs::rename(from, to)) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            let partial = to.with_file_name(PARTIAL);
            let _opened = Opened::new(to.parent().unwrap_or(to));
            remove(&partial)?;
            copy(from, &partial)?;
            fs::rename(&partial, to)?;
            remove(from)
        }
        renamed => Ok(renamed?),
    }
}

#[cfg(unix)]
pub fn link(target: &Path, at: &Path) -> io::Result<()> {
    fs::os::unix::fs::symlink(target, at)
}

#[cfg(windows)]
pub fn link(target: &Path, at: &Path) -> io::Result<()> {
    if target.is_dir() {
        fs::os::windows::fs::symlink_dir(target, at)
    } else {
        fs::os::windows::fs::symlink_file(target, at)
    }
}

/// Sets a file's modification time to now, if the file is there.
pub fn touch(path: &Path) {
    // Windows lets only a writer set the time.
    if path.is_file()
        && let Ok(file) = File::options().write(cfg!(windows)).read(true).open(path)
    {
        file.set_modified(SystemTime::now()).ok();
    }
}

/// Whether two files have the same permissions and content, or two links the same target.
pub fn are_identical(one: &Path, other: &Path) -> bool {
    let (Ok(ours), Ok(theirs)) = (one.symlink_metadata(), other.symlink_metadata()) else {
        return false;
    };
    if ours.len() != theirs.len() || ours.permissions() != theirs.permissions() {
        return false;
    }
    if ours.is_file() && theirs.is_file() {
        return have_same_content(one, other);
    }
    matches!((one.read_link(), other.read_link()), (Ok(a), Ok(b)) if a == b)
}

pub fn have_same_content(one: &Path, other: &Path) -> bool {
    let size = |path: &Path| path.metadata().ok().map(|metadata| metadata.len());
    size(one) == size(other) && matches!((fs::read(one), fs::read(other)), (Ok(a), Ok(b)) if a == b)
}

/// A short file name that tells one folder from another, such as `shop-1a2b3c4d`.
///
/// Earlier releases have made cache folders with these names, so the hash (FNV-1a) must stay.
pub fn short_name(folder: &Path) -> String {
    let mut hash: u32 = 0x811c_9dc5;
    for byte in folder.as_os_str().as_encoded_bytes() {
        hash = (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193);
    }
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    format!("{name}-{hash:08x}")
}
