//! HEAD, branches and the other refs.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use git2::Repository;

use super::convert::ObjectId;
use super::lock_file::wait_for_lock;
use crate::model::id::CommitId;
use crate::util::error::refuse;

/// Marks our own moves in the reflog, so that they can be told from anyone else's.
const REFLOG_MESSAGE: &str = "cargo ralph";
const BRANCHES: &str = "refs/heads/";

#[derive(Clone, Debug, Default, PartialEq)]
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

    pub fn set(self, name: &str, commit: &CommitId) -> Result<()> {
        if self.get(name).as_ref() == Some(commit) {
            return Ok(());
        }
        wait_for_lock(&self.0.commondir().join(name));
        self.0
            .reference(name, commit.oid()?, true, REFLOG_MESSAGE)
            .with_context(|| format!("could not update {name}"))?;
        Ok(())
    }

    pub fn delete(self, name: &str) -> Result<()> {
        if let Ok(mut reference) = self.0.find_reference(name) {
            wait_for_lock(&self.0.commondir().join(name));
            reference.delete()?;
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

    pub fn set_branch(self, name: &str, commit: &CommitId) -> Result<()> {
        self.set(&format!("{BRANCHES}{name}"), commit)
    }

    pub fn delete_branch(self, name: &str) -> Result<()> {
        self.delete(&format!("{BRANCHES}{name}"))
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

    /// Moves HEAD and its branch. No file changes.
    pub fn set_head(self, head: &Head) -> Result<()> {
        wait_for_lock(&self.0.path().join("HEAD"));
        let Some(branch) = &head.branch else {
            return Ok(self.0.set_head_detached(head.commit.oid()?)?);
        };
        self.set_branch(branch, &head.commit)?;
        if self.is_on(branch) {
            return Ok(());
        }
        // `set_head` logs the move as git does, which `git switch -` needs, but it refuses a
        // branch that another checkout is on.
        let name = format!("{BRANCHES}{branch}");
        if self.0.set_head(&name).is_err() {
            self.0
                .reference_symbolic("HEAD", &name, true, REFLOG_MESSAGE)?;
        }
        Ok(())
    }

    /// When anyone but us last moved HEAD, to the second.
    pub fn head_moved_at(self) -> Option<SystemTime> {
        self.moved_at("HEAD")
    }

    /// When anyone but us last moved the branch, to the second.
    pub fn branch_moved_at(self, name: &str) -> Option<SystemTime> {
        self.moved_at(&format!("{BRANCHES}{name}"))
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
