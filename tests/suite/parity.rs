//! What works with cargo and git works with us.

mod builds;
mod filters;
mod harnesses;
mod runners;
mod sparse;
