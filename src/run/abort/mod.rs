//! Ends a run without its work, and gives the user their own back.

mod execute;
mod plan;

pub use execute::abort;
