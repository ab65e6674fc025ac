//! The commands that lead on from a merge that was declined.

use crate::model::path::RepoPath;
use crate::model::task::CommandLine;

/// Each is a command as it is typed.
#[derive(Default)]
pub struct WayOn {
    /// How to get to the run's branch and back, unless the user is on it.
    pub there: Vec<String>,
    pub back: Vec<String>,
    pub git_merge: String,
    pub task: String,
    pub merge: String,
}

pub fn command<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    CommandLine::Words(words.into_iter().map(String::from).collect()).to_string()
}

impl WayOn {
    pub fn after_conflict(&self, paths: &[RepoPath]) -> String {
        // `:/` makes git find a path from any folder.
        let paths = Vec::from_iter(paths.iter().map(|path| format!(":/{path}")));
        let add = command(
            ["git", "add"]
                .into_iter()
                .chain(paths.iter().map(String::as_str)),
        );
        self.list(&[
            "# now resolve the conflicts in your editor",
            &add,
            "git commit --no-edit",
        ])
    }

    pub fn after_failure(&self) -> String {
        self.list(&[&self.task])
    }

    fn list(&self, remedy: &[&str]) -> String {
        let mut lines = Vec::from_iter(self.there.iter().map(String::as_str));
        lines.push(&self.git_merge);
        lines.extend(remedy);
        lines.extend(self.back.iter().map(String::as_str));
        lines.push(&self.merge);
        format!(
            "nothing was changed. To go on:\n    {}",
            lines.join("\n    ")
        )
    }
}
