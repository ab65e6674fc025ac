//! Everything that cargo, libtest and rustdoc can tell us.
//!
//! `Workspace` is the project as cargo sees it, and `Suite` builds and runs its tests. We start the
//! test binaries ourselves, so that they run side by side and begin before the build has ended.

mod artifacts;
mod compile;
mod deadlines;
mod doctests;
mod freshness;
mod libtest;
mod logfile;
mod manifest_path;
mod messages;
mod metadata;
mod outcome;
mod plan;
mod queue;
mod run_options;
mod rustdoc;
mod schedule;
mod suite;
mod target_states;
mod test_binary;
mod test_env;
mod test_program;
mod toolchain;
mod worker;
mod workspace;

pub use compile::lint;
pub use freshness::BuildRecord;
pub use manifest_path::find_manifest;
pub use outcome::{Outcomes, is_whole_process};
pub use plan::TestPlan;
pub use run_options::Tests;
pub use rustdoc::act_as_rustdoc;
pub use suite::Suite;
pub use workspace::{Isolation, Workspace};
