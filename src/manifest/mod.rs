//! Tasks in Cargo.toml, through toml_edit: reading them with positions, and writing new ones.

pub mod edit;
mod layers;
mod read;
mod resolve;
pub mod table;

pub use read::to_json;
pub use resolve::{Catalog, Overrides, verify_name};
