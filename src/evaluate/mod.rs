//! Judges a tree. `Judge` is the one way to a verdict, for `task`, `check`, `hook` and `merge` alike.
//!
//! What it takes to believe a test's result is decided above the trait `Tester`, and so is tested with
//! scripted results.

mod attempt;
mod baseline;
mod cargo_tester;
mod carry_over;
mod confined;
mod evaluation;
mod judge;
mod metric;
mod old_tests;
mod parent;
mod preparation;
mod proof;
mod reruns;
mod reviewers_tests;
#[cfg(test)]
mod scripted;
mod slow;
mod test_builds;
mod tester;
#[cfg(test)]
mod tests;

pub use baseline::Start;
pub use evaluation::Evaluation;
pub use judge::Judge;
pub use reviewers_tests::Attack;
