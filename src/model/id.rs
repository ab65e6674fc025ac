//! The ids of git objects. Each kind has its own type, so a tree cannot be passed for a commit.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! object_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        ///
        /// It is written as its full hash. The default is empty and names no object.
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(hash: impl Into<String>) -> $name {
                $name(hash.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

object_id! {
    /// A commit.
    CommitId
}

object_id! {
    /// The files of a whole checkout.
    TreeId
}

object_id! {
    /// The content of one file.
    BlobId
}

impl CommitId {
    /// The start of the hash, for people to read.
    pub fn short(&self) -> &str {
        self.0.get(..8).unwrap_or(&self.0)
    }
}
