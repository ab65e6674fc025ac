//! Plain data and pure decisions. Nothing here reads a file, starts a process or prints.

pub mod agent;
pub mod bisect;
pub mod breakers;
pub mod call;
pub mod change;
pub mod checklist;
pub mod event;
pub mod evidence;
pub mod globs;
pub mod history;
pub mod id;
pub mod identity;
pub mod inventory;
pub mod iteration;
pub mod layout;
pub mod markers;
pub mod outline;
pub mod path;
pub mod pipeline;
pub mod progress;
pub mod reason;
mod selection;
pub mod task;
pub mod test_id;
pub mod verdict;
