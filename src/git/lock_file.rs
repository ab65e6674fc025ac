//! The `.lock` files by which git guards a ref or the index while it writes.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::util::stamp::Stamp;

/// A lock that has not changed for this long is taken to be left over from a killed process.
const STALE_AFTER: Duration = Duration::from_secs(2);

/// Waits until git's lock on `file` is gone, and removes a stale one.
pub fn wait_for_lock(file: &Path) {
    let lock = file.with_added_extension("lock");
    let mut last_seen = None;
    let mut unchanged_since = Instant::now();
    while let Some(stamp) = Stamp::read(&lock) {
        if last_seen != Some(stamp) {
            last_seen = Some(stamp);
            unchanged_since = Instant::now();
        } else if unchanged_since.elapsed() > STALE_AFTER {
            std::fs::remove_file(&lock).ok();
            return;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}
