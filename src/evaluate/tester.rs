//! All that the policy on reruns and on the proof needs of cargo.

use anyhow::Result;

use crate::cargo::{Outcomes, TestPlan, Tests};
use crate::model::evidence::Evidence;
use crate::model::id::TreeId;
use crate::model::layout::TargetId;
use crate::model::progress::Progress;

pub trait Tester {
    /// Puts the tree into the checkout, and builds nothing.
    fn put(&mut self, tree: &TreeId) -> Result<()>;

    /// Builds all of the tree, and runs the tests that the plan wants.
    fn test(&mut self, tree: &TreeId, plan: &TestPlan) -> Result<Evidence>;

    /// Runs tests of the last build again, with no other test binary running.
    fn rerun(&mut self, by: By, target: &TargetId, tests: Tests) -> Result<Outcomes>;

    /// Clears away what the tests wrote, so that none passes on what its first run left.
    fn clean(&mut self) -> Result<()>;

    /// Has plain `cargo test` run all tests but those with these labels, in a new checkout.
    fn test_afresh(&mut self, tree: &TreeId, left_out: Vec<String>) -> Result<Evidence>;

    fn uses_own_runner(&self) -> bool;

    /// From now on `cargo test` runs the tests.
    fn leave_to_cargo(&mut self);

    /// Returns whether the target's doctests were being compiled as one program.
    fn stop_merging(&mut self, target: &TargetId) -> bool;

    fn progress(&self) -> &dyn Progress;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum By {
    /// Whichever runner the task has.
    Us,
    Cargo,
    /// Our runner, with the test binary that was kept from the checkpoint's build. If there is none,
    /// there are no outcomes.
    PinnedBinary,
}
