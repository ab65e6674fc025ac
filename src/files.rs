//! File operations that lose nothing when they are cut short.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// What the file system says of a file. The change time cannot be set back, so an edit always shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub modified: (i64, u32),
    pub changed: (i64, u32),
}

impl Stamp {
    pub fn read(path: &Path) -> Option<Stamp> {
        fs::symlink_metadata(path)
            .ok()
            .map(|metadata| Stamp::of(&metadata))
    }

    pub fn of(metadata: &Metadata) -> Stamp {
        let modified = metadata.modified().map_or((0, 0), timestamp);
        #[cfg(unix)]
        let changed = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ctime(), metadata.ctime_nsec() as u32)
        };
        #[cfg(not(unix))]
        let changed = modified;
        Stamp {
            size: metadata.len(),
            modified,
            changed,
        }
    }

    /// Whether the file's clock had moved on by `time`, so that any later edit gives another stamp.
    pub fn settled_by(&self, time: SystemTime) -> bool {
        let tick = if self.changed.1 == 0 {
            Duration::from_secs(2)
        } else {
            Duration::from_millis(20)
        };
        self.changed < timestamp(time - tick)
    }
}

pub fn timestamp(time: SystemTime) -> (i64, u32) {
    let since = time
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    (since.as_secs() as i64, since.subsec_nanos())
}

/// Whether anything is there, even a dangling link.
pub fn exists(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

pub fn create_parent(path: &Path) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).with_context(|| format!("could not create {}", folder.display()))
}

/// Replaces a file in one step, keeping its permissions.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    create_parent(path)?;
    let replace = || -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(content.as_ref())?;
        if let Ok(old) = fs::metadata(path) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.persist(path)?;
        Ok(())
    };
    replace().with_context(|| format!("could not write {}", path.display()))
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write(path, serde_json::to_vec(value)?)
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Removes a file, link or folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let removed = match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    removed.with_context(|| format!("could not remove {}", path.display()))
}

/// Copies a file, link or folder to a place where nothing is.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    create_parent(to)?;
    let context = || format!("could not copy {} to {}", from.display(), to.display());
    let kind = fs::symlink_metadata(from)
        .with_context(context)?
        .file_type();
    if kind.is_symlink() {
        link(&fs::read_link(from)?, to).with_context(context)?;
    } else if kind.is_dir() {
        fs::create_dir_all(to).with_context(context)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name))?;
        }
    } else if kind.is_file() {
        fs::copy(from, to).with_context(context)?;
    }
    Ok(())
}

/// Moves a file, link or folder, also between file systems. `to` appears whole or not at all.
pub fn relocate(from: &Path, to: &Path) -> Result<()> {
    create_parent(to)?;
    match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            let partial = to.with_added_extension("partial");
            remove(&partial)?;
            copy(from, &partial)?;
            fs::rename(&partial, to)?;
            remove(from)
        }
        moved => {
            moved.with_context(|| format!("could not move {} to {}", from.display(), to.display()))
        }
    }
}

#[cfg(unix)]
pub fn link(target: &Path, at: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, at)
}

#[cfg(windows)]
pub fn link(target: &Path, at: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if target.is_dir() {
        symlink_dir(target, at)
    } else {
        symlink_file(target, at)
    }
}

/// Sets a file's modification time to now, if the file is there.
pub fn touch(path: &Path) {
    if path.is_file()
        && let Ok(file) = File::options().write(cfg!(windows)).read(true).open(path)
    {
        file.set_modified(SystemTime::now()).ok();
    }
}

pub fn open_lock(path: &Path) -> Result<File> {
    create_parent(path)?;
    let opened = File::options()
        .create(true)
        .append(true)
        .read(true)
        .open(path);
    opened.with_context(|| format!("could not open {}", path.display()))
}

/// Takes a lock that ends with the returned file, or with this process however it dies.
pub fn lock(path: &Path, patience: Duration) -> Result<Option<File>> {
    let file = open_lock(path)?;
    let began = std::time::Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(fs::TryLockError::WouldBlock) if began.elapsed() >= patience => return Ok(None),
            Err(fs::TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            Err(fs::TryLockError::Error(error)) => {
                return Err(error).with_context(|| format!("could not lock {}", path.display()));
            }
        }
    }
}

pub fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
}
