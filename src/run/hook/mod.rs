//! What Claude Code's Stop hook needs besides the gate.

mod attempt;
mod beginning;
mod project;
mod streak;

pub use attempt::StopAttempt;
pub use project::{has_edited_terms, manifest_with_task};
pub use streak::Decision;
