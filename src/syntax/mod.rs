//! Rust source as syntax, through syn: blind to formatting and comments. Pure.

mod chunks;
mod doctests;
mod inventory;
mod marks;
mod names;
mod outline;
mod tokens;

pub use inventory::{Inventory, Outlines, SourceFile};
pub use marks::{Mark, MarkKind};
pub use outline::{Item, ItemKind};
pub use tokens::fingerprint_of;
