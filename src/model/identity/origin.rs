//! Says whether a test that ran comes from the start commit, or was added by the run.

use std::collections::{HashMap, HashSet};

use super::revision::{self, Revision};
use crate::model::evidence::{Evidence, StartResults, TestOrigin, TestResult};
use crate::model::inventory::Inventory;
use crate::model::outline::Fingerprint;
use crate::model::path::RepoPath;
use crate::model::test_id::TestId;

/// The file of each test, doctest and test helper in the start commit's source.
pub struct StartTests(HashMap<Fingerprint, RepoPath>);

impl StartTests {
    pub fn of(start: &Inventory) -> StartTests {
        let mut files = HashMap::new();
        for (path, file) in &start.files {
            for item in file.test_items() {
                files.insert(item.fingerprint, path.clone());
            }
            for doctest in file.doctests() {
                files.insert(doctest.fingerprint, path.clone());
            }
        }
        StartTests(files)
    }

    /// Whether the start commit has a test with the very same source.
    pub fn has_source_of(&self, result: &TestResult) -> bool {
        result
            .fingerprint
            .is_some_and(|fingerprint| self.0.contains_key(&fingerprint))
    }

    /// Fills in the file, line, fingerprint and origin of every result.
    ///
    /// `results` is `None` while the start itself is being measured.
    pub fn identify(
        &self,
        results: Option<&StartResults>,
        revisions: &[Revision],
        now: &Inventory,
        evidence: &mut Evidence,
    ) {
        let mut departed = HashSet::new();
        for test in results.iter().flat_map(|results| results.tests.keys()) {
            if !evidence.tests.contains_key(test) {
                departed.insert(test.short_name());
            }
        }
        let tracer = Tracer {
            sources: self,
            results,
            departed,
            now,
        };
        let originals = revision::originals(revisions);
        for (test, result) in &mut evidence.tests {
            locate(now, test, result);
            result.original = result
                .fingerprint
                .and_then(|fingerprint| originals.get(&fingerprint).copied());
            result.origin = if tracer.is_old(test, result) {
                TestOrigin::Start
            } else {
                TestOrigin::Run
            };
        }
    }
}

fn locate(now: &Inventory, test: &TestId, result: &mut TestResult) {
    let location = match (&result.file, result.line) {
        (Some(file), Some(line)) if test.target.is_doctests() => {
            Some(now.locate_doctest(file, line))
        }
        _ => now.locate_test(&test.target, &test.name),
    };
    if let Some(location) = location {
        result.file = Some(location.file);
        result.line = location.line;
        result.fingerprint = location.fingerprint;
    }
}

/// Traces one tree's tests back to the start commit.
struct Tracer<'a> {
    sources: &'a StartTests,
    results: Option<&'a StartResults>,
    /// The short names of the tests that ran at the start and are no longer in their place.
    departed: HashSet<&'a str>,
    now: &'a Inventory,
}

impl Tracer<'_> {
    fn is_old(&self, test: &TestId, result: &TestResult) -> bool {
        if result.original.is_some() {
            return true;
        }
        let ran_at_start = self
            .results
            .is_none_or(|results| results.status(test).is_some());
        let may_have_moved = self.departed.contains(test.short_name());
        let mut broken_at_start = self.results.iter().flat_map(|results| &results.broken);

        let Some(fingerprint) = result.fingerprint else {
            // A macro generates this test, so we can go only by its name.
            return ran_at_start
                || may_have_moved
                || broken_at_start.any(|target| *target == test.target);
        };
        let Some(old_file) = self.sources.0.get(&fingerprint) else {
            // This source is new. Under an old name it replaces that test, except that a new
            // doctest takes over the name of the one that it was put before.
            return ran_at_start && !test.target.is_doctests();
        };
        let is_renumbered_doctest = test.target.is_doctests()
            && result.file.as_ref() == Some(old_file)
            && self.count_doctests(old_file, fingerprint) == 1;
        let could_not_run = broken_at_start.any(|target| target.package == test.target.package);
        // Otherwise the original is still in its place, and the run may drop this copy again.
        ran_at_start || is_renumbered_doctest || may_have_moved || could_not_run
    }

    fn count_doctests(&self, path: &RepoPath, fingerprint: Fingerprint) -> usize {
        let Some(file) = self.now.files.get(path) else {
            return 0;
        };
        file.doctests()
            .filter(|doctest| doctest.fingerprint == fingerprint)
            .count()
    }
}
