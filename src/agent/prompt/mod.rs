//! What an agent and a reviewer are told. Every part has a limit, so a prompt stays small however
//! long the run is.

mod briefing;
mod history;
mod metric;
mod page;
mod reasons;
mod reviewer;
mod rules;
mod worker;

pub use briefing::{ATTEMPTS_SHOWN, Briefing, LONGEST_REJECTED_PATCH};
pub use reasons::list_reasons;
pub use reviewer::{LONGEST_REVIEWED_PATCH, for_reviewer};
pub use worker::for_agent;
