//! The test binaries and the doctests of one build.

use std::time::Duration;

use anyhow::Result;

use super::doctests::Doctests;
use super::messages::Build;
use super::outcome::Outcomes;
use super::run_options::{RunOptions, Tests};
use super::rustdoc;
use super::test_binary::TestBinary;
use super::workspace::Workspace;
use crate::model::evidence::{Diagnostic, Evidence, TargetState};
use crate::model::layout::TargetId;
use crate::model::task::Selection;

/// Whatever runs the tests of one target.
#[derive(Clone)]
pub enum Program {
    Binary(Box<TestBinary>),
    Doctests(Box<Doctests>),
}

impl Program {
    pub fn target(&self) -> &TargetId {
        match self {
            Program::Binary(binary) => &binary.target,
            Program::Doctests(doctests) => &doctests.target,
        }
    }

    pub fn run(&self, tests: Tests, options: RunOptions) -> Result<Outcomes> {
        match self {
            Program::Binary(binary) => binary.run(tests, options),
            Program::Doctests(doctests) => doctests.run(tests, options),
        }
    }
}

pub fn binaries(workspace: &Workspace, build: &Build, built: &Evidence) -> Result<Vec<Program>> {
    let mut binaries = Vec::new();
    for (target, artifact) in &build.artifacts {
        if let Some(executable) = &artifact.executable
            && target.is_test_binary()
            && built.state(target) == Some(TargetState::Built)
        {
            let binary = TestBinary::new(workspace, target, executable, build)?;
            binaries.push(Program::Binary(Box::new(binary)));
        }
    }
    Ok(binaries)
}

#[derive(Default)]
pub struct DoctestSearch {
    pub found: Vec<Program>,
    pub error: Option<Diagnostic>,
}

/// Those of the libraries that have been built.
pub fn doctests(
    workspace: &Workspace,
    selection: &Selection,
    built: &Evidence,
    timeout: Duration,
) -> Result<DoctestSearch> {
    let mut search = rustdoc::find_doctests(workspace, selection, timeout)?;
    if search.is_err() && !built.everything_builds() {
        // One broken library would hide the doctests of all the others.
        let libraries = built.built_targets().filter(|it| it.is_doctests());
        let without_broken = Selection {
            packages: libraries.map(|it| it.package.clone()).collect(),
            ..selection.clone()
        };
        search = rustdoc::find_doctests(workspace, &without_broken, timeout)?;
    }
    let (found, error) = match search {
        Ok(found) => (found, None),
        Err(stderr) => {
            let error = Diagnostic::of_cargo("`cargo test --doc` failed".into(), stderr);
            (Vec::new(), Some(error))
        }
    };
    let found = Vec::from_iter(found.into_iter().map(|it| Program::Doctests(Box::new(it))));
    Ok(DoctestSearch { found, error })
}
