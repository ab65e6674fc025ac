//! Runs some tests of any tree in a scratch checkout, with no rules and no verdict.

use anyhow::Result;

use super::reruns;
use super::tester::Tester;
use crate::cargo::{TestPlan, Workspace};
use crate::checks::conditions::ScratchTests;
use crate::git::Repo;
use crate::model::evidence::Evidence;
use crate::model::id::TreeId;
use crate::model::layout::TargetId;
use crate::model::progress::Progress;
use crate::model::task::Task;
use crate::worktree::{Access, Scratch, WorkingCopy};

/// Picks the targets whose tests are to run.
pub type Wants<'a> = &'a (dyn Fn(&TargetId) -> bool + Sync);

pub fn probe(
    tester: &mut Tester,
    copy: &mut WorkingCopy<Scratch>,
    task: &Task,
    tree: &TreeId,
    wants: Wants,
) -> Result<Evidence> {
    copy.switch(tree)?;
    copy.begin_tests(tester.workspace())?;
    let mut evidence = tester.test(
        copy,
        task,
        &TestPlan {
            wants,
            stops_at: &|_, _| false,
        },
    )?;
    reruns::retry_failures_once(tester, task, &mut evidence)?;
    copy.end_tests()?;
    copy.discard_writes(tester.workspace())?;
    Ok(evidence)
}

/// The scratch checkout for conditions that need a second build. It stays warm for the whole run.
pub struct SecondCheckout<'a> {
    copy: WorkingCopy<Scratch>,
    tester: Tester<'a>,
}

/// Serves such conditions, and creates the checkout when the first of them asks for it.
pub struct SecondBuilds<'a, 'p, A> {
    pub checkout: &'a mut Option<SecondCheckout<'p>>,
    /// The working copy that holds the candidate, and its workspace.
    pub source: &'a WorkingCopy<A>,
    pub workspace: &'a Workspace,
    pub candidate: &'a TreeId,
    pub task: &'a Task,
    pub progress: &'p dyn Progress,
}

impl<A: Access> ScratchTests for SecondBuilds<'_, '_, A> {
    fn test(
        &mut self,
        make_tree: &dyn Fn(&Repo) -> Result<TreeId>,
        wants: Wants,
    ) -> Result<Evidence> {
        let SecondCheckout { copy, tester } = match self.checkout {
            Some(checkout) => checkout,
            None => {
                let (copy, workspace) =
                    WorkingCopy::scratch(self.source, self.workspace, self.source.tree())?;
                let tester = Tester::new(workspace, copy.tree(), self.progress);
                self.checkout.insert(SecondCheckout { copy, tester })
            }
        };
        let tree = make_tree(copy.repo())?;
        let evidence = probe(tester, copy, self.task, &tree, wants);
        // Held-out tests must not lie about while an agent works.
        copy.switch(self.candidate)?;
        evidence
    }
}
