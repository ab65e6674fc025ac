//! What the steps that take a fresh checkout are given: the trial of old tests, measuring and the proof.

use super::baseline::Baseline;
use super::cargo_tester::CargoTester;

pub struct Parent<'a> {
    /// It makes the fresh checkouts.
    pub tester: &'a CargoTester<'a>,
    pub baseline: &'a Baseline,
    /// Whether the baseline's results are the start's own. In `check` they may be the tree's.
    pub knows_start: bool,
}
