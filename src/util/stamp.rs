//! Tells whether a file has changed without reading it.

use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

/// Seconds and nanoseconds since the Unix epoch.
pub type FileTime = (i64, u32);

/// A file's size and times. Nobody can set the change time back, so every edit shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub modified: FileTime,
    pub changed: FileTime,
}

impl Stamp {
    pub fn read(path: &Path) -> Option<Stamp> {
        let metadata = path.symlink_metadata().ok()?;
        Some(Stamp::of(&metadata))
    }

    pub fn of(metadata: &Metadata) -> Stamp {
        let modified = metadata.modified().map_or((0, 0), file_time);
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

    /// Whether an edit made after `time` is sure to give another stamp.
    ///
    /// File times advance in ticks, so two edits within one tick can share a stamp.
    pub fn is_reliable_at(&self, time: SystemTime) -> bool {
        let has_whole_seconds_only = self.modified.1 == 0;
        let tick = if has_whole_seconds_only {
            Duration::from_secs(2)
        } else {
            Duration::from_millis(20)
        };
        self.modified < file_time(time - tick)
    }
}

pub fn file_time(time: SystemTime) -> FileTime {
    let since_epoch = time
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    (since_epoch.as_secs() as i64, since_epoch.subsec_nanos())
}
