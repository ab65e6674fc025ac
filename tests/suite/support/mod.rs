//! Helpers for the tests. `Sandbox` is the place to start reading.

mod actor;
mod auth;
mod events;
mod git;
mod page;
mod place;
mod ran;
mod running;
mod sandbox;
mod script;
mod settings;
mod snapshot;
mod step;
mod steps;

pub use auth::*;
pub use events::Verdict::{Kept, RolledBack, Unchanged};
pub use events::*;
pub use place::files_under;
pub use ran::{Ran, assert_contains, assert_lacks};
pub use running::{Running, Signal};
pub use sandbox::{Sandbox, is_installed, repository_path, say_skipped};
pub use settings::{seeded, setting};
pub use snapshot::{Transcript, exact_snapshot, snapshot};
pub use step::{Condition, Step};
pub use steps::*;
