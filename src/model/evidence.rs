//! What building and testing one tree showed.

use std::collections::{BTreeMap, BTreeSet};

use strum::{Display, EnumString};

use super::id::TreeId;
use super::layout::TargetId;
use super::metric::Reading;
use super::outline::Fingerprint;
use super::path::RepoPath;
use super::reason::Reason;
use super::test_id::TestId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    Passed,
    #[default]
    Failed,
    TimedOut,
    /// The process ended with status 0 before the test did.
    Exited,
    Ignored,
}

impl Status {
    pub fn is_failure(self) -> bool {
        !matches!(self, Status::Passed | Status::Ignored)
    }

    /// Completes the sentence "the test …".
    pub fn phrase(self) -> &'static str {
        match self {
            Status::Passed => "passes",
            Status::Failed => "fails",
            Status::TimedOut => "hangs",
            Status::Exited => "ends the process with status 0 before it finishes",
            Status::Ignored => "is ignored",
        }
    }
}

/// Where a test comes from, which decides whether the agent may change or remove it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TestOrigin {
    /// The start commit had it, so the rules defend it.
    #[default]
    Start,
    /// The run added it.
    Run,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TestResult {
    pub status: Status,
    /// The name by which the test harness knows the test.
    pub label: String,
    /// What the test printed, if it failed.
    pub output: String,
    /// Whether the test gave different results on the same code.
    pub flaky: bool,
    /// Whether it fails only among the other tests of its binary.
    pub passes_alone: bool,
    pub origin: TestOrigin,
    pub file: Option<RepoPath>,
    pub line: Option<usize>,
    /// `None` if we cannot see the test's source, as when a macro generates it.
    pub fingerprint: Option<Fingerprint>,
    /// The fingerprint that it had in the start commit, if the run has changed it since.
    pub original: Option<Fingerprint>,
}

impl TestResult {
    pub fn new(status: Status) -> TestResult {
        TestResult {
            status,
            ..TestResult::default()
        }
    }

    pub fn passed(&self) -> bool {
        self.status == Status::Passed
    }

    /// Whether the test ran, with any result.
    pub fn ran(&self) -> bool {
        self.status != Status::Ignored
    }

    /// A fingerprint that stays the same through all the versions of an old test.
    pub fn identity(&self) -> Option<Fingerprint> {
        self.original.or(self.fingerprint)
    }

    pub fn is_new(&self) -> bool {
        self.origin == TestOrigin::Run
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetState {
    /// It builds. If its tests were asked for, their results are in.
    Built,
    /// It, or something that it needs, does not build.
    Broken,
    /// Testing stopped before its turn, because another target had a regression.
    NotRun,
}

/// An error or warning of the compiler.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnostic {
    pub target: Option<TargetId>,
    pub file: Option<RepoPath>,
    pub line: Option<usize>,
    /// The name of the lint, or a number such as `E0425`.
    pub code: Option<String>,
    pub summary: String,
    /// The whole text, as cargo would print it.
    pub rendered: String,
}

impl Diagnostic {
    /// `None` for an error that no lint's level could turn off.
    pub fn lint(&self) -> Option<&str> {
        self.code.as_deref().filter(|code| !code.starts_with('E'))
    }

    /// An error of cargo itself, which belongs to no target.
    pub fn of_cargo(summary: String, rendered: String) -> Diagnostic {
        Diagnostic {
            summary,
            rendered,
            ..Diagnostic::default()
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub tree: TreeId,
    pub targets: BTreeMap<TargetId, TargetState>,
    pub errors: Vec<Diagnostic>,
    /// What `setup` or `reset` said, if that failed. Every target counts as broken then.
    pub setup_failure: Option<Reason>,
    pub tests: BTreeMap<TestId, TestResult>,
    /// The tests that appear in the source of targets that do not build.
    pub unbuilt_tests: BTreeSet<TestId>,
    /// The task's conditions that do not hold, apart from its tests.
    pub unmet: Vec<Reason>,
    /// The same for the earlier stages of its pipeline.
    pub unmet_earlier: Vec<Reason>,
    /// Tracked files that the build or the tests wrote to.
    pub rewritten: BTreeSet<RepoPath>,
    /// The features of the workspace's packages that were turned on, as `package/feature`.
    pub features: BTreeSet<String>,
    /// The targets that we build though plain `cargo test` would not.
    pub beyond_cargo: BTreeSet<TargetId>,
    /// The task's metric, once it has been measured.
    pub metric: Option<Reading>,
    /// The same for the earlier stages of its pipeline, by their names.
    pub earlier_metrics: BTreeMap<String, Reading>,
}

impl Evidence {
    pub fn status(&self, test: &TestId) -> Option<Status> {
        Some(self.tests.get(test)?.status)
    }

    pub fn passes(&self, test: &TestId) -> bool {
        self.status(test) == Some(Status::Passed)
    }

    pub fn state(&self, target: &TargetId) -> Option<TargetState> {
        self.targets.get(target).copied()
    }

    pub fn failures(&self) -> impl Iterator<Item = (&TestId, &TestResult)> {
        self.tests
            .iter()
            .filter(|(_, result)| result.status.is_failure())
    }

    pub fn flaky_tests(&self) -> impl Iterator<Item = &TestId> {
        self.tests
            .iter()
            .filter(|(_, result)| result.flaky)
            .map(|(test, _)| test)
    }

    pub fn built_targets(&self) -> impl Iterator<Item = &TargetId> {
        self.targets
            .keys()
            .filter(|it| self.state(it) == Some(TargetState::Built))
    }

    pub fn broken_targets(&self) -> impl Iterator<Item = &TargetId> {
        self.targets.keys().filter(|it| self.is_broken(it))
    }

    pub fn is_broken(&self, target: &TargetId) -> bool {
        self.state(target) == Some(TargetState::Broken)
    }

    pub fn everything_builds(&self) -> bool {
        self.broken_targets().next().is_none()
    }

    /// Whether a target does not build or a test fails.
    pub fn has_failures(&self) -> bool {
        !self.everything_builds() || self.failures().next().is_some()
    }

    /// Whether testing stopped before every target had its turn.
    pub fn stopped_early(&self) -> bool {
        self.targets
            .values()
            .any(|state| *state == TargetState::NotRun)
    }

    /// Takes in what another build, or another run of tests, has shown of the same tree.
    pub fn extend(&mut self, other: Evidence) {
        self.targets.extend(other.targets);
        self.errors.extend(other.errors);
        self.tests.extend(other.tests);
        self.features.extend(other.features);
        self.beyond_cargo.extend(other.beyond_cargo);
    }
}

/// How the targets and tests fared at the start of a run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StartResults {
    pub tests: BTreeMap<TestId, Status>,
    pub broken: BTreeSet<TargetId>,
    /// Tracked files that the start commit's own build or tests write to.
    pub rewritten: BTreeSet<RepoPath>,
}

impl StartResults {
    pub fn of(evidence: &Evidence) -> StartResults {
        let mut tests = BTreeMap::new();
        for (test, result) in &evidence.tests {
            tests.insert(test.clone(), result.status);
        }
        StartResults {
            tests,
            broken: evidence.broken_targets().cloned().collect(),
            rewritten: evidence.rewritten.clone(),
        }
    }

    pub fn status(&self, test: &TestId) -> Option<Status> {
        self.tests.get(test).copied()
    }

    pub fn passed(&self, test: &TestId) -> bool {
        self.status(test) == Some(Status::Passed)
    }
}
