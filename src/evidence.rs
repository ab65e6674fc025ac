//! What cargo and git showed about one tree, as plain data.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::change::Id;
use crate::layout::TargetId;
use crate::reason::Reason;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestId {
    pub target: TargetId,
    /// As libtest lists it, but a doctest has its position within the item instead of a line.
    pub name: String,
}

impl TestId {
    /// The name without the file and modules, which stays when the test moves.
    pub fn leaf(&self) -> &str {
        let item = self
            .name
            .rsplit_once(" - ")
            .map_or(&*self.name, |(_, item)| item);
        item.rsplit_once("::").map_or(item, |(_, leaf)| leaf)
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name, self.target)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Passed,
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

    pub fn words(self) -> &'static str {
        match self {
            Status::Passed => "passes",
            Status::Failed => "fails",
            Status::TimedOut => "hangs",
            Status::Exited => "ends the process with status 0 before it finishes",
            Status::Ignored => "is ignored",
        }
    }
}

/// Whose test it is, which decides whether it may change or go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Start,
    /// The start commit had it, and `edit-tests` covers it.
    Editable,
    Run,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TestResult {
    pub status: Status,
    /// The name that its harness knows it by.
    pub label: String,
    /// What a failing test printed.
    pub output: String,
    /// Taken over from the checkpoint, since the diff cannot reach it.
    pub carried: bool,
    /// It gave different results on the same code.
    pub flaky: bool,
    pub owner: Owner,
    pub file: Option<String>,
    pub line: Option<usize>,
    /// A hash of its syntax, unless a macro generates it.
    pub syntax: Option<u64>,
}

impl TestResult {
    pub fn new(status: Status) -> TestResult {
        TestResult {
            status,
            label: String::new(),
            output: String::new(),
            carried: false,
            flaky: false,
            owner: Owner::Start,
            file: None,
            line: None,
            syntax: None,
        }
    }
}

pub type Results = BTreeMap<TestId, TestResult>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetState {
    /// It builds, and if it has tests their results are in.
    Built,
    /// It or something that it needs does not build.
    Broken,
    /// The run stopped early, at a regression elsewhere.
    NotRun,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub target: Option<TargetId>,
    pub file: Option<String>,
    pub line: Option<usize>,
    pub summary: String,
    pub rendered: String,
}

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub tree: Id,
    pub targets: BTreeMap<TargetId, TargetState>,
    pub errors: Vec<Diagnostic>,
    pub tests: Results,
    /// The tests that the source shows in targets that do not build.
    pub unbuilt: BTreeSet<TestId>,
    /// The conditions besides tests that do not hold.
    pub unmet: Vec<Reason>,
    /// The conditions of earlier stages that do not hold.
    pub unmet_earlier: Vec<Reason>,
    /// Tracked files that the build or the tests wrote to.
    pub rewritten: BTreeSet<String>,
    /// Files that a fresh clone would not have, which were out of sight while this was gathered.
    pub hidden: Vec<String>,
}

impl Evidence {
    pub fn passing(&self) -> usize {
        self.tests
            .values()
            .filter(|result| result.status == Status::Passed)
            .count()
    }

    /// The tests that have a result and are not ignored.
    pub fn active(&self) -> usize {
        self.tests
            .values()
            .filter(|result| result.status != Status::Ignored)
            .count()
    }

    pub fn broken(&self) -> impl Iterator<Item = &TargetId> {
        self.targets
            .iter()
            .filter(|(_, state)| **state == TargetState::Broken)
            .map(|(id, _)| id)
    }

    pub fn is_full_run(&self) -> bool {
        !self.tests.values().any(|result| result.carried)
            && !self
                .targets
                .values()
                .any(|state| *state == TargetState::NotRun)
    }

    pub fn flaky(&self) -> impl Iterator<Item = &TestId> {
        self.tests
            .iter()
            .filter(|(_, result)| result.flaky)
            .map(|(id, _)| id)
    }
}

/// How things stood at the start of a run. The journal stores this type.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    #[serde(with = "as_pairs")]
    pub tests: BTreeMap<TargetId, BTreeMap<String, Status>>,
    pub broken: BTreeSet<TargetId>,
    pub rewritten: BTreeSet<String>,
}

impl Baseline {
    pub fn of(evidence: &Evidence) -> Baseline {
        let mut baseline = Baseline {
            tests: BTreeMap::new(),
            broken: evidence.broken().cloned().collect(),
            rewritten: evidence.rewritten.clone(),
        };
        for (id, result) in &evidence.tests {
            baseline.set(id, result.status);
        }
        baseline
    }

    pub fn set(&mut self, id: &TestId, status: Status) {
        self.tests
            .entry(id.target.clone())
            .or_default()
            .insert(id.name.clone(), status);
    }

    pub fn status(&self, id: &TestId) -> Option<Status> {
        self.tests.get(&id.target)?.get(&id.name).copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = (TestId, Status)> {
        self.tests.iter().flat_map(|(target, tests)| {
            tests.iter().map(|(name, status)| {
                (
                    TestId {
                        target: target.clone(),
                        name: name.clone(),
                    },
                    *status,
                )
            })
        })
    }
}

/// JSON keys are strings, so a map with other keys is stored as a list of pairs.
mod as_pairs {
    use super::*;

    pub fn serialize<K: Serialize, V: Serialize, S: serde::Serializer>(
        map: &BTreeMap<K, V>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.collect_seq(map)
    }

    pub fn deserialize<'de, K, V, D>(from: D) -> Result<BTreeMap<K, V>, D::Error>
    where
        K: Deserialize<'de> + Ord,
        V: Deserialize<'de>,
        D: serde::Deserializer<'de>,
    {
        Ok(Vec::<(K, V)>::deserialize(from)?.into_iter().collect())
    }
}
