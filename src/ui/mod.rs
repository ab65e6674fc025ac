//! Everything that people and scripts read. Nothing else in the crate prints.

pub mod annotations;
mod findings;
pub mod json;
mod live;
mod phrases;
pub mod report;
mod spinner;
pub mod tables;
mod terminal;
pub mod views;

pub use live::Live;
pub use terminal::{Format, Terminal, Tone, Verbosity};
