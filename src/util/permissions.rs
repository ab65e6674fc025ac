//! The permissions of files, of which git knows only the executable bit.

use std::fs::{self, Metadata};
use std::path::Path;

/// Gives the owner of a file or folder the access that we need to read it, or to empty it.
pub fn open(path: &Path, metadata: &Metadata) {
    let needed = if metadata.is_dir() { 0o700 } else { 0o400 };
    if mode_of(metadata) & needed != needed {
        set_mode(path, mode_of(metadata) | needed);
    }
}

/// Opens every folder within this one, so that it can be removed.
pub fn open_all_within(folder: &Path) {
    if let Ok(metadata) = folder.symlink_metadata()
        && metadata.is_dir()
    {
        open(folder, &metadata);
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            open_all_within(&entry.path());
        }
    }
}

pub fn is_executable(metadata: &Metadata) -> bool {
    cfg!(unix) && mode_of(metadata) & 0o100 != 0
}

pub fn is_for_owner_only(metadata: &Metadata) -> bool {
    mode_of(metadata) & 0o077 == 0
}

#[cfg(unix)]
fn mode_of(metadata: &Metadata) -> u32 {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o7777
}

#[cfg(unix)]
pub fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode)).ok();
}

#[cfg(not(unix))]
fn mode_of(_: &Metadata) -> u32 {
    0o755
}

#[cfg(not(unix))]
pub fn set_mode(_: &Path, _: u32) {}
