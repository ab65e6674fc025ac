//! What measuring has shown.

use crate::model::id::TreeId;

/// The number of one tree.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Measurement {
    pub value: f64,
    /// The mean difference between two samples in a row. It is 0 for a measure that does not vary.
    pub noise: f64,
}

impl Measurement {
    pub fn exact(value: f64) -> Measurement {
        Measurement { value, noise: 0.0 }
    }

    pub fn varies(self) -> bool {
        self.noise > 0.0
    }
}

/// How one tree compares with another. A difference that does not beat the noise is none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Difference {
    Gain,
    Loss,
    Neither,
}

/// How far a run has come. `best` leaves `start` only by a difference that beats the noise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Standing {
    pub start: Measurement,
    pub best: Measurement,
}

impl Standing {
    /// After a tree was compared with the start.
    pub fn against_start(start: Measurement, change: Difference, tree: Measurement) -> Standing {
        let best = if change == Difference::Neither {
            start
        } else {
            tree
        };
        Standing { start, best }
    }
}

/// A measured tree, and the standing once that tree is taken into account.
#[derive(Clone, Debug)]
pub struct Reading {
    pub standing: Standing,
    /// The tree that the next attempt is compared with.
    pub best_tree: TreeId,
    pub measurement: Measurement,
    /// Whether this tree beat the one that it was compared with.
    pub has_gained: bool,
    /// What the command printed for this tree.
    pub output: String,
}
