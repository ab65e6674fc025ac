//! The setup of a run, as the journal stores it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::convert::{Name, Stored, stored_struct};
use super::task::Task;
use crate::model::event;
use crate::model::evidence::{self, Status};
use crate::model::id::CommitId;
use crate::model::layout::{self, BuiltAs, TargetKind};
use crate::model::path::RepoPath;
use crate::model::test_id::TestId;

stored_struct! {
    pub struct Setup for event::Setup {
        task: Task,
        layout: Layout,
        #[serde(rename = "baseline")]
        start_results: StartResults,
        origin: Origin,
        pipeline: String,
    }
}

stored_struct! {
    pub struct Origin for event::Origin {
        branch: Option<String>,
        commit: CommitId,
        work: CommitId,
    }
}

stored_struct! {
    pub struct Layout for layout::Layout {
        packages: Vec<Package>,
    }
}

stored_struct! {
    pub struct Package for layout::Package {
        name: String,
        folder: RepoPath,
        targets: Vec<Target>,
    }
}

stored_struct! {
    pub struct Target for layout::Target {
        kind: Name<TargetKind>,
        name: String,
        root: RepoPath,
        test: bool,
        doctest: bool,
        harness: bool,
        required_features: Vec<String>,
    }
}

stored_struct! {
    pub struct TargetId for layout::TargetId {
        package: String,
        kind: Name<TargetKind>,
        name: String,
        #[serde(rename = "role")]
        built_as: Name<BuiltAs>,
        configuration: Option<String>,
    }
}

stored_struct! {
    pub struct StartResults for evidence::StartResults {
        tests: TestsByTarget,
        broken: Vec<TargetId>,
        rewritten: Vec<RepoPath>,
    }
}

/// A list of pairs, since the keys of a JSON object can only be strings.
#[derive(Serialize, Deserialize)]
struct TestsByTarget(Vec<(TargetId, BTreeMap<String, Name<Status>>)>);

impl Stored<BTreeMap<TestId, Status>> for TestsByTarget {
    fn store(tests: &BTreeMap<TestId, Status>) -> TestsByTarget {
        let mut by_target: BTreeMap<&layout::TargetId, BTreeMap<_, _>> = BTreeMap::new();
        for (test, status) in tests {
            by_target
                .entry(&test.target)
                .or_default()
                .insert(test.name.clone(), Name::store(status));
        }
        let pairs = by_target
            .into_iter()
            .map(|(target, tests)| (TargetId::store(target), tests));
        TestsByTarget(pairs.collect())
    }

    fn load(self) -> BTreeMap<TestId, Status> {
        let mut tests = BTreeMap::new();
        for (target, statuses) in self.0 {
            let target = target.load();
            for (name, status) in statuses {
                tests.insert(
                    TestId {
                        target: target.clone(),
                        name,
                    },
                    status.load(),
                );
            }
        }
        tests
    }
}
