//! The tests that a reviewer has added, and how they fared.

use super::evidence::Status;
use super::path::RepoPath;
use crate::util::text;

#[derive(Clone, Debug, PartialEq)]
pub struct ReviewedTest {
    /// With its target, as a `TestId` is shown.
    pub test: String,
    pub path: RepoPath,
    /// `None` if it does not build, or is in no target that we build.
    pub status: Option<Status>,
}

impl ReviewedTest {
    pub fn fails(&self) -> bool {
        self.status.is_some_and(Status::is_failure)
    }

    /// Its name without its target.
    pub fn name(&self) -> &str {
        self.test
            .split_once(" (")
            .map_or(&self.test, |(name, _)| name)
    }
}

/// A sentence for the summary, about the tests of all reviews.
pub fn what_was_tried(tests: &[ReviewedTest]) -> Option<String> {
    let names = |is_meant: fn(&ReviewedTest) -> bool| {
        Vec::from_iter(
            tests
                .iter()
                .filter(|it| is_meant(it))
                .map(ReviewedTest::name),
        )
    };
    let groups = [
        (names(ReviewedTest::fails), "failed and joined the goal"),
        (names(|it| it.status == Some(Status::Passed)), "passed"),
        (
            names(|it| matches!(it.status, None | Some(Status::Ignored))),
            "did not run",
        ),
    ];
    let told = groups.iter().filter(|(names, _)| !names.is_empty());
    let told = Vec::from_iter(
        told.map(|(names, what)| format!("{} {what} ({})", names.len(), text::listing(names))),
    );
    (!told.is_empty()).then(|| format!("of the reviewer's tests, {}", told.join("; ")))
}
