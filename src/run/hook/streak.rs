//! Decides whether an agent that is not done has to go on.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::attempt::StopAttempt;
use crate::git::Repo;
use crate::model::id::TreeId;
use crate::model::markers;
use crate::model::task::Limits;
use crate::util::files;

/// Claude Code ignores a hook that has blocked eight times in a row, and says nothing of the task.
const MOST_REFUSALS: usize = 7;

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

impl StopAttempt {
    /// Decides for a task that is not done in this tree.
    pub fn decide(&self, repo: &Repo, tree: &TreeId, limits: &Limits) -> Result<Decision> {
        let mut streak = Streak::default();
        // If the input does not say, we count on, so that the limits still end the loop.
        if self.stop_hook_active != Some(false) {
            streak = files::read_json(&self.file(repo, "session")).unwrap_or_default();
        }
        let streak = streak.extended(tree);
        let said = self.last_assistant_message.as_deref().unwrap_or_default();
        let turns_to_the_person = markers::blocked(said).or(markers::request(said));
        if streak.exceeds(limits) || turns_to_the_person.is_some() {
            self.end_streak(repo)?;
            return Ok(Decision::GiveUp);
        }
        files::write_json(&self.file(repo, "session"), &streak)?;
        Ok(Decision::KeepWorking)
    }

    pub fn end_streak(&self, repo: &Repo) -> Result<()> {
        files::remove(&self.file(repo, "session"))
    }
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
