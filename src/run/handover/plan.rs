//! The stored plan. A later release may have to finish it, so the names in the JSON must stay.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::git::{Head, Repo};
use crate::journal::StoredRun;
use crate::model::id::{CommitId, TreeId};
use crate::util::files;

#[derive(Clone, Copy, PartialEq, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Command {
    Merge,
    Abort,
}

#[derive(Serialize, Deserialize)]
pub struct Handover {
    pub command: Command,
    /// The names of the last run's task and pipeline.
    pub task: String,
    pub pipeline: String,
    /// What is still to happen in this checkout.
    pub(super) checkout: Option<CheckoutMove>,
    /// The commit that has the work, once the checkout has moved for a merge.
    pub(super) merged_as: Option<CommitId>,
    /// The task and the id of each run that is to be closed afterwards.
    pub(super) runs: Vec<(String, String)>,
}

/// The files change first, then the index, and last the branch and HEAD.
#[derive(Serialize, Deserialize)]
pub struct CheckoutMove {
    /// Where HEAD is beforehand. It is `None` if an agent left it on a branch without commits.
    pub from: Option<Head>,
    /// The user's branch, as it is beforehand.
    pub onto: Head,
    /// The tracked files with the user's uncommitted work, before and after.
    pub files_before: TreeId,
    pub files_after: TreeId,
    pub last_step: LastStep,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LastStep {
    /// The branch stays where it is. The index is this saved one, or else the branch's files.
    GoBack { saved_index: Option<PathBuf> },
    /// The branch moves to this commit.
    Advance(CommitId),
    /// `git commit` makes the commit, so that the user's hooks and signing apply.
    Commit { tree: TreeId, message: String },
}

fn file(repo: &Repo) -> PathBuf {
    repo.checkout_store().join("handover.json")
}

impl CheckoutMove {
    /// No ref holds these objects, so git prunes them in the end.
    pub(super) fn is_possible(&self, repo: &Repo) -> bool {
        let target = match &self.last_step {
            LastStep::GoBack { .. } => repo.tree_of(&self.onto.commit),
            LastStep::Advance(commit) => repo.tree_of(commit),
            LastStep::Commit { tree, .. } => Ok(tree.clone()),
        };
        let is_whole = |tree: &TreeId| repo.entries(tree).is_ok();
        target.is_ok_and(|it| is_whole(&it))
            && is_whole(&self.files_before)
            && is_whole(&self.files_after)
    }
}

impl Handover {
    /// `last` is the run that the user has named, and is the last of `runs`.
    pub fn new<'a>(
        command: Command,
        last: &StoredRun,
        runs: impl IntoIterator<Item = &'a StoredRun>,
        checkout: Option<CheckoutMove>,
    ) -> Handover {
        let name = |run: &StoredRun| (run.folder.task().into(), run.folder.run_id().into());
        Handover {
            command,
            task: last.state.name().into(),
            pipeline: last.state.pipeline().into(),
            checkout,
            merged_as: None,
            runs: runs.into_iter().map(name).collect(),
        }
    }

    /// Whether this is what the command asks for, with that task or with none named.
    pub fn answers(&self, command: Command, name: Option<&str>) -> bool {
        self.command == command && name.is_none_or(|it| it == self.task || it == self.pipeline)
    }

    pub(super) fn load(repo: &Repo) -> Option<Handover> {
        files::read_json(&file(repo))
    }

    pub(super) fn store(&self, repo: &Repo) -> Result<()> {
        files::write_json_durably(&file(repo), self)
    }

    pub(super) fn forget(repo: &Repo) -> Result<()> {
        files::remove(&file(repo))
    }
}
