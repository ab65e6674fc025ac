//! A change to a test, a doctest, a helper or a data file of the start commit.

use std::collections::HashMap;

use crate::model::outline::{Doctest, Fingerprint, Item, ItemKind};
use crate::model::path::RepoPath;

/// What became of old test code, going by its syntax. The mildest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// Its code is the same, wherever it stands now.
    Same,
    /// It has only gained statements, rows or lines.
    Extended,
    /// It is reworded, and has every assertion, input and expected value that it had.
    Adapted,
    Edited,
    /// It is gone, or stands where it no longer runs.
    Removed,
}

#[derive(Clone)]
pub enum TestCode {
    Item(Box<Item>),
    Doctest(Doctest),
    Data,
}

/// Test code as one tree has it.
#[derive(Clone)]
pub struct Version {
    pub path: RepoPath,
    pub code: TestCode,
    pub text: String,
    pub fingerprint: Fingerprint,
}

impl Version {
    pub fn item(&self) -> Option<&Item> {
        match &self.code {
            TestCode::Item(item) => Some(item),
            TestCode::Doctest(_) | TestCode::Data => None,
        }
    }

    /// For a doctest, the name of the item that it documents. A data file has none.
    pub fn name(&self) -> &str {
        match &self.code {
            TestCode::Item(item) => &item.name,
            TestCode::Doctest(doctest) => &doctest.item,
            TestCode::Data => "",
        }
    }

    pub fn line(&self) -> Option<usize> {
        match &self.code {
            TestCode::Item(item) => Some(item.line),
            TestCode::Doctest(doctest) => Some(doctest.line),
            TestCode::Data => None,
        }
    }

    /// Whether it has a result of its own. Anything else supports other tests.
    pub fn is_test(&self) -> bool {
        match &self.code {
            TestCode::Item(item) => item.kind == ItemKind::Test,
            TestCode::Doctest(_) => true,
            TestCode::Data => false,
        }
    }
}

#[derive(Clone)]
pub struct Revision {
    pub old: Version,
    pub new: Option<Version>,
    pub fate: Fate,
    /// The `cfg` conditions and the like that it has gained, and that may keep it from running.
    pub new_gates: Vec<String>,
    /// Whether the old version uses something that the run has renamed or given another signature.
    pub uses_changed_api: bool,
    /// The names from outside the project that it has given up. The compiler has to say that each is gone.
    pub foreign_names: Vec<String>,
}

impl Revision {
    /// A gate that no configuration could open, such as `ignore`.
    pub fn closed_gate(&self) -> Option<&String> {
        self.new_gates.iter().find(|gate| !gate.starts_with("cfg"))
    }

    /// Whether the syntax alone shows that less is checked. Otherwise the tests have the last word.
    pub fn is_loss_by_syntax(&self) -> bool {
        self.fate >= Fate::Edited || self.closed_gate().is_some()
    }
}

/// Maps the fingerprint of each changed piece of test code to the one that it had at the start.
pub fn originals(revisions: &[Revision]) -> HashMap<Fingerprint, Fingerprint> {
    let mut originals = HashMap::new();
    for Revision { old, new, .. } in revisions {
        if let Some(new) = new
            .as_ref()
            .filter(|new| new.fingerprint != old.fingerprint)
        {
            originals.insert(new.fingerprint, old.fingerprint);
        }
    }
    originals
}
