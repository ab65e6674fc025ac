//! Judges a tree: a baseline, a working copy and the tree go in, and an `Evaluation` comes out.
//!
//! `task`, `check`, `hook`, `merge` and `bisect` all judge through `Evaluator`.

mod baseline;
mod carry_over;
mod evaluation;
mod evaluator;
mod probe;
mod reruns;
mod rules;
mod tester;

pub use baseline::Baseline;
pub use evaluation::Evaluation;
pub use evaluator::Evaluator;
