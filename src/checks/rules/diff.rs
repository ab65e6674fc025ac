//! How an attempt's files differ from those of the start commit.

use crate::model::change::{Change, FileStat, Files};
use crate::model::path::RepoPath;

pub struct Diff<'a> {
    pub changes: &'a [Change],
    /// Counting lines reads every changed file, so it is done only if the task limits the size of
    /// the change.
    pub stats: Option<&'a [FileStat]>,
    pub before: &'a dyn Files,
    pub after: &'a dyn Files,
}

impl Diff<'_> {
    pub fn touches(&self, path: &RepoPath) -> bool {
        self.changes.iter().any(|change| change.path == *path)
    }
}
