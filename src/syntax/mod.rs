//! Reads Rust source into the model's `Outline` and `Inventory`, blind to formatting and comments.
//!
//! The source may be broken, and much of it stands within macros. So most of the work is done on
//! tokens, and syn is asked only about the header of one item at a time.

mod assertions;
mod attribute;
mod chunks;
mod doctests;
mod edits;
mod exit;
mod fingerprint;
mod header;
mod imports;
mod inventory;
mod item;
mod lex;
mod marks;
mod names;
mod normal;
mod outline;
mod outlines;
mod references;
mod signs;
mod surroundings;
mod test_additions;
mod token;
mod values;

pub use assertions::asserts;
pub use edits::compare;
pub use fingerprint::{fingerprint_of, hash};
pub use inventory::read_inventory;
pub use lex::is_balanced;
pub use outlines::Outlines;
pub use signs::{Sign, SignKind, signs_in};
pub use test_additions::{TestAdditions, without_tests};
pub use values::{Value, values_in};
