//! The two tables of a manifest that can hold `metadata.ralph`.

use strum::{AsRefStr, Display};

/// The name in lower case is the table's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, AsRefStr, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Parent {
    Package,
    Workspace,
}
