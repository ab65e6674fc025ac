//! What a prompt is made from, apart from the task.

use crate::model::change::FileStat;
use crate::model::checklist::OpenItems;
use crate::model::finding::Finding;
use crate::model::id::CommitId;
use crate::model::iteration::Iteration;
use crate::model::metric::Reading;
use crate::model::path::RepoPath;
use crate::model::reason::Reason;

pub const ATTEMPTS_SHOWN: usize = 30;
pub const LONGEST_REJECTED_PATCH: usize = 12_000;

/// Where the run stands before a call.
#[derive(Default)]
pub struct Briefing<'a> {
    pub remaining: &'a [Reason],
    /// The checkpoint's number, if the task has a metric.
    pub metric: Option<&'a Reading>,
    pub yardstick_files: Vec<RepoPath>,
    /// The untracked files that a failed proof had to do without.
    pub missing_in_proof: &'a [RepoPath],
    /// The run's start commit, and how the checkpoint's files differ from it.
    pub start: CommitId,
    pub changed_files: Vec<FileStat>,
    /// Those of the task's checklist.
    pub open_items: OpenItems,
    /// The latest iterations, without the refusals that no longer hold.
    pub attempts: Vec<Iteration>,
    /// Those of the checkpoint.
    pub findings: &'a [Finding],
    /// The last attempt's patch, if it was rolled back.
    pub rejected_patch: String,
    /// What was left out of the last attempt.
    pub notices: &'a [String],
    pub notes: String,
    pub hints: String,
}
