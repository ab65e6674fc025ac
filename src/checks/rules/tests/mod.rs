//! Runs all the rules on edits to a small crate that exists only in memory.

mod accepted;
mod doubted;
mod layout;
mod refused;
mod revised;
mod shop;
mod steps;
