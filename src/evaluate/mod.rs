//! Judges a tree: a baseline, a working copy and the tree go in, and an `Evaluation` comes out.
//!
//! `Evaluator` gives the quick verdict, which steers the loop. Only `Prover` can say done.

mod attempt;
mod baseline;
mod carry_over;
mod debug_branches;
mod evaluation;
mod evaluator;
mod fresh;
mod metric;
mod old_tests;
mod probe;
mod proof;
mod reruns;
mod rules;
mod tester;

pub use baseline::Baseline;
pub use evaluation::Evaluation;
pub use evaluator::Evaluator;
pub use proof::Prover;
