//! Runs some tests of any tree in a scratch checkout, with no rules and no verdict.

use anyhow::Result;

use super::reruns;
use super::tester::Tester;
use crate::cargo::{TestPlan, Wants};
use crate::model::evidence::Evidence;
use crate::model::id::TreeId;
use crate::model::task::Task;
use crate::worktree::{Scratch, WorkingCopy};

pub fn probe(
    tester: &mut Tester,
    copy: &mut WorkingCopy<Scratch>,
    task: &Task,
    tree: &TreeId,
    wants: Wants,
) -> Result<Evidence> {
    copy.switch_as_committed(tree)?;
    copy.begin_tests()?;
    let mut evidence = tester.test(copy, task, &TestPlan::of(wants))?;
    reruns::retry_failures_once(tester, task, &mut evidence)?;
    copy.discard_writes(tester.workspace())?;
    Ok(evidence)
}
