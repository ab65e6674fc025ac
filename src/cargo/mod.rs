//! Everything that cargo, libtest and rustdoc can tell us.

mod compile;
pub mod doctest;
mod env;
mod feeder;
mod freshness;
mod libtest;
mod suite;
mod unit;
mod workspace;

pub use feeder::Plan;
pub use suite::Suite;
pub use unit::{Outcomes, is_whole_process};
pub use workspace::{Isolation, Workspace, find_manifest};
