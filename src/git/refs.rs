//! HEAD, branches and the other refs.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use git2::{ErrorCode, Repository};
use serde::{Deserialize, Serialize};

use super::convert::ObjectId;
use super::locks::{wait_for_lock, when_free};
use crate::model::id::CommitId;
use crate::util::error::refuse;

/// Marks our own moves in the reflog, so that they can be told from anyone else's.
const REFLOG_MESSAGE: &str = "cargo ralph";
const BRANCHES: &str = "refs/heads/";
const STASH: &str = "refs/stash";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// `None` for a detached HEAD.
    pub branch: Option<String>,
    pub commit: CommitId,
}

impl Head {
    pub fn on(branch: &str, commit: &CommitId) -> Head {
        Head {
            branch: Some(branch.to_owned()),
            commit: commit.clone(),
        }
    }
}

impl std::fmt::Display for Head {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.branch {
            Some(branch) => f.write_str(branch),
            None => write!(f, "the detached HEAD {}", self.commit.short()),
        }
    }
}

pub fn is_valid_branch_name(name: &str) -> bool {
    git2::Branch::name_is_valid(name).unwrap_or(false)
}

#[derive(Clone, Copy)]
pub struct Refs<'a>(pub(super) &'a Repository);

impl Refs<'_> {
    pub fn get(self, name: &str) -> Option<CommitId> {
        self.0.refname_to_id(name).ok().map(CommitId::from_oid)
    }

    /// Moves the ref only if it is still at `from`, where `None` means that it does not exist.
    /// Returns whether it is at `to` now.
    fn swap(self, name: &str, from: Option<&CommitId>, to: &CommitId) -> Result<bool> {
        if self.get(name).as_ref() == Some(to) {
            return Ok(true);
        }
        let (old, new) = (from.map(CommitId::oid).transpose()?, to.oid()?);
        let moved = when_free(&self.0.commondir().join(name), || match old {
            Some(old) => self
                .0
                .reference_matching(name, new, true, old, REFLOG_MESSAGE),
            None => self.0.reference(name, new, false, REFLOG_MESSAGE),
        })?;
        match moved {
            Err(error) if matches!(error.code(), ErrorCode::Modified | ErrorCode::Exists) => {
                Ok(false)
            }
            Err(error) if error.code() == ErrorCode::NotFound && from.is_some() => Ok(false),
            moved => moved
                .map(|_| true)
                .with_context(|| format!("could not update {name}")),
        }
    }

    /// For a ref that nobody else has reason to move.
    pub fn set(self, name: &str, commit: &CommitId) -> Result<()> {
        ensure!(
            self.swap(name, self.get(name).as_ref(), commit)?,
            "someone else is moving {name}"
        );
        Ok(())
    }

    /// Leaves the ref alone unless it is still at `commit`.
    pub fn delete(self, name: &str, commit: &CommitId) -> Result<()> {
        if let Ok(mut reference) = self.0.find_reference(name)
            && reference.target() == Some(commit.oid()?)
        {
            // libgit2 compares the target again, under the lock.
            when_free(&self.0.commondir().join(name), || reference.delete())??;
        }
        Ok(())
    }

    /// The full names of the refs that start with `prefix`.
    pub fn list(self, prefix: &str) -> Result<Vec<String>> {
        let mut found = self.0.references_glob(&format!("{prefix}*"))?;
        Ok(found.names().flatten().map(String::from).collect())
    }

    pub fn branch(self, name: &str) -> Option<CommitId> {
        self.get(&format!("{BRANCHES}{name}"))
    }

    /// Moves the branch only if it is still at `from`. Returns whether it is at `to` now.
    pub fn move_branch(self, name: &str, from: Option<&CommitId>, to: &CommitId) -> Result<bool> {
        self.swap(&format!("{BRANCHES}{name}"), from, to)
    }

    /// `Worktrees::delete_branch` is the way to this.
    pub(super) fn delete_branch(self, name: &str, tip: &CommitId) -> Result<()> {
        self.delete(&format!("{BRANCHES}{name}"), tip)
    }

    /// Each branch's name and tip.
    pub fn branches(self) -> Result<Vec<(String, CommitId)>> {
        let mut branches = Vec::new();
        for name in self.list(BRANCHES)? {
            branches.extend(
                self.get(&name)
                    .map(|tip| (name[BRANCHES.len()..].into(), tip)),
            );
        }
        Ok(branches)
    }

    /// The commits of the stash, the oldest first.
    pub fn stash(self) -> Vec<CommitId> {
        // Asking for a reflog that does not exist would create it.
        if self.get(STASH).is_none() {
            return Vec::new();
        }
        self.log(STASH).into_iter().rev().collect()
    }

    /// Does what `git stash store` does.
    pub fn add_to_stash(self, commit: &CommitId) -> Result<()> {
        let found = self.0.find_commit(commit.oid()?)?;
        let subject = String::from_utf8_lossy(found.summary_bytes().unwrap_or_default());
        self.0.reference_ensure_log(STASH)?;
        let store = || self.0.reference(STASH, found.id(), true, &subject);
        when_free(&self.0.commondir().join(STASH), store)??;
        Ok(())
    }

    /// A branch that keeps `name` from being created. Git stores branches as files, so `a` and
    /// `a/b` exclude each other.
    pub fn branch_in_the_way_of(self, name: &str) -> Result<Option<String>> {
        let wanted = format!("{name}/");
        for full_name in self.list(BRANCHES)? {
            let other = &full_name[BRANCHES.len()..];
            let existing = format!("{other}/");
            if wanted.starts_with(&existing) || existing.starts_with(&wanted) {
                return Ok(Some(other.to_owned()));
            }
        }
        Ok(None)
    }

    pub fn head(self) -> Result<Head> {
        let Some(commit) = self.get("HEAD") else {
            return Err(refuse(
                "this branch has no commit yet",
                "make a first one: `git add -A && git commit -m start`",
            ));
        };
        Ok(Head {
            branch: self.current_branch(),
            commit,
        })
    }

    pub fn is_on(self, branch: &str) -> bool {
        self.current_branch().as_deref() == Some(branch)
    }

    pub fn current_branch(self) -> Option<String> {
        let head = self.0.find_reference("HEAD").ok()?;
        Some(
            head.symbolic_target()
                .ok()??
                .strip_prefix(BRANCHES)?
                .to_owned(),
        )
    }

    /// Moves HEAD and its branch, in a repository that nobody else uses. No file changes.
    pub fn force_head(self, head: &Head) -> Result<()> {
        if let Some(branch) = &head.branch {
            self.set(&format!("{BRANCHES}{branch}"), &head.commit)?;
        }
        self.attach_head(head)
    }

    /// Puts HEAD on the branch, wherever that is, or detaches it at the commit. No file changes.
    pub fn attach_head(self, head: &Head) -> Result<()> {
        let file = self.0.path().join("HEAD");
        wait_for_lock(&file)?;
        let Some(branch) = &head.branch else {
            let commit = head.commit.oid()?;
            return Ok(when_free(&file, || self.0.set_head_detached(commit))??);
        };
        if self.is_on(branch) {
            return Ok(());
        }
        // `set_head` logs the move as git does, which `git switch -` needs, but it refuses a
        // branch that another checkout is on.
        let name = format!("{BRANCHES}{branch}");
        if self.0.set_head(&name).is_err() {
            when_free(&file, || {
                self.0
                    .reference_symbolic("HEAD", &name, true, REFLOG_MESSAGE)
            })??;
        }
        Ok(())
    }

    /// Whether the reflog shows that we made the branch's last move.
    pub fn was_last_moved_by_us(self, branch: &str) -> bool {
        let Ok(reflog) = self.0.reflog(&format!("{BRANCHES}{branch}")) else {
            return false;
        };
        reflog
            .get(0)
            .is_some_and(|last| last.message_bytes() == Some(REFLOG_MESSAGE.as_bytes()))
    }

    /// Where this checkout's HEAD has been, the latest first. Empty if there is no reflog.
    pub fn head_log(self) -> Vec<CommitId> {
        self.log("HEAD")
    }

    fn log(self, name: &str) -> Vec<CommitId> {
        let Ok(reflog) = self.0.reflog(name) else {
            return Vec::new();
        };
        let targets = reflog.iter().map(|entry| entry.id_new());
        targets.map(CommitId::from_oid).collect()
    }

    /// When anyone but us last moved HEAD, to the second.
    pub fn head_moved_at(self) -> Option<SystemTime> {
        self.moved_at("HEAD")
    }

    /// When anyone but us last moved the branch, to the second.
    pub fn branch_moved_at(self, name: &str) -> Option<SystemTime> {
        self.moved_at(&format!("{BRANCHES}{name}"))
    }

    /// Where HEAD was at that time, going by its reflog, which counts in whole seconds.
    pub fn head_at(self, time: SystemTime) -> Option<CommitId> {
        let seconds = time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs() as i64;
        let reflog = self.0.reflog("HEAD").ok()?;
        let entry = reflog
            .iter()
            .find(|it| it.committer().when().seconds() <= seconds)?;
        Some(CommitId::from_oid(entry.id_new()))
    }

    fn moved_at(self, name: &str) -> Option<SystemTime> {
        let reflog = self.0.reflog(name).ok()?;
        let last = reflog
            .iter()
            .find(|entry| entry.message_bytes() != Some(REFLOG_MESSAGE.as_bytes()))?;
        let seconds = last.committer().when().seconds().try_into().ok()?;
        Some(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds))
    }
}
