//! `reproduce`: the run has added or changed a test so that it fails on the start commit's code and passes now.

use std::collections::BTreeSet;

use anyhow::Result;

use super::condition::{Candidate, Condition, Judgement, Probe, Tier};
use super::graft::{Graft, Support, doctest_holder};
use crate::cargo::Workspace;
use crate::model::change::Files;
use crate::model::evidence::{Evidence, StartResults, Status};
use crate::model::identity::revision::Revision;
use crate::model::identity::source::all_items;
use crate::model::outline::ItemKind;
use crate::model::reason::{Kind, Reason};
use crate::model::rules::Level;
use crate::model::task::Task;
use crate::model::test_id::TestId;
use crate::syntax;
use crate::util::error::refuse;
use crate::util::text;

pub const CONDITION: Condition = Condition {
    is_requested: |task| task.conditions.reproduce,
    describe,
    validate: Some(validate),
    tier: Tier::SecondBuild(check),
};

fn describe(_: &Task) -> Vec<String> {
    let line = "A new test shows the change: it fails on the code as it was at the start, \
                    or does not compile there and asserts a result, and passes now. An old test that you mend counts too.";
    vec![line.into()]
}

fn validate(task: &Task, _: &Workspace) -> Result<()> {
    if task.rules.level(Kind::CodeEdited, None) < Level::Forbid {
        return Ok(());
    }
    Err(refuse(
        "`reproduce` asks for a test that fails on the old code, and `code-edited` forbids any new code",
        "set `reproduce = false`, and give the task `checks` or a `metric`",
    ))
}

/// What the tests' results show to be missing, so that no dearer check need begin.
pub fn plainly_unmet(
    start: &StartResults,
    evidence: &Evidence,
    revisions: &[Revision],
) -> Option<Reason> {
    let has_none = new_tests(evidence).is_empty() && mended_tests(start, evidence).is_empty();
    (has_none && revisions.is_empty()).then(no_test_yet)
}

/// What a new test does on the start commit's code. The better it shows the change, the lower it
/// sorts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum OnOldCode {
    Fails,
    DoesNotCompile,
    /// It does not compile there, and would pass whatever the new code did.
    AssertsNothing,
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

/// The old tests that failed at the start or did not build, and that pass now as they were.
fn mended_tests<'a>(start: &StartResults, evidence: &'a Evidence) -> Vec<Trial<'a>> {
    let mut mended = Vec::new();
    for (test, result) in &evidence.tests {
        let on_old_code = match start.status(test) {
            Some(status) => status.is_failure().then_some(OnOldCode::Fails),
            None => start
                .broken
                .contains(&test.target)
                .then_some(OnOldCode::DoesNotCompile),
        };
        if result.passed() && !result.is_new() && result.original.is_none() {
            mended.extend(on_old_code.map(|result| Trial { result, test }));
        }
    }
    mended
}

/// Whether the test, or a helper that it reaches, can fail for a wrong result.
fn asserts_something(candidate: &Candidate, test: &TestId) -> Result<bool> {
    let result = &candidate.evidence.tests[test];
    let (Some(path), Some(line)) = (&result.file, result.line) else {
        // A macro makes this test, and we cannot see into that.
        return Ok(true);
    };
    let (files, texts) = (
        &candidate.inventory.files,
        candidate.repo.files(&candidate.evidence.tree)?,
    );
    let Some(own) = files.get(path) else {
        return Ok(true);
    };
    if test.target.is_doctests() {
        return Ok(own
            .doctest_at(line)
            .is_none_or(|it| syntax::asserts(&it.code) || it.flags.contains("should_panic")));
    }
    let mut others = Vec::from_iter(
        all_items(files).filter(|it| it.is_test_code() && it.file.shares_a_crate_with(own)),
    );
    let mut reached =
        Vec::from_iter(others.extract_if(.., |it| it.path == path && it.item.line == line));
    while let Some(found) = reached.pop() {
        let text = texts.text(found.path).unwrap_or_default();
        if syntax::asserts(text.get(found.item.range.clone()).unwrap_or_default()) {
            return Ok(true);
        }
        let is_helper = |kind: &ItemKind| !matches!(kind, ItemKind::Test | ItemKind::Module { .. });
        reached.extend(others.extract_if(.., |it| {
            is_helper(&it.item.kind) && found.item.words.contains(&it.item.name)
        }));
    }
    Ok(false)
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

fn check(_: &Task, candidate: &Candidate, probe: Probe) -> Result<Judgement> {
    let added = new_tests(candidate.evidence);
    let to_try = [added.clone(), changed_tests(candidate)].concat();
    let mut trials = Vec::new();
    if !to_try.is_empty() {
        trials = try_on_old_code(candidate, &to_try, probe)?;
    }
    // An old test that only follows a rename does not compile there either.
    trials.retain(|trial| trial.result == OnOldCode::Fails || added.contains(&trial.test));
    for trial in &mut trials {
        if trial.result == OnOldCode::DoesNotCompile && !asserts_something(candidate, trial.test)? {
            trial.result = OnOldCode::AssertsNothing;
        }
    }
    trials.extend(mended_tests(candidate.start_results, candidate.evidence));
    let remarks = evidence_in(&trials);
    if !remarks.is_empty() {
        return Ok(Judgement {
            unmet: None,
            remarks,
        });
    }
    let Some(best) = trials.iter().min() else {
        return Ok(Judgement::unmet(no_test_yet()));
    };
    let name = &best.test.name;
    let message = match best.result {
        OnOldCode::AssertsNothing => format!(
            "`{name}` uses new API and asserts nothing, so any code would pass it; have it check a result"
        ),
        OnOldCode::CannotBeTried => {
            format!("`{name}` cannot be carried over to the start commit's code; move it to tests/")
        }
        OnOldCode::Passes | OnOldCode::Fails | OnOldCode::DoesNotCompile => format!(
            "no new test fails on the start commit's code ({}), so none proves anything; add one \
             that fails without your change",
            text::listing(added.iter().map(|test| &test.name))
        ),
    };
    Ok(unmet(&message, name))
}

/// A sentence for the tests that failed on the start commit's code, and one for those that did not build there.
fn evidence_in(trials: &[Trial]) -> Vec<String> {
    let sentences = [
        (
            OnOldCode::Fails,
            "failed on the start commit's code and passes now",
        ),
        (
            OnOldCode::DoesNotCompile,
            "does not compile on the start commit's code, so shows new API only, unless that was the bug",
        ),
    ];
    let mut remarks = Vec::new();
    for (result, sentence) in sentences {
        let names = BTreeSet::from_iter(
            trials
                .iter()
                .filter(|it| it.result == result)
                .map(|it| &it.test.name),
        );
        remarks
            .extend((!names.is_empty()).then(|| format!("{sentence}: {}", text::listing(names))));
    }
    remarks
}

fn unmet(message: &str, test: &str) -> Judgement {
    Judgement::unmet(Reason::new(Kind::Reproduce, message).with_test(test))
}

fn try_on_old_code<'a>(
    candidate: &Candidate,
    added: &[&'a TestId],
    probe: Probe,
) -> Result<Vec<Trial<'a>>> {
    let graft = Graft::new(candidate, added)?;
    let mut run = |support| {
        let evidence = probe(&graft.write_tree(support)?, &|target| {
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
