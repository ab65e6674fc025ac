//! How an attempt's files differ from those of the start commit.

use std::collections::BTreeMap;

use crate::model::change::{Change, FileStat, Files};
use crate::model::finding::Finding;
use crate::model::path::RepoPath;
use crate::util::text;

/// A rule may refuse thousands of files, and nobody reads their diffs.
const MOST_FILES_SHOWN: usize = 100;

pub struct Diff<'a> {
    pub changes: &'a [Change],
    /// Counting lines reads every changed file, so it is done only if the task limits the size of
    /// the change.
    pub stats: &'a [FileStat],
    pub before: &'a dyn Files,
    pub after: &'a dyn Files,
    /// What the user had committed, if `before` also has uncommitted work of theirs.
    pub committed: Option<&'a dyn Files>,
    /// The files and folders that the user's git runs as hooks or by its settings.
    pub run_by_git: &'a [RepoPath],
}

impl Diff<'_> {
    pub fn touches(&self, path: &RepoPath) -> bool {
        self.changes.iter().any(|change| change.path == *path)
    }

    /// Gives each finding that lacks them its file's changed lines, and that file's content as its
    /// key. One with a line gets only the hunk around it.
    pub(super) fn illustrate(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        let mut by_file = BTreeMap::new();
        for finding in &mut findings {
            let Some(path) = finding.reason.path.clone() else {
                continue;
            };
            if finding.key.is_empty() {
                finding.key = self.after.blob(&path).unwrap_or_default().to_string();
            }
            if finding.diff.is_empty() && by_file.len() < MOST_FILES_SHOWN {
                let hunks = by_file.entry(path).or_insert_with_key(|path| {
                    let text = |files: &dyn Files| files.text(path).unwrap_or_default();
                    text::hunks(&text(self.before), &text(self.after))
                });
                let line = finding.reason.line;
                let around = hunks
                    .iter()
                    .filter(|(lines, _)| line.is_none_or(|line| lines.contains(&line)));
                *finding = finding
                    .clone()
                    .with_hunks(around.map(|(_, hunk)| hunk.clone()));
            }
        }
        findings
    }
}
