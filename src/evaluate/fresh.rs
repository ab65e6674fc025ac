//! A checkout that has one tree, the user's own files, and nothing else.

use anyhow::{Result, anyhow};

use crate::cargo::{self, PlainRequest, TestPlan, Wants, Workspace};
use crate::checks::conditions::{Checkout, ScratchTests};
use crate::evaluate::baseline::Baseline;
use crate::evaluate::probe;
use crate::evaluate::tester::Tester;
use crate::git::Repo;
use crate::model::evidence::Evidence;
use crate::model::id::TreeId;
use crate::model::progress::Progress;
use crate::model::task::Task;
use crate::util::error::Interrupted;
use crate::worktree::{Access, Scratch, WorkingCopy, places};

/// What a fresh checkout is made from.
pub struct Source<'a, A> {
    /// The checkout that lends its objects, its refs and the user's untracked files.
    pub copy: &'a WorkingCopy<A>,
    pub workspace: Workspace,
    pub baseline: &'a Baseline,
    /// Whether the baseline's results are the start's own. In `check` they may be the tree's.
    pub knows_start: bool,
    /// The baseline's task, with the time limit that the quick verdict has measured.
    pub task: Task,
    pub progress: &'a dyn Progress,
}

impl<A: Access> Source<'_, A> {
    /// A second one that is open at the same time has to build dependencies of its own.
    pub fn check_out(&self, tree: &TreeId) -> Result<Fresh<'_>> {
        self.try_check_out(tree).map_err(|error| {
            if error.is::<Interrupted>() {
                return error;
            }
            anyhow!("could not set up a fresh checkout: {error:#}")
        })
    }

    /// Runs the whole suite of any tree, since one test may spoil things for another.
    pub fn test(&self, tree: &TreeId, left_out: Vec<String>) -> Result<Evidence> {
        self.check_out(tree)?.test_plainly(left_out)
    }

    fn try_check_out(&self, tree: &TreeId) -> Result<Fresh<'_>> {
        // It begins at the start, so that a manifest which the agent broke is a failed build, and
        // no fault of the set-up.
        let reach = self.task.outward_reach();
        let reach = reach.max(places::reach_of_manifests(self.copy.repo(), tree)?);
        let (mut copy, workspace) =
            WorkingCopy::scratch(self.copy, &self.workspace, self.baseline.tree(), reach)?;
        let mut tester = Tester::new(workspace, copy.tree(), self.progress);
        copy.switch_as_committed(tree)?;
        tester.refresh_workspace(&copy)?;
        Ok(Fresh {
            copy,
            tester,
            task: &self.task,
        })
    }
}

pub struct Fresh<'a> {
    copy: WorkingCopy<Scratch>,
    pub tester: Tester<'a>,
    task: &'a Task,
}

impl Fresh<'_> {
    /// Unlike `cargo test`, this goes on past a target that does not build.
    pub fn build(&mut self) -> Result<Evidence> {
        let only_build = TestPlan::of(&|_| false);
        let evidence = self.tester.test(&self.copy, self.task, &only_build)?;
        self.copy.repo().index().refresh()?;
        Ok(evidence)
    }

    /// Builds everything, and has plain `cargo test` run all tests but those with these labels.
    pub fn test_plainly(&mut self, left_out: Vec<String>) -> Result<Evidence> {
        let mut evidence = self.build()?;
        let request = PlainRequest {
            left_out,
            // Cargo runs all of a target's tests side by side, with no second try for a slow one.
            patience: self
                .task
                .limits
                .test_timeout
                .unwrap_or_default()
                .saturating_mul(2),
            build_timeout: self.tester.build_timeout(self.task),
            ..PlainRequest::for_all_of(&evidence)
        };
        self.tester.progress().step("Proving", "with `cargo test`");
        let results = cargo::test_plainly(self.tester.workspace(), &self.task.selection, &request)?;
        evidence.tests = results.tests;
        evidence.errors.extend(results.errors);
        Ok(evidence)
    }

    /// Clears away what the tests wrote, and returns the checkout for the other conditions.
    pub fn for_conditions(&mut self) -> Result<Checkout<'_>> {
        self.copy.discard_writes(self.tester.workspace())?;
        Ok(self.checkout())
    }

    pub fn checkout(&self) -> Checkout<'_> {
        Checkout {
            repo: self.copy.repo(),
            workspace: self.tester.workspace(),
            tree: self.copy.tree(),
            timeout: self.tester.build_timeout(self.task),
            progress: self.tester.progress(),
        }
    }
}

impl ScratchTests for Fresh<'_> {
    fn test(
        &mut self,
        make_tree: &dyn Fn(&Repo) -> Result<TreeId>,
        wants: Wants,
    ) -> Result<Evidence> {
        let tree = make_tree(self.copy.repo())?;
        probe::probe(&mut self.tester, &mut self.copy, self.task, &tree, wants)
    }
}
