//! Keeps the rustdoc calls that cargo has shown us, so that the next build need not end, and cargo
//! need not be asked again, before the doctests start.

use std::collections::BTreeMap;

use cargo_metadata::BuildScript;

use super::doctests::Doctests;
use super::messages::Build;
use super::test_program::{TestProgram, TestPrograms};
use super::workspace::Workspace;
use crate::model::layout::TargetId;

#[derive(Default)]
pub struct DoctestCache(BTreeMap<TargetId, Known>);

/// A call, with all that cargo derives it from.
struct Known {
    doctests: Doctests,
    workspace: Workspace,
    script: Option<BuildScript>,
}

impl DoctestCache {
    pub fn keep(&mut self, programs: &TestPrograms, workspace: &Workspace, build: &Build) {
        for (target, program) in programs {
            if let TestProgram::Doctests(doctests) = program {
                let known = Known {
                    doctests: Doctests::clone(doctests),
                    workspace: workspace.clone(),
                    script: build.scripts.get(&target.package).cloned(),
                };
                self.0.insert(target.clone(), known);
            }
        }
    }

    /// The calls that still hold, and whose libraries this build has brought up to date. That rules
    /// out a proc macro, which cargo builds once more for its doctests.
    pub fn ready_after(&self, build: &Build, workspace: &Workspace) -> Vec<&Doctests> {
        let mut ready = Vec::new();
        for (target, known) in &self.0 {
            let mut libraries = known.doctests.libraries().iter();
            if known.workspace.is_clone_of(workspace)
                && known.script.as_ref() == build.scripts.get(&target.package)
                && libraries.all(|stem| build.file_stems.contains(stem))
            {
                ready.push(&known.doctests);
            }
        }
        ready
    }
}
