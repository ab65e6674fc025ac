//! Every reason to run a test again, and the one function that does it.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::labels::passed;
use crate::cargo::{Outcomes, Tests};
use crate::evaluate::tester::By::{self, Cargo, PinnedBinary, Us};
use crate::evaluate::tester::Tester;
use crate::model::layout::TargetId;
use Awaits::{Failure, Pass};
use Company::{Alone, Others};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rerun {
    /// Does a test fail again that did not pass on the checkpoint either?
    OldFailure,
    /// The same for one that did, and so would cost the attempt.
    NewFailure,
    /// Does a test that passes by itself also pass among the others?
    AmongTheOthers,
    /// Does a test that fails with our runner pass with cargo?
    WithCargo,
    /// Does it pass with us too by now, so that it is only flaky?
    WithUs,
    /// Or does it always pass with cargo?
    AlwaysWithCargo,
    /// Does a new failure show on the checkpoint's test binary?
    OnPinnedCheckpoint,
    /// The same for a test that fails only among the others.
    AmongOthersOnPinnedCheckpoint,
    /// Does it show on a real build of the checkpoint?
    OnRebuiltCheckpoint,
    /// Does a pass on which done rests ever fail?
    AgainstLuck,
}

/// A wrong rollback costs only an iteration, so it gets little extra time.
const TO_BLAME: Duration = Duration::from_millis(100);
/// A wrong "complete" costs the user's trust, so it gets more.
const TO_BELIEVE: Duration = Duration::from_secs(1);

impl Rerun {
    /// The rounds beyond the least are run while the time lasts, so quick tests get more of them.
    fn row(self) -> (By, Company, Awaits, RangeInclusive<usize>, Duration) {
        match self {
            Rerun::OldFailure => (Us, Alone, Pass, 1..=1, TO_BLAME),
            Rerun::NewFailure => (Us, Alone, Pass, 1..=4, TO_BLAME),
            Rerun::AmongTheOthers => (Us, Others, Pass, 2..=5, TO_BELIEVE),
            Rerun::WithCargo => (Cargo, Others, Pass, 1..=1, TO_BLAME),
            Rerun::WithUs => (Us, Others, Pass, 1..=1, TO_BLAME),
            Rerun::AlwaysWithCargo => (Cargo, Others, Failure, 2..=2, TO_BLAME),
            Rerun::OnPinnedCheckpoint => (PinnedBinary, Alone, Failure, 1..=3, TO_BLAME),
            Rerun::AmongOthersOnPinnedCheckpoint => {
                (PinnedBinary, Others, Failure, 1..=3, TO_BLAME)
            }
            Rerun::OnRebuiltCheckpoint => (Us, Others, Failure, 1..=4, TO_BLAME),
            Rerun::AgainstLuck => (Us, Alone, Failure, 2..=6, TO_BELIEVE),
        }
    }

    /// Runs the tests until each has given the awaited result once, or the rounds are over.
    pub fn ask(
        self,
        tester: &mut dyn Tester,
        target: &TargetId,
        labels: &[String],
    ) -> Result<Answer> {
        let (by, company, awaits, rounds, time) = self.row();
        let (mut open, mut answer) = (labels.to_vec(), Answer::default());
        let began = Instant::now();
        for round in 0..*rounds.end() {
            if open.is_empty() || (round >= *rounds.start() && began.elapsed() >= time) {
                break;
            }
            // A pass is repeated among the same files, since other targets may have written them for it.
            if self != Rerun::AgainstLuck {
                tester.clean()?;
            }
            // Cargo runs all of a binary's tests in one process, and each doctest in one of its own.
            let tests = match company {
                Others if !target.is_doctests() => Tests::All,
                Others | Alone => Tests::Only(&open),
            };
            let mut outcomes = tester.rerun(by, target, tests)?;
            let is_awaited = |label: &mut String| passed(&outcomes, label) == (awaits == Pass);
            let found = Vec::from_iter(open.extract_if(.., is_awaited));
            outcomes.retain(|label, _| !answer.found.contains(label));
            answer.outcomes.extend(outcomes);
            answer.found.extend(found);
        }
        Ok(answer)
    }
}

enum Company {
    Alone,
    Others,
}

#[derive(PartialEq)]
enum Awaits {
    Pass,
    /// A test that has no outcome has not passed either.
    Failure,
}

#[derive(Default)]
pub struct Answer {
    /// The tests that gave the awaited result.
    pub found: Vec<String>,
    /// That result for those, and the last one for all others that ran.
    pub outcomes: Outcomes,
}

impl Answer {
    /// A test without an outcome did not build, which says nothing about it.
    pub fn has_failed(&self, label: &str) -> bool {
        self.found.iter().any(|it| it == label)
            && self
                .outcomes
                .get(label)
                .is_some_and(|it| it.status.is_failure())
    }
}
