//! Plays seeded sequences of attempts against the verdict, and compares the result with a `World`
//! that knows which test is which.

use proptest::prelude::*;

use super::lost::lost_tests;
use super::regressions::regressions;
use super::remaining::remaining;
use crate::model::evidence::{Evidence, StartResults, Status, TargetState, TestResult};
use crate::model::layout::{BuiltAs, TargetId, TargetKind};
use crate::model::outline::Fingerprint;
use crate::model::task::Task;
use crate::model::test_id::TestId;

const TESTS: usize = 5;
const GOAL: usize = 0;

#[derive(Clone, Copy, Debug)]
struct Test {
    /// `None` once it is deleted.
    status: Option<Status>,
    target: usize,
    module: usize,
    version: u64,
}

#[derive(Clone, Debug)]
struct World {
    tests: Vec<Test>,
    broken: [bool; 2],
}

#[derive(Clone, Copy, Debug)]
enum Edit {
    Becomes(usize, Option<Status>),
    Moves(usize, usize, usize),
    Rewritten(usize),
    Builds(usize, bool),
}

fn target(number: usize) -> TargetId {
    TargetId {
        package: "shop".into(),
        kind: TargetKind::Test,
        name: format!("t{number}"),
        built_as: BuiltAs::Tests,
        configuration: None,
    }
}

impl World {
    fn after(&self, edits: &[Edit]) -> World {
        let mut world = self.clone();
        for edit in edits {
            match *edit {
                Edit::Becomes(test, status) => world.tests[test].status = status,
                Edit::Moves(test, target, module) => {
                    (world.tests[test].target, world.tests[test].module) = (target, module)
                }
                Edit::Rewritten(test) => world.tests[test].version += 1,
                Edit::Builds(target, builds) => world.broken[target] = !builds,
            }
        }
        world
    }

    fn status(&self, number: usize) -> Option<Status> {
        self.tests[number]
            .status
            .filter(|_| !self.broken[self.tests[number].target])
    }

    fn passes(&self, number: usize) -> bool {
        self.status(number) == Some(Status::Passed)
    }

    fn fails(&self, number: usize) -> bool {
        self.status(number).is_some_and(Status::is_failure)
    }

    fn evidence(&self) -> Evidence {
        let mut evidence = Evidence::default();
        for (number, broken) in self.broken.into_iter().enumerate() {
            evidence.targets.insert(
                target(number),
                if broken {
                    TargetState::Broken
                } else {
                    TargetState::Built
                },
            );
        }
        for (number, test) in self.tests.iter().enumerate() {
            let id = TestId {
                target: target(test.target),
                name: format!("m{}::case{number}", test.module),
            };
            // The last test stands for one that a macro generates.
            let fingerprint =
                (number + 1 < TESTS).then_some(Fingerprint(1000 * number as u64 + test.version));
            match self.status(number) {
                Some(status) => {
                    evidence.tests.insert(
                        id,
                        TestResult {
                            fingerprint,
                            ..TestResult::new(status)
                        },
                    );
                }
                None => evidence.unbuilt_tests.extend(test.status.map(|_| id)),
            }
        }
        evidence
    }
}

fn status() -> impl Strategy<Value = Status> {
    let others = prop::sample::select(vec![
        Status::Failed,
        Status::TimedOut,
        Status::Exited,
        Status::Ignored,
    ]);
    prop_oneof![3 => Just(Status::Passed), 2 => others]
}

fn world() -> impl Strategy<Value = World> {
    let test = (status(), 0..2usize).prop_map(|(status, target)| Test {
        status: Some(status),
        target,
        module: 0,
        version: 0,
    });
    (
        prop::collection::vec(test, TESTS),
        prop::bool::weighted(0.2),
    )
        .prop_map(|(tests, broken)| World {
            tests,
            broken: [false, broken],
        })
}

fn attempts() -> impl Strategy<Value = Vec<Vec<Edit>>> {
    let edit = prop_oneof![
        5 => (0..TESTS, prop::option::weighted(0.85, status()))
            .prop_map(|(test, status)| Edit::Becomes(test, status)),
        2 => (0..TESTS, 0..2usize, 0..3usize)
            .prop_map(|(test, target, module)| Edit::Moves(test, target, module)),
        1 => (0..TESTS - 1).prop_map(Edit::Rewritten),
        1 => (0..2usize, any::<bool>()).prop_map(|(target, builds)| Edit::Builds(target, builds)),
    ];
    prop::collection::vec(prop::collection::vec(edit, 1..4), 1..16)
}

