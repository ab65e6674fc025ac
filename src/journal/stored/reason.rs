//! Reasons and findings, as the journal stores them.

use super::convert::{Name, Stored, stored_struct};
use crate::model::finding;
use crate::model::path::RepoPath;
use crate::model::reason::{self, Kind};
use crate::model::rules::Level;

stored_struct! {
    pub struct Reason for reason::Reason {
        kind: Name<Kind>,
        message: String,
        path: Option<RepoPath>,
        line: Option<usize>,
        test: Option<String>,
        output: Option<String>,
        permit: Option<String>,
        // The weights are needed only for the score, which is stored.
        #[serde(skip)]
        weight: usize,
        // This matters only before a run begins.
        #[serde(skip)]
        obstacle: Option<String>,
    }
}

stored_struct! {
    pub struct Finding for finding::Finding {
        #[serde(flatten)]
        reason: Reason,
        advice: String,
        key: String,
        diff: String,
        level: Name<Level>,
        request: Option<String>,
        #[serde(rename = "approved")]
        is_approved: bool,
        #[serde(rename = "carried")]
        is_carried: bool,
    }
}
