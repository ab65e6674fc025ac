//! The permissions of files, of which git knows only the executable bit.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::path::{Path, PathBuf};

/// Gives the owner of a file or folder full access to it, until this is dropped.
pub struct Opened(Option<(PathBuf, Permissions)>);

impl Opened {
    /// Does nothing if the owner has that access, or if we are not the owner.
    pub fn new(path: &Path) -> Opened {
        let Ok(metadata) = path.symlink_metadata() else {
            return Opened(None);
        };
        let needed = if metadata.is_dir() { 0o700 } else { 0o400 };
        let mode = mode_of(&metadata);
        if mode & needed == needed || set_mode(path, mode | needed).is_err() {
            return Opened(None);
        }
        Opened(Some((path.into(), metadata.permissions())))
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        if let Some((path, permissions)) = self.0.take() {
            fs::set_permissions(path, permissions).ok();
        }
    }
}

/// Does something to these paths. If that is denied, it is tried again with the paths and the
/// folders above them opened.
pub fn insist<T>(paths: &[&Path], act: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match act() {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
        result => return result,
    }
    let mut outermost_first = Vec::from_iter(paths.iter().flat_map(|path| path.ancestors()));
    outermost_first.sort();
    let mut opened = Vec::from_iter(outermost_first.into_iter().map(Opened::new));
    // The innermost has to be closed first.
    opened.reverse();
    act()
}

/// Opens every folder within this one for good, so that it can be removed.
pub fn open_all_within(folder: &Path) {
    if folder.symlink_metadata().is_ok_and(|it| it.is_dir()) {
        Opened::new(folder).0.take();
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            open_all_within(&entry.path());
        }
    }
}

/// Whether git would not give a file this mode.
pub fn is_unusual(mode: u32) -> bool {
    mode & 0o666 != 0o644
}

/// Gives a new version of a file the old one's mode, apart from whether it is executable.
pub fn inherit_mode(file: &Path, old_mode: u32) -> io::Result<()> {
    let metadata = file.symlink_metadata()?;
    if !metadata.is_file() {
        return Ok(());
    }
    let mut mode = old_mode & !0o111;
    if is_executable(mode_of(&metadata)) {
        mode |= (old_mode & 0o444) >> 2;
    }
    set_mode(file, mode)
}

pub fn is_executable(mode: u32) -> bool {
    cfg!(unix) && mode & 0o100 != 0
}

#[cfg(unix)]
pub fn mode_of(metadata: &Metadata) -> u32 {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o7777
}

#[cfg(unix)]
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(not(unix))]
pub fn mode_of(_: &Metadata) -> u32 {
    0o755
}

#[cfg(not(unix))]
pub fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}
