//! HEAD, branches and the refs under `refs/ralph/`.

use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use git2::{Repository, RepositoryState};

use super::{Repo, id, oid};
use crate::change::Id;
use crate::error::refuse;
use crate::files;

const REFLOG: &str = "cargo ralph";

/// A live git holds a lock file for less than this.
const STALE_LOCK: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    pub branch: Option<String>,
    pub commit: Id,
}

pub fn is_valid_branch(name: &str) -> bool {
    git2::Branch::name_is_valid(name).unwrap_or(false)
}

fn branch_of(git: &Repository) -> Option<String> {
    Some(
        git.find_reference("HEAD")
            .ok()?
            .symbolic_target()
            .ok()??
            .strip_prefix("refs/heads/")?
            .into(),
    )
}

impl Repo {
    pub fn head(&self) -> Result<Head> {
        let commit = self.reference("HEAD").ok_or_else(|| {
            refuse(
                "this branch has no commit yet",
                "make a first one: `git add -A && git commit -m start`",
            )
        })?;
        Ok(Head {
            branch: self.current_branch(),
            commit,
        })
    }

    pub fn current_branch(&self) -> Option<String> {
        branch_of(&self.git)
    }

    pub fn reference(&self, name: &str) -> Option<Id> {
        self.git.refname_to_id(name).ok().map(id)
    }

    pub fn branch(&self, name: &str) -> Option<Id> {
        self.reference(&format!("refs/heads/{name}"))
    }

    pub fn references(&self, prefix: &str) -> Result<Vec<String>> {
        let mut found = self.git.references_glob(&format!("{prefix}*"))?;
        Ok(found.names().flatten().map(String::from).collect())
    }

    /// A branch that keeps `name` from being created: itself, or one that is its folder or lies in it.
    pub fn branch_in_the_way(&self, name: &str) -> Result<Option<String>> {
        let branches = self.references("refs/heads/")?;
        let mut names = branches
            .iter()
            .filter_map(|full| full.strip_prefix("refs/heads/"));
        Ok(names
            .find(|other| {
                crate::paths::is_within(name, other) || crate::paths::is_within(other, name)
            })
            .map(String::from))
    }

    pub fn set_reference(&self, name: &str, commit: &Id) -> Result<()> {
        if self.reference(name).as_ref() != Some(commit) {
            outwait_lock(self.git.commondir().join(name));
            self.git
                .reference(name, oid(commit)?, true, REFLOG)
                .with_context(|| format!("could not update {name}"))?;
        }
        Ok(())
    }

    pub fn set_branch(&self, name: &str, commit: &Id) -> Result<()> {
        self.set_reference(&format!("refs/heads/{name}"), commit)
    }

    pub fn delete_reference(&self, name: &str) -> Result<()> {
        if let Ok(mut reference) = self.git.find_reference(name) {
            outwait_lock(self.git.commondir().join(name));
            reference.delete()?;
        }
        Ok(())
    }

    /// Moves HEAD and its branch, and no file.
    pub fn set_head(&self, head: &Head) -> Result<()> {
        outwait_lock(self.git.path().join("HEAD"));
        let Some(branch) = &head.branch else {
            return Ok(self.git.set_head_detached(oid(&head.commit)?)?);
        };
        self.set_branch(branch, &head.commit)?;
        if self.current_branch().as_ref() != Some(branch) {
            let name = format!("refs/heads/{branch}");
            // The first form logs the move as git does, which `git switch -` needs.
            self.git.set_head(&name).or_else(|_| {
                self.git
                    .reference_symbolic("HEAD", &name, true, REFLOG)
                    .map(drop)
            })?;
        }
        Ok(())
    }

    /// Forgets a merge, rebase or the like that an agent left half done.
    pub fn end_operation(&self) -> Result<()> {
        if self.git.state() != RepositoryState::Clean {
            self.git.cleanup_state()?;
        }
        Ok(())
    }

    /// When anyone but us last moved a ref, to the second.
    pub fn last_moved(&self, name: &str) -> Option<SystemTime> {
        let log = self.git.reflog(name).ok()?;
        let last = log
            .iter()
            .find(|entry| entry.message_bytes() != Some(REFLOG.as_bytes()))?;
        let seconds = last.committer().when().seconds();
        Some(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.try_into().ok()?))
    }

    /// Another checkout of this repository that is on the branch.
    pub fn checked_out_elsewhere(&self, branch: &str) -> Option<PathBuf> {
        let linked = self.git.worktrees().ok()?;
        let linked = linked.iter().filter_map(|name| {
            Repository::open_from_worktree(&self.git.find_worktree(name.ok()??).ok()?).ok()
        });
        let all = linked.chain(Repository::open(self.git.commondir()));
        let roots = all.filter(|git| branch_of(git).as_deref() == Some(branch));
        roots
            .filter_map(|git| dunce::canonicalize(git.workdir()?).ok())
            .find(|root| *root != self.root)
    }
}

/// Waits for git's lock on a file, and removes one that a killed process left behind.
pub(super) fn outwait_lock(file: PathBuf) {
    let lock = file.with_added_extension("lock");
    let mut seen = (files::Stamp::read(&lock), Instant::now());
    while let Some(stamp) = files::Stamp::read(&lock) {
        if seen.0 != Some(stamp) {
            seen = (Some(stamp), Instant::now());
        } else if seen.1.elapsed() > STALE_LOCK {
            std::fs::remove_file(&lock).ok();
            return;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}
