//! Decides whether an agent that wants to stop has to go on, for Claude Code's Stop hook.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::cargo::Workspace;
use crate::config::Terms;
use crate::git::Repo;
use crate::model::change::Files;
use crate::model::id::TreeId;
use crate::model::layout::manifest_in;
use crate::model::markers;
use crate::model::task::Limits;
use crate::util::files;

/// One attempt of the agent to stop.
pub struct StopAttempt<'a> {
    pub session_id: &'a str,
    /// Whether the last thing that the agent heard was our refusal to let it stop.
    pub follows_a_refusal: bool,
    pub last_message: &'a str,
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
        self.refusals > limits.max_iterations || self.idle >= limits.max_stalls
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

    fn streak_file(&self, repo: &Repo) -> std::path::PathBuf {
        let id: String = self
            .session_id
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .take(64)
            .collect();
        repo.shared_store()
            .join("hooks")
            .join(format!("session-{id}.json"))
    }
}

/// Whether a manifest that declares the task in HEAD has other terms on disk.
pub fn has_edited_terms(repo: &Repo, workspace: &Workspace, name: Option<&str>) -> Result<bool> {
    let committed = repo.files(&repo.head_tree()?)?;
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
    fn the_hook_gives_up_after_max_stalls_or_max_iterations() {
        assert_eq!(refusals("aaaaaa"), 3);
        assert_eq!(refusals("aaabbb"), 6);
        assert_eq!(refusals("abcdefghijklmn"), 10);
    }
}
