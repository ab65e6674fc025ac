//! Everything that cargo, libtest and rustdoc can tell us.
//!
//! `Workspace` is the project as cargo sees it, and `Suite` builds and runs its tests. For the
//! quick verdict we start the test binaries ourselves, so that they run side by side. For the proof, plain
//! `cargo test` starts them, and so it does throughout once it has disagreed with us. A task may also
//! leave them all to nextest.

mod accepting;
mod compile;
mod confinement;
mod deadlines;
mod dependencies;
mod doctests;
mod downloads;
mod freshness;
mod libtest;
mod logfile;
mod manifest_path;
mod messages;
mod metadata;
mod nextest;
mod other_builds;
mod outcome;
mod own_harness;
mod plain_output;
mod plain_request;
mod plain_test;
mod programs;
mod room;
mod run_options;
mod rustdoc;
mod side_by_side;
mod suite;
mod tally;
mod target_states;
mod test_binary;
mod test_env;
mod toolchain;
mod version;
mod workspace;

pub use accepting::ACCEPTING_VARIABLES;
pub use compile::{gather_dependencies, lint};
pub use confinement::sandbox_for;
pub use deadlines::FIRST_TEST;
pub use dependencies::{Dependencies, act_as_compiler};
pub use downloads::{Downloads, act_as_cargo};
pub use freshness::BuildRecord;
pub use manifest_path::find_manifest;
pub use metadata::read_manifest;
pub use nextest::{NEXTEST_CONFIG, verify_nextest};
pub use other_builds::{Builds, Checked, OtherBuild, Way};
#[cfg(test)]
pub use outcome::outcomes_of;
pub use outcome::{Outcomes, is_whole_process};
pub use plain_request::PlainRequest;
pub use plain_test::test_plainly;
pub use run_options::{TestPlan, Tests, Wants};
pub use rustdoc::act_as_rustdoc;
pub use suite::Suite;
pub use tally::Tally;
pub use workspace::{WRAPPER_VARIABLES, Workspace};
