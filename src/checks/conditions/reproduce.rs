//! `reproduce`: the run has added a test that fails on the start commit's code and passes now.

use anyhow::Result;

use super::condition::{Candidate, Condition, Judgement, ScratchTests, Tier};
use super::graft::{Graft, Support, doctest_holder};
use crate::model::evidence::{Evidence, Status, TestOrigin};
use crate::model::reason::{Kind, Reason};
use crate::model::task::Task;
use crate::model::test_id::TestId;
use crate::util::text;

pub struct Reproduce;

impl Condition for Reproduce {
    fn is_requested(&self, task: &Task) -> bool {
        task.conditions.reproduce
    }

    fn describe(&self, _: &Task) -> Vec<String> {
        let line = "A new test reproduces the bug: it fails on the code as it was at the start, \
                    and passes now.";
        vec![line.into()]
    }

    fn tier(&self) -> Tier {
        Tier::SecondBuild(check)
    }
}

/// What a new test does on the start commit's code. The better it shows the bug, the lower it
/// sorts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum OnOldCode {
    Fails,
    DoesNotCompile,
    CannotBeTried,
    Passes,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Trial<'a> {
    result: OnOldCode,
    test: &'a TestId,
}

impl Trial<'_> {
    fn shows_a_difference(&self) -> bool {
        matches!(self.result, OnOldCode::Fails | OnOldCode::DoesNotCompile)
    }
}

fn check(_: &Task, candidate: &Candidate, scratch: &mut dyn ScratchTests) -> Result<Judgement> {
    let added: Vec<&TestId> = candidate
        .evidence
        .tests
        .iter()
        .filter(|(_, result)| result.origin == TestOrigin::Run && result.passed())
        .map(|(test, _)| test)
        .collect();
    if added.is_empty() {
        let message = "no new test reproduces the bug yet; add one that fails without your fix";
        return Ok(unmet(message, "(to be written)"));
    }

    let mut trials = try_on_old_code(candidate, &added, scratch)?;
    trials.sort();
    let best = &trials[0];
    let name = &best.test.name;
    let message = match best.result {
        OnOldCode::Fails | OnOldCode::DoesNotCompile => {
            trials.retain(Trial::shows_a_difference);
            return confirm_on_new_code(candidate, &trials, scratch);
        }
        OnOldCode::CannotBeTried => {
            format!("`{name}` cannot be carried over to the start commit's code; move it to tests/")
        }
        OnOldCode::Passes => format!(
            "no new test fails on the start commit's code ({}), so none proves anything; add one \
             that fails without your fix",
            text::listing(added.iter().map(|test| &test.name))
        ),
    };
    Ok(unmet(&message, name))
}

fn unmet(message: &str, test: &str) -> Judgement {
    Judgement::unmet(Reason::new(Kind::Reproduce, message).with_test(test))
}

fn try_on_old_code<'a>(
    candidate: &Candidate,
    added: &[&'a TestId],
    scratch: &mut dyn ScratchTests,
) -> Result<Vec<Trial<'a>>> {
    let graft = Graft::new(candidate, added)?;
    let mut run = |support| {
        let evidence = scratch.test(&|repo| graft.write_tree(repo, support), &|target| {
            added.iter().any(|test| test.target == *target)
        })?;
        anyhow::Ok(read_trials(&evidence, added))
    };
    let mut trials = run(Support::Included)?;
    if !trials.iter().any(Trial::shows_a_difference) && graft.has_support() {
        // The fix itself may be in a manifest or a data file. Without those a test may well not
        // compile, so here only a failure counts.
        let bare = run(Support::LeftOut)?;
        trials.extend(
            bare.into_iter()
                .filter(|trial| trial.result == OnOldCode::Fails),
        );
    }
    Ok(trials)
}

fn read_trials<'a>(evidence: &Evidence, added: &[&'a TestId]) -> Vec<Trial<'a>> {
    let mut trials = Vec::new();
    for (position, &test) in added.iter().enumerate() {
        let found = if test.target.is_doctests() {
            let holder = doctest_holder(position);
            evidence
                .tests
                .iter()
                .find(|(other, _)| other.name.ends_with(&holder))
        } else {
            evidence.tests.get_key_value(test)
        };
        let result = match found {
            Some((_, found)) if found.output.contains("Couldn't compile the test") => {
                OnOldCode::DoesNotCompile
            }
            Some((_, found)) if found.status.is_failure() => OnOldCode::Fails,
            Some(_) => OnOldCode::Passes,
            None if evidence.is_broken(&test.target) => OnOldCode::DoesNotCompile,
            None => OnOldCode::CannotBeTried,
        };
        trials.push(Trial { result, test });
    }
    trials
}

/// A test that fails in any fresh checkout, with the fix or without, says nothing about the bug.
fn confirm_on_new_code(
    candidate: &Candidate,
    trials: &[Trial],
    scratch: &mut dyn ScratchTests,
) -> Result<Judgement> {
    let evidence = scratch.test(&|_| Ok(candidate.tree().clone()), &|target| {
        trials.iter().any(|trial| trial.test.target == *target)
    })?;
    let Some(proof) = trials
        .iter()
        .find(|trial| evidence.status(trial.test) == Some(Status::Passed))
    else {
        let name = &trials[0].test.name;
        let message = format!(
            "`{name}` does not pass in a fresh checkout even with your fix; make it independent of \
             this folder"
        );
        return Ok(unmet(&message, name));
    };
    let finding = if proof.result == OnOldCode::Fails {
        "reproduces the bug: it fails on the start commit's code"
    } else {
        "only fails to compile on the start commit's code, which shows new API and not \
         the bug itself"
    };
    Ok(Judgement {
        unmet: None,
        remarks: vec![format!("`{}` {finding}", proof.test.name)],
    })
}
