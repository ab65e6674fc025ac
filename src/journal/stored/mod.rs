//! The journal's format: one JSON object per line.
//!
//! The types in this folder *are* the format, and every later release must read what any release
//! wrote. Events and names may be added, and a new field needs a default. Any other
//! change needs a new `FORMAT`, and a step in
//! `decode` that migrates older lines.

mod command;
mod convert;
mod event;
mod line;
mod metric;
mod reason;
mod setup;
mod task;

pub use line::{Gist, Unreadable, decode, encode};
