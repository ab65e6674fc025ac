//! Wall-clock time, in the unit that the journal uses.

use std::time::{Duration, UNIX_EPOCH};

/// Milliseconds since the Unix epoch.
pub type Millis = u64;

pub fn now() -> Millis {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as Millis
}

/// The time from `earlier` to `later`, or zero if the clock was set back in between.
pub fn between(earlier: Millis, later: Millis) -> Duration {
    Duration::from_millis(later.saturating_sub(earlier))
}

pub fn seconds_since(earlier: Millis) -> f64 {
    now().saturating_sub(earlier) as f64 / 1000.0
}
