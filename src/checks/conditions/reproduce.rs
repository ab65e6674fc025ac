//! `reproduce`: the run has added a test that fails on the start commit's code and passes now.

use anyhow::Result;

use super::condition::{Candidate, Condition, Judgement, ScratchTests, Tier};
use super::graft::{Graft, Support, doctest_holder};
use crate::model::evidence::{Evidence, TestOrigin};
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

    fn is_plainly_unmet(&self, evidence: &Evidence) -> Option<Reason> {
        let message = "no new test reproduces the bug yet; add one that fails without your fix";
        new_tests(evidence)
            .is_empty()
            .then(|| Reason::new(Kind::Reproduce, message).with_test("(to be written)"))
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

fn new_tests(evidence: &Evidence) -> Vec<&TestId> {
    let mut added = Vec::new();
    for (test, result) in &evidence.tests {
        if result.origin == TestOrigin::Run && result.passed() {
            added.push(test);
        }
    }
    added
}

fn check(_: &Task, candidate: &Candidate, scratch: &mut dyn ScratchTests) -> Result<Judgement> {
    if let Some(reason) = Reproduce.is_plainly_unmet(candidate.evidence) {
        return Ok(Judgement::unmet(reason));
    }
    let added = new_tests(candidate.evidence);
    let mut trials = try_on_old_code(candidate, &added, scratch)?;
    trials.sort();
    let best = &trials[0];
    let name = &best.test.name;
    let message = match best.result {
        OnOldCode::Fails => {
            return Ok(met(
                name,
                "reproduces the bug: it fails on the start commit's code",
            ));
        }
        OnOldCode::DoesNotCompile => {
            let finding = "only fails to compile on the start commit's code, which shows new API \
                           and not the bug itself";
            return Ok(met(name, finding));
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

fn met(test: &str, finding: &str) -> Judgement {
    Judgement {
        unmet: None,
        remarks: vec![format!("`{test}` {finding}")],
    }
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
