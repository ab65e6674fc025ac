//! Helpers that know nothing about tasks, runs or cargo.

pub mod clock;
pub mod error;
pub mod files;
pub mod lines;
pub mod lock;
pub mod pairs;
pub mod permissions;
pub mod printed;
#[cfg(test)]
pub mod seeded;
pub mod stamp;
pub mod text;
pub mod toml;
