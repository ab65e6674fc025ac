//! The proof: a tree is done only if it passes in a fresh checkout, under cargo itself.
//!
//! | question | file |
//! |---|---|
//! | in which order is it asked? | `steps` |
//! | if `cargo test` says worse than the quick verdict, why? | `dispute` |
//! | do the tests of `slow` pass? | `slow_tests` |
//! | does what built at the start still build? | `builds` |

mod builds;
pub mod dispute;
mod not_run;
mod slow_tests;
mod steps;

pub use steps::prove;
