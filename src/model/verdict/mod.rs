//! The two decisions about an attempt: is it worse than the checkpoint, and is the task done?

mod lost;
mod regressions;
mod remaining;
#[cfg(test)]
mod tests;
mod wording;

pub use lost::lost_tests;
pub use regressions::{newly_failing, regressions};
pub use remaining::remaining;
