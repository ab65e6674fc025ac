//! The files that the common test libraries write when a test fails.

use super::path::RepoPath;

/// Whether insta has put a result there for a person to review. That is no test data and no work.
pub fn is_pending_result(path: &RepoPath) -> bool {
    let name = path.file_name();
    name.ends_with(".snap.new") || name.contains(".snap.new.") || name.ends_with(".pending-snap")
}

/// Whether proptest appends the seed of each failure to the file, which is meant to be committed.
pub fn is_record_of_failures(path: &RepoPath) -> bool {
    path.as_str().contains("proptest-regressions")
}
