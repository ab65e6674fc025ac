//! What to tell the user when the run's work does not fit their branch.

use anyhow::Result;

use super::readiness::MergeOptions;
use crate::git::{Head, Repo};
use crate::journal::State;
use crate::model::path::RepoPath;
use crate::model::task::CommandLine;
use crate::util::text;

pub struct WayOn<'a> {
    pub repo: &'a Repo,
    pub state: &'a State,
    pub options: MergeOptions<'a>,
    /// Where the work is to go.
    pub users: &'a Head,
    /// The files whose changes were uncommitted when the run began, and still are.
    pub uncommitted: Vec<RepoPath>,
}

impl WayOn<'_> {
    pub fn after_conflict(&self, paths: &[RepoPath]) -> Result<String> {
        if paths.iter().any(|path| self.uncommitted.contains(path)) {
            return Ok(self.commit_first());
        }
        // `:/` makes git find a path from any folder.
        let paths = Vec::from_iter(paths.iter().map(|path| format!(":/{path}")));
        let add = command(
            ["git", "add"]
                .into_iter()
                .chain(paths.iter().map(String::as_str)),
        );
        self.commands(
            &[
                "# now resolve the conflicts in your editor",
                &add,
                "git commit --no-edit",
            ],
            None,
        )
    }

    pub fn after_failure(&self) -> Result<String> {
        if !self.uncommitted.is_empty() {
            return Ok(self.commit_first());
        }
        self.commands(
            &[],
            Some(command(["cargo", "ralph", "task", self.state.pipeline()])),
        )
    }

    fn commit_first(&self) -> String {
        format!(
            "nothing was changed. The run began with your uncommitted work in {}, which stays out of a \
             merge; commit that first, and merge again",
            text::listing(&self.uncommitted)
        )
    }

    /// The commands that merge the user's branch into the run's, do `there`, come back, and do `after`.
    fn commands(&self, there: &[&str], after: Option<String>) -> Result<String> {
        let users = self
            .users
            .branch
            .as_deref()
            .unwrap_or(self.users.commit.as_str());
        let is_dirty = !self
            .repo
            .git(["--no-optional-locks", "status", "--porcelain"])
            .bytes()?
            .is_empty();
        let mut merge = vec!["cargo", "ralph", "merge", self.state.pipeline()];
        merge.extend(self.options.squash.then_some("--squash"));
        merge.extend(
            self.options
                .message
                .into_iter()
                .flat_map(|text| ["-m", text]),
        );
        merge.extend(self.options.force.then_some("--force"));

        let mut lines = Vec::from_iter(is_dirty.then(|| "git stash --include-untracked".into()));
        // Unlike `git switch`, this also takes a commit.
        lines.push(command(["git", "checkout", self.state.branch()]));
        lines.push(command(["git", "merge", users, "--no-edit"]));
        lines.extend(there.iter().map(|line| line.to_string()));
        lines.push(command(["git", "checkout", users]));
        lines.extend(is_dirty.then(|| "git stash pop --index".into()));
        lines.extend(after);
        lines.push(command(merge));
        Ok(format!(
            "nothing was changed. To go on:\n    {}",
            lines.join("\n    ")
        ))
    }
}

fn command<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    CommandLine::Words(words.into_iter().map(String::from).collect()).to_string()
}
