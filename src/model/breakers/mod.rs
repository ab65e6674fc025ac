//! Decides what follows an iteration: another one, another agent, or the end of the run.

pub mod budgets;
mod next;
mod patterns;
#[cfg(test)]
mod tests;

pub use next::{Next, next};
pub use patterns::{login_failure, says_blocked};
