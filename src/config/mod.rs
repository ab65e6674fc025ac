//! The tasks in Cargo.toml: reading them, merging their layers, and writing new ones.

mod catalog;
pub mod edit;
pub mod flags;
mod goal;
mod layers;
mod levels;
mod merge;
mod metric;
mod overrides;
mod parent;
mod read;
pub mod removal;
mod schema;
mod table;
mod terms;
mod validate;
mod values;

pub use catalog::Catalog;
pub use edit::without_test_features;
pub use levels::kind_to_allow;
pub use overrides::{Overrides, is_sandbox_off_here};
pub use parent::Parent;
pub use schema::schema;
pub use terms::Terms;
pub use validate::{package_named, verify_name};