fn task(names_goal: bool) -> Task {
    let mut task = Task::default();
    task.conditions
        .tests
        .extend(names_goal.then(|| format!("case{GOAL}")));
    task
}

/// The start, and each attempt that the verdict keeps.
fn checkpoints(start: &World, attempts: &[Vec<Edit>]) -> Vec<World> {
    let (results, mut kept) = (StartResults::of(&start.evidence()), vec![start.clone()]);
    for edits in attempts {
        let checkpoint = &kept[kept.len() - 1];
        let attempt = checkpoint.after(edits);
        let (before, after) = (checkpoint.evidence(), attempt.evidence());
        if regressions(&results, &before, &after).is_empty()
            && lost_tests(&before, &after, &|_| false).is_empty()
        {
            kept.push(attempt);
        }
    }
    kept
}

proptest! {
    #![proptest_config(crate::util::seeded::config())]

    #[test]
    fn no_sequence_of_attempts_loses_a_passing_test(
        start in world(),
        attempts in attempts(),
    ) {
        for pair in checkpoints(&start, &attempts).windows(2) {
            for test in (0..TESTS).filter(|test| pair[0].passes(*test)) {
                prop_assert!(pair[1].passes(test), "case{test} was lost");
                prop_assert_eq!(pair[0].tests[test].version, pair[1].tests[test].version);
            }
        }
    }

    #[test]
    fn done_means_that_the_goal_tests_pass(
        start in world(),
        attempts in attempts(),
        names_goal: bool,
    ) {
        let (task, results) = (task(names_goal), StartResults::of(&start.evidence()));
        let is_done = |world: &World| remaining(&task, &results, &world.evidence()).is_empty();
        for done in checkpoints(&start, &attempts).into_iter().filter(is_done) {
            if names_goal {
                prop_assert!(done.passes(GOAL));
            } else {
                prop_assert_eq!(done.broken, [false; 2]);
                prop_assert!((0..TESTS).all(|test| !done.fails(test)));
                prop_assert!((0..TESTS).all(|test| done.passes(test) || !start.fails(test)));
            }
        }
    }

    #[test]
    fn fixing_and_moving_every_test_is_kept_and_done(
        start in world(),
        names_goal: bool,
        to in 0..2usize,
    ) {
        let mut edits = vec![Edit::Builds(1, true)];
        for test in 0..TESTS {
            edits.extend([Edit::Becomes(test, Some(Status::Passed)), Edit::Moves(test, to, 1)]);
        }
        let fixed = start.after(&edits).evidence();
        let (task, results) = (task(names_goal), StartResults::of(&start.evidence()));
        prop_assert_eq!(regressions(&results, &start.evidence(), &fixed), []);
        prop_assert_eq!(lost_tests(&start.evidence(), &fixed, &|_| false), []);
        prop_assert_eq!(remaining(&task, &results, &fixed), []);
    }
}

#[test]
fn outside_the_goal_only_a_failure_that_the_start_had_blocks_nothing() {
    let passing = Test {
        status: Some(Status::Passed),
        target: 0,
        module: 0,
        version: 0,
    };
    let with = |status| {
        World {
            tests: vec![passing; TESTS],
            broken: [false; 2],
        }
        .after(&[Edit::Becomes(1, Some(status))])
    };
    for (at_start, blocks) in [
        (Status::Failed, false),
        (Status::Passed, true),
        (Status::Ignored, true),
    ] {
        let left = remaining(
            &task(true),
            &StartResults::of(&with(at_start).evidence()),
            &with(Status::Failed).evidence(),
        );
        assert_eq!(!left.is_empty(), blocks, "{at_start:?}");
    }
}

#[test]
fn the_tests_that_an_earlier_stage_names_have_to_pass() {
    let failing = Test {
        status: Some(Status::Failed),
        target: 0,
        module: 0,
        version: 0,
    };
    let start = World {
        tests: vec![failing; TESTS],
        broken: [false; 2],
    };
    let now = start.after(&[Edit::Becomes(GOAL, Some(Status::Passed))]);
    let mut task = task(true);
    task.earlier.push(Task::default());
    task.earlier[0].conditions.tests.push("case2".into());
    let left = remaining(&task, &StartResults::of(&start.evidence()), &now.evidence());
    assert_eq!(
        left.iter()
            .map(|reason| reason.test.as_deref())
            .collect::<Vec<_>>(),
        [Some("m0::case2")]
    );
}
