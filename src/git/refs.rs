//! HEAD, branches and the other refs.

use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use git2::{ErrorCode, Repository};
use serde::{Deserialize, Serialize};

use super::convert::ObjectId;

use crate::model::event::Origin;
use crate::model::id::CommitId;
use crate::util::error::refuse;
use crate::util::files;

const REFLOG_MESSAGE: &str = "cargo ralph";
const BRANCHES: &str = "refs/heads/";

/// Git holds the lock on a ref only while it writes that.
const LONGEST_WRITE: Duration = Duration::from_secs(3);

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
        let moved = self.when_free(name, || match old {
            Some(old) => self
                .0
                .reference_matching(name, new, true, old, REFLOG_MESSAGE),
            None => self.0.reference(name, new, false, REFLOG_MESSAGE),
        });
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

    /// We write only refs of our own, so a lock on one that does not go was left by a crash.
    fn when_free<T>(
        self,
        name: &str,
        mut write: impl FnMut() -> Result<T, git2::Error>,
    ) -> Result<T, git2::Error> {
        let began = Instant::now();
        while began.elapsed() < LONGEST_WRITE {
            match write() {
                Err(error) if error.code() == ErrorCode::Locked => {
                    std::thread::sleep(Duration::from_millis(20))
                }
                written => return written,
            }
        }
        files::remove(&self.0.commondir().join(format!("{name}.lock"))).ok();
        write()
    }

    /// Leaves the ref alone unless it is still at `commit`.
    pub fn delete(self, name: &str, commit: &CommitId) -> Result<()> {
        if let Ok(mut reference) = self.0.find_reference(name)
            && reference.target() == Some(commit.oid()?)
        {
            // libgit2 compares the target again, under the lock.
            self.when_free(name, || reference.delete())?;
        }
        Ok(())
    }

    /// For a ref that nobody else has reason to move.
    pub fn set(self, name: &str, commit: &CommitId) -> Result<()> {
        ensure!(
            self.swap(name, self.get(name).as_ref(), commit)?,
            "someone else is moving {name}"
        );
        Ok(())
    }

    /// The full names of the refs that match, where `*` stands for any text.
    pub fn list(self, pattern: &str) -> Result<Vec<String>> {
        let mut found = self.0.references_glob(pattern)?;
        Ok(found.names().flatten().map(String::from).collect())
    }

    pub fn branch(self, name: &str) -> Option<CommitId> {
        self.get(&format!("{BRANCHES}{name}"))
    }

    /// Moves the branch only if it is still at `from`. Returns whether it is at `to` now.
    pub fn move_branch(self, name: &str, from: Option<&CommitId>, to: &CommitId) -> Result<bool> {
        self.swap(&format!("{BRANCHES}{name}"), from, to)
    }

    pub fn delete_branch(self, name: &str, tip: &CommitId) -> Result<()> {
        self.delete(&format!("{BRANCHES}{name}"), tip)
    }

    /// The root of the user's checkout that is on the branch, or is rebasing it.
    pub fn checkout_on(self, branch: &str) -> Option<PathBuf> {
        let linked = files::children(&self.0.commondir().join("worktrees"));
        let all = linked.into_iter().chain([self.0.commondir().into()]);
        let checkout = all.flat_map(Repository::open).find(|checkout| {
            let rebased = files::read_text(&checkout.path().join("rebase-merge/head-name"));
            Refs(checkout).is_on(branch)
                || rebased.is_ok_and(|it| it.trim() == format!("{BRANCHES}{branch}"))
        })?;
        dunce::canonicalize(checkout.workdir()?).ok()
    }

    /// A branch that keeps `name` from being created. Git stores branches as files, so `a` and
    /// `a/b` exclude each other.
    pub fn branch_in_the_way_of(self, name: &str) -> Result<Option<String>> {
        let wanted = format!("{name}/");
        for full_name in self.list("refs/heads/*")? {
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

    /// The branch that a run began from, as it stands now. If there is none, it is that commit.
    pub fn way_back(self, origin: &Origin) -> Head {
        let on_branch = origin
            .branch
            .as_ref()
            .and_then(|it| Some(Head::on(it, &self.branch(it)?)));
        on_branch.unwrap_or(Head {
            branch: None,
            commit: origin.commit.clone(),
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

    /// Where HEAD was at that time, going by its reflog, which counts in whole seconds.
    pub fn head_at(self, time: SystemTime) -> Option<CommitId> {
        let seconds = time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs() as i64;
        let reflog = self.0.reflog("HEAD").ok()?;
        let entry = reflog
            .iter()
            .find(|it| it.committer().when().seconds() <= seconds)?;
        Some(CommitId::from_oid(entry.id_new()))
    }
}
