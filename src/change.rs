//! Trees and the differences between them, as plain data.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The full hash of a git object.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Id(pub String);

impl Id {
    pub fn short(&self) -> &str {
        self.0.get(..8).unwrap_or(&self.0)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    File,
    Executable,
    Link,
    Submodule,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub id: Id,
    pub mode: Mode,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: String,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl Change {
    pub fn verb(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        }
    }
}

/// The size of one file's change, with renames followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileStat {
    pub path: String,
    pub added: usize,
    pub removed: usize,
    pub is_new: bool,
}

/// The files of one tree.
pub trait Files {
    /// Names the content of the file at `path`, if there is one.
    fn id(&self, path: &str) -> Option<Id>;
    fn text(&self, path: &str) -> Option<String>;
}

#[cfg(test)]
impl Files for std::collections::BTreeMap<String, String> {
    fn id(&self, path: &str) -> Option<Id> {
        self.text(path).map(Id)
    }

    fn text(&self, path: &str) -> Option<String> {
        self.get(path).cloned()
    }
}
