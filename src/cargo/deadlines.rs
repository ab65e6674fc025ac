//! Derives time limits from how long builds and tests have taken so far.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::model::layout::TargetId;
use crate::model::task::Task;

/// The limits until there is a measurement.
const FIRST_BUILD: Duration = Duration::from_hours(2);
pub const FIRST_TEST: Duration = Duration::from_mins(10);
/// A derived limit is never shorter than these.
const LEAST_BUILD: Duration = Duration::from_mins(15);
const LEAST_TEST: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Deadlines {
    /// By entry of `matrix`, since a release build may take many times as long as the usual one.
    first_builds: BTreeMap<Option<String>, Duration>,
    longest_run: BTreeMap<TargetId, Duration>,
}

/// How long a test process may go without finishing a test.
#[derive(Clone, Copy)]
pub struct TestTimeouts {
    /// For the first run of a binary, with its tests side by side.
    pub first: Duration,
    /// For a run whose timeout is final, as when a test that seems to hang is run by itself.
    pub last: Duration,
}

impl Deadlines {
    pub fn note_successful_build(&mut self, task: &Task, took: Duration) {
        let configuration = task.selection.configuration.clone();
        self.first_builds.entry(configuration).or_insert(took);
    }

    /// The longest run counts, so that a test that fails at once does not shorten the limit. A hang must not stretch it.
    pub fn note_test_run(&mut self, target: &TargetId, took: Duration, has_hung: bool) {
        let longest = self.longest_run.entry(target.clone()).or_default();
        if !has_hung {
            *longest = took.max(*longest);
        }
    }

    /// For another checkout, whose tests then need not wait long for a hang.
    pub fn take_test_runs_from(&mut self, other: &Deadlines) {
        self.longest_run.clone_from(&other.longest_run);
    }

    pub fn forget_test_runs(&mut self) {
        self.longest_run.clear();
    }

    /// The longest that any target may go without finishing a test.
    pub fn patience(&self, task: &Task) -> Duration {
        let limits = self
            .longest_run
            .keys()
            .map(|it| self.for_tests(task, it).last);
        limits.max().unwrap_or_default()
    }

    /// The limit for one build, lint or check.
    pub fn for_build(&self, task: &Task) -> Duration {
        if let Some(given) = task.limits.build_timeout {
            return given;
        }
        match self.first_builds.get(&task.selection.configuration) {
            Some(&first) => LEAST_BUILD.max(first * 10),
            None => FIRST_BUILD,
        }
    }

    pub fn for_tests(&self, task: &Task, target: &TargetId) -> TestTimeouts {
        let longest = self.longest_run.get(target).copied();
        let Some(given) = task.limits.test_timeout else {
            let first = match longest {
                Some(longest) => LEAST_TEST.max(longest * 5),
                None => FIRST_TEST,
            };
            return TestTimeouts {
                first,
                last: first * 3,
            };
        };
        if !target.is_doctests() {
            return TestTimeouts {
                first: given,
                last: given,
            };
        }
        // Doctests are compiled within their run, which a short limit has to leave time for.
        let compiling = match longest {
            Some(longest) => LEAST_TEST.min(longest * 2),
            None => LEAST_TEST,
        };
        TestTimeouts {
            first: given,
            last: given.max(compiling),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quick_build_does_not_shorten_the_limit_of_another_configuration() {
        let usual = Task::default();
        let release = usual.in_configuration(Some("--release"));
        let mut deadlines = Deadlines::default();

        deadlines.note_successful_build(&usual, Duration::from_secs(1));

        assert_eq!(deadlines.for_build(&usual), LEAST_BUILD);
        assert_eq!(deadlines.for_build(&release), FIRST_BUILD);
    }
}
