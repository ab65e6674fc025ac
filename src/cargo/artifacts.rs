//! The files that a build produced for the workspace's own targets.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::model::layout::TargetId;

#[derive(Default)]
pub struct Artifacts(BTreeMap<TargetId, Artifact>);

pub(super) struct Artifact {
    pub executable: Option<PathBuf>,
    pub files: Vec<PathBuf>,
}

impl Artifacts {
    /// Cargo may build one target twice, such as for the host and for another platform. Then the
    /// files add up, and the first executable stays.
    pub(super) fn add(&mut self, target: TargetId, artifact: Artifact) {
        if let Some(known) = self.0.get_mut(&target) {
            known.files.extend(artifact.files);
        } else {
            self.0.insert(target, artifact);
        }
    }

    pub(super) fn extend(&mut self, other: Artifacts) {
        for (target, artifact) in other.0 {
            self.add(target, artifact);
        }
    }

    pub(super) fn contains(&self, target: &TargetId) -> bool {
        self.0.contains_key(target)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&TargetId, &Artifact)> {
        self.0.iter()
    }
}
