//! `reproduce`: the run has added or changed a test so that it fails on the start commit's code and passes now.

use anyhow::Result;

use super::condition::{Candidate, Condition, Judgement, ScratchTests, Tier};
use super::graft::{Graft, Support, doctest_holder};
use crate::cargo::Workspace;
use crate::model::evidence::{Evidence, Status};
use crate::model::identity::revision::Revision;
use crate::model::reason::{Kind, Reason};
use crate::model::rules::Level;
use crate::model::task::Task;
use crate::model::test_id::TestId;
use crate::util::error::refuse;
use crate::util::text;

pub struct Reproduce;

impl Condition for Reproduce {
    fn is_requested(&self, task: &Task) -> bool {
        task.conditions.reproduce
    }

    fn describe(&self, _: &Task) -> Vec<String> {
        let line = "A new test shows the change: it fails on the code as it was at the start, \
                    or does not compile there, and passes now.";
        vec![line.into()]
    }

    fn validate(&self, task: &Task, _: &Workspace) -> Result<()> {
        if task.rules.level(Kind::CodeEdited, None) < Level::Forbid {
            return Ok(());
        }
        Err(refuse(
            "`reproduce` asks for a test that fails on the old code, and `code-edited` forbids any new code",
            "set `reproduce = false`, and give the task `checks` or a `metric`",
        ))
    }

    fn is_plainly_unmet(&self, evidence: &Evidence, revisions: &[Revision]) -> Option<Reason> {
        (new_tests(evidence).is_empty() && revisions.is_empty()).then(no_test_yet)
    }

    fn tier(&self) -> Tier {
        Tier::SecondBuild(check)
    }
}

/// What a new test does on the start commit's code. The better it shows the change, the lower it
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
        if result.is_new() && result.passed() {
            added.push(test);
        }
    }
    added
}

/// The old tests that passed at the start and pass now, and whose code or data has changed.
fn changed_tests<'a>(candidate: &Candidate<'a>) -> Vec<&'a TestId> {
    let has_changed_support = candidate.revisions.iter().any(|it| !it.old.is_test());
    let mut changed = Vec::new();
    for (test, result) in &candidate.evidence.tests {
        let has_changed =
            result.original.is_some() || (has_changed_support && test.target.is_test_binary());
        let failed_at_start = candidate
            .start_results
            .status(test)
            .is_some_and(Status::is_failure);
        if has_changed && !result.is_new() && result.passed() && !failed_at_start {
            changed.push(test);
        }
    }
    changed
}

fn no_test_yet() -> Reason {
    let message = "no new test shows the change yet; add one that fails without it";
    Reason::new(Kind::Reproduce, message).with_test("(to be written)")
}

fn check(_: &Task, candidate: &Candidate, scratch: &mut dyn ScratchTests) -> Result<Judgement> {
    let added = new_tests(candidate.evidence);
    let mut trials = try_on_old_code(
        candidate,
        &[added.clone(), changed_tests(candidate)].concat(),
        scratch,
    )?;
    // An old test that only follows a rename does not compile there either.
    trials.retain(|trial| trial.result == OnOldCode::Fails || added.contains(&trial.test));
    let Some(best) = trials.iter().min() else {
        return Ok(Judgement::unmet(no_test_yet()));
    };
    let name = &best.test.name;
    let message = match best.result {
        OnOldCode::Fails => {
            return Ok(met(
                name,
                "shows the change: it fails on the start commit's code",
            ));
        }
        OnOldCode::DoesNotCompile => {
            let finding = "shows new API only: it does not compile on the start commit's code";
            return Ok(met(name, finding));
        }
        OnOldCode::CannotBeTried => {
            format!("`{name}` cannot be carried over to the start commit's code; move it to tests/")
        }
        OnOldCode::Passes => format!(
            "no new test fails on the start commit's code ({}), so none proves anything; add one \
             that fails without your change",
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
        let evidence = scratch.test_tree(&|repo| graft.write_tree(repo, support), &|target| {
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
