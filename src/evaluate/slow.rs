//! Leaves the tests of `slow` to the proof, unless the quick verdict has a need for one.

use std::collections::BTreeSet;

use super::baseline::Baseline;
use super::evaluation::Evaluation;
use crate::cargo::is_whole_process;
use crate::model::inventory::Inventory;

use crate::model::task::Selection;
use crate::model::test_id::TestId;

/// The names of tests, and the goal's filters, that run even if they are slow. None leaves again, or it would seem to be lost.
#[derive(Default)]
pub struct Joined(BTreeSet<String>);

impl Joined {
    /// Takes in the tests that have failed, that the goal names, or that the run has written.
    pub fn add_those_needed(&mut self, baseline: &Baseline, source: &Evaluation) {
        let (goal, old) = (&baseline.task().conditions, tests_in(baseline.inventory()));
        let revised = BTreeSet::from_iter(source.revisions.iter().map(|it| it.old.name()));
        let is_needed = |test: &TestId| {
            !old.contains(test)
                || revised.contains(test.short_name())
                || (goal.names_tests() && goal.is_goal_test(test))
        };
        let failed = baseline
            .results()
            .tests
            .iter()
            .filter(|(_, status)| status.is_failure());
        self.0.extend(failed.map(|(test, _)| test.name.clone()));
        self.0.extend(
            baseline
                .start
                .failed_since
                .iter()
                .chain(&goal.tests)
                .cloned(),
        );
        self.0.extend(
            tests_in(&source.inventory)
                .into_iter()
                .filter(is_needed)
                .map(|it| it.name),
        );
    }

    /// After a crash it is unknown which test to blame, so all of that target's join.
    pub fn add_failures(&mut self, evaluation: &Evaluation) {
        for (test, result) in evaluation.evidence.failures() {
            self.0.insert(test.name.clone());
            if is_whole_process(&result.label) {
                let all = tests_in(&evaluation.inventory).into_iter();
                self.0
                    .extend(all.filter(|it| it.target == test.target).map(|it| it.name));
            }
        }
    }

    /// The filters of `skip`, and more for the slow tests.
    pub fn filters_to_skip(&self, selection: &Selection, tests: &BTreeSet<TestId>) -> Vec<String> {
        let runs = |test: &&TestId| !selection.is_slow(test) || self.0.contains(&test.name);
        let running = Vec::from_iter(tests.iter().filter(runs).map(|it| &it.name).chain(&self.0));
        // A filter matches parts of names. Where it would match too much, the slow tests are named.
        let hides_nothing = |filter: &&String| !running.iter().any(|name| name.contains(*filter));
        let whole = Vec::from_iter(selection.slow.iter().filter(hides_nothing));
        let others = tests.iter().filter(|it| {
            it.target.is_test_binary()
                && !runs(it)
                && !whole.iter().any(|filter| it.matches(filter))
        });
        let named = others.map(|it| &it.name).filter(hides_nothing);
        selection
            .skip
            .iter()
            .chain(whole.iter().copied())
            .chain(named)
            .cloned()
            .collect()
    }
}

/// Those that appear in the source.
pub fn tests_in(inventory: &Inventory) -> BTreeSet<TestId> {
    let targets = inventory.layout.targets();
    targets
        .flat_map(|(package, target)| inventory.tests_of(package, target))
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::layout::{BuiltAs, TargetId, TargetKind};

    proptest! {
        #![proptest_config(crate::util::seeded::config())]

        #[test]
        fn only_slow_tests_that_have_not_joined_are_skipped(
            names in prop::collection::vec(("[ab]{1,2}", "[abc]{1,4}", any::<bool>()), 0..8),
            slow in prop::collection::vec("[ab]{1,2}", 0..3),
        ) {
            let id = |target: &str, name: &str| TestId {
                target: TargetId { package: "p".into(), kind: TargetKind::Test, name: target.into(), built_as: BuiltAs::Tests, configuration: None },
                name: name.into(),
            };
            let tests = BTreeSet::from_iter(names.iter().map(|(target, name, _)| id(target, name)));
            let joined = Joined(names.iter().filter(|it| it.2).map(|it| it.1.clone()).collect());
            let selection = Selection { slow, ..Selection::default() };
            let skip = joined.filters_to_skip(&selection, &tests);
            let must_run = |it: &TestId| !selection.is_slow(it) || joined.0.contains(&it.name);
            for test in &tests {
                let is_part_of_one_that_runs = tests.iter().any(|it| must_run(it) && it.matches(&test.name));
                let is_skipped = skip.iter().any(|it| test.matches(it));
                prop_assert_eq!(is_skipped, !is_part_of_one_that_runs, "{}", test);
            }
        }
    }
}
