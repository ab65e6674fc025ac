//! Decides whether an agent that wants to stop has to go on, for Claude Code's Stop hook.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cargo::Workspace;
use crate::config::Terms;
use crate::git::Repo;
use crate::model::change::Files;
use crate::model::id::TreeId;
use crate::model::layout::manifest_in;
use crate::model::markers;
use crate::model::path::RepoPath;
use crate::model::task::Limits;
use crate::util::files;

/// Claude Code ignores a hook that has blocked eight times in a row, and says nothing of the task.
const MOST_REFUSALS: usize = 7;

/// One attempt of the agent to stop.
pub struct StopAttempt<'a> {
    pub session_id: &'a str,
    /// Whether the last thing that the agent heard was our refusal to let it stop.
    pub follows_a_refusal: bool,
    pub last_message: &'a str,
    pub transcript: Option<&'a Path>,
}

/// The refusals since the agent last stopped of its own accord. It is stored for each session.
#[derive(Default, Serialize, Deserialize)]
struct Streak {
    #[serde(rename = "blocks")]
    refusals: usize,
    /// How many of the latest came with no change to the files.
    idle: usize,
    tree: TreeId,
}

#[derive(Debug, PartialEq)]
pub enum Decision {
    KeepWorking,
    /// The task is not done, and sending the agent back again would not help.
    GiveUp,
}

impl Streak {
    fn extended(&self, tree: &TreeId) -> Streak {
        let is_idle = self.refusals > 0 && self.tree == *tree;
        Streak {
            refusals: self.refusals + 1,
            idle: if is_idle { self.idle + 1 } else { 0 },
            tree: tree.clone(),
        }
    }

    fn exceeds(&self, limits: &Limits) -> bool {
        self.refusals > limits.max_iterations.min(MOST_REFUSALS) || self.idle >= limits.max_stalls
    }
}

impl StopAttempt<'_> {
    /// Decides for a task that is not done in this tree.
    pub fn decide(&self, repo: &Repo, tree: &TreeId, limits: &Limits) -> Result<Decision> {
        let mut streak = Streak::default();
        if self.follows_a_refusal {
            streak = files::read_json(&self.streak_file(repo)).unwrap_or_default();
        }
        let streak = streak.extended(tree);
        let turns_to_the_person =
            markers::blocked(self.last_message).or(markers::request(self.last_message));
        if streak.exceeds(limits) || turns_to_the_person.is_some() {
            self.end_streak(repo)?;
            return Ok(Decision::GiveUp);
        }
        files::write_json(&self.streak_file(repo), &streak)?;
        Ok(Decision::KeepWorking)
    }

    pub fn end_streak(&self, repo: &Repo) -> Result<()> {
        files::remove(&self.streak_file(repo))
    }

    fn streak_file(&self, repo: &Repo) -> PathBuf {
        self.file(repo, "session")
    }

    fn file(&self, repo: &Repo, kind: &str) -> PathBuf {
        let id = self.session_id.chars().filter(char::is_ascii_alphanumeric);
        let id: String = id.take(64).collect();
        repo.shared_store().join(format!("hooks/{kind}-{id}.json"))
    }

    /// The tree of the commit at which the conversation began. Until that has been
    /// remembered, it is found by the transcript's age.
    pub fn first_tree(&self, repo: &Repo) -> Result<TreeId> {
        let stored = files::read_json::<TreeId>(&self.file(repo, "start"));
        if let Some(tree) = stored.filter(|tree| repo.files(tree).is_ok()) {
            return Ok(tree);
        }
        let then = self
            .transcript
            .and_then(began)
            .and_then(|time| repo.refs().head_at(time));
        repo.tree_of(&then.unwrap_or(repo.refs().head()?.commit))
    }

    pub fn remember_first_tree(&self, repo: &Repo, tree: &TreeId) -> Result<()> {
        if self.session_id.is_empty() {
            return Ok(());
        }
        files::write_json(&self.file(repo, "start"), tree)
    }
}

/// The time of the transcript's first entry that has one, or else that of the file.
fn began(transcript: &Path) -> Option<SystemTime> {
    const LONGEST_OPENING: u64 = 1 << 20;

    let file = File::open(transcript).ok()?;
    let created = file.metadata().and_then(|it| it.created()).ok();
    let mut lines = BufReader::new(file.take(LONGEST_OPENING))
        .lines()
        .map_while(Result::ok);
    let first = lines.find_map(|line| {
        let entry: Value = serde_json::from_str(&line).ok()?;
        humantime::parse_rfc3339(entry["timestamp"].as_str()?).ok()
    });
    first.or(created)
}

/// The manifest that declares the task, or any task if none is named. One in or above `folder` comes
/// first, and then any that `tree` has. The agent may be in a crate of its own, such as `fuzz/`.
pub fn manifest_with_task(
    repo: &Repo,
    tree: &TreeId,
    folder: &Path,
    name: Option<&str>,
) -> Result<Option<PathBuf>> {
    let committed = repo.files(tree)?;
    let above = RepoPath::relative(repo.root(), folder)
        .ancestors()
        .chain([RepoPath::root()]);
    let mut manifests = Vec::from_iter(above.map(|folder| manifest_in(&folder)));
    let tracked = repo.entries(tree)?.into_iter().map(|(path, _)| path);
    manifests.extend(tracked.filter(|path| path.file_name() == "Cargo.toml"));
    let has_task = |text: Option<String>| Terms::of(&text.unwrap_or_default()).has_task(name);
    let found = manifests.iter().find(|path| {
        has_task(committed.text(path)) || has_task(files::read_text(&repo.path(path)).ok())
    });
    Ok(found.map(|path| repo.path(path)))
}

/// Whether a manifest that declares the task in `since` has other terms on disk.
pub fn has_edited_terms(
    repo: &Repo,
    workspace: &Workspace,
    since: &TreeId,
    name: Option<&str>,
) -> Result<bool> {
    let committed = repo.files(since)?;
    let members = workspace
        .layout()
        .packages
        .iter()
        .map(|package| package.manifest());
    for manifest in members.chain([manifest_in(workspace.folder())]) {
        let before = Terms::of(&committed.text(&manifest).unwrap_or_default());
        let now = Terms::of(&files::read_text(&repo.path(&manifest)).unwrap_or_default());
        if before.are_edited_in(&now, name) {
            return Ok(true);
        }
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many stops are refused if the agent leaves these trees, one for each stop.
    fn refusals(trees: &str) -> usize {
        let mut streak = Streak::default();
        for tree in trees.chars() {
            streak = streak.extended(&TreeId::new(tree));
            if streak.exceeds(&Limits::default()) {
                return streak.refusals - 1;
            }
        }
        streak.refusals
    }

    #[test]
    fn the_hook_gives_up_after_max_stalls_and_before_its_host() {
        assert_eq!(refusals("aaaaaa"), 3);
        assert_eq!(refusals("aaabbb"), 6);
        assert_eq!(refusals("abcdefghijklmn"), 7);
    }
}
