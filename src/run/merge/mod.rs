//! Brings a run into the user's branch, once the combined tree has been tested.

mod combined;
mod execute;
mod plan;
mod way_on;

pub use execute::merge;
pub use plan::MergeOptions;
