//! The proof: a tree is done only if it passes in a fresh checkout, under cargo itself.
//!
//! | question | file |
//! |---|---|
//! | in which order is it asked? | `prover` |
//! | what does plain `cargo test` say? | `../fresh` |
//! | if that is worse than the quick verdict, why? | `dispute` |
//! | does what built at the start still build? | `builds` |
//! | what can be built while the agent thinks? | `preparation` |

mod builds;
mod dispute;
mod preparation;
mod prover;

pub use prover::Prover;
