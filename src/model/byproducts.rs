//! The files that the common test libraries write when a test fails.

use super::path::RepoPath;

/// Whether insta has put a result there for a person to review. That is no test data and no work.
pub fn is_pending_result(path: &RepoPath) -> bool {
    let name = path.file_name();
    name.ends_with(".snap.new") || name.contains(".snap.new.") || name.ends_with(".pending-snap")
}

/// Whether a test has written the file for a person to copy into the test data, as insta and trybuild do.
pub fn is_to_be_accepted(path: &RepoPath) -> bool {
    is_pending_result(path) || path.parent().file_name() == "wip"
}

/// Whether proptest appends the seed of each failure to the file, which is meant to be committed.
pub fn is_record_of_failures(path: &RepoPath) -> bool {
    path.as_str().contains("proptest-regressions")
}
