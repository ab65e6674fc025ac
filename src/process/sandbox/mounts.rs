//! The one description of what a child may touch, from which every back end works.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

/// What a child may do with a file or folder. All that no mount covers is read-only.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, Serialize, Deserialize,
)]
pub enum Mode {
    Writable,
    ReadOnly,
    Hidden,
}

/// The mount with the longer path wins, and of two for one path the stricter.
pub type Mount = (PathBuf, Mode);

/// Those that exist, without links, each after the folders that hold it.
pub fn resolve<'a>(mounts: impl Iterator<Item = &'a Mount>) -> Vec<Mount> {
    let existing = mounts.filter_map(|(path, mode)| Some((dunce::canonicalize(path).ok()?, *mode)));
    let mut resolved = Vec::from_iter(existing);
    resolved.sort_by(|one, other| one.0.cmp(&other.0).then(other.1.cmp(&one.1)));
    resolved.dedup_by(|later, earlier| later.0 == earlier.0);
    // A read-only mount is there to forbid, so it must not show a part of what is hidden.
    let hidden = Vec::from_iter(resolved.iter().filter(|it| it.1 == Mode::Hidden).cloned());
    resolved.retain(|(path, mode)| {
        *mode != Mode::ReadOnly || !hidden.iter().any(|it| path.starts_with(&it.0))
    });
    resolved
}
