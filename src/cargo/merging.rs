//! Decides whose doctests the quick verdict compiles as one program.
//!
//! rustdoc does that only for edition 2024, and compiles and links each doctest of an older crate
//! by itself. Nearly all of those mean the same in either edition, so we ask for 2024. A failure is
//! confirmed in the crate's own edition, and so is every pass in the proof.

use std::collections::BTreeMap;

use crate::model::layout::TargetId;

/// The merged program takes about as long to build as this many single doctests.
const LEAST_DOCTESTS: usize = 6;

/// A library's first run is never merged, so the start's results are those that cargo would give.
#[derive(Default)]
pub struct Merging {
    is_on: BTreeMap<TargetId, bool>,
}

impl Merging {
    pub fn note_run(&mut self, target: &TargetId, doctests: usize) {
        if doctests >= LEAST_DOCTESTS {
            self.is_on.entry(target.clone()).or_insert(true);
        }
    }

    pub fn is_on(&self, target: &TargetId) -> bool {
        self.is_on.get(target) == Some(&true)
    }

    /// `note_run` will not turn it on again. Returns whether it was on.
    pub fn turn_off(&mut self, target: &TargetId) -> bool {
        self.is_on.insert(target.clone(), false) == Some(true)
    }
}
