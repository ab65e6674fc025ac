//! A remote, through the user's own `git push`. Nothing is ever forced, so no commit there can be lost.

use anyhow::Result;

use super::repo::Repo;
use crate::model::id::CommitId;
use crate::util::error::refuse;

pub struct Remote<'a> {
    repo: &'a Repo,
    pub name: String,
}

impl<'a> Remote<'a> {
    /// The one that the branch follows, and the branch's name there.
    pub fn followed_by(repo: &'a Repo, branch: &str) -> Result<(Remote<'a>, String)> {
        let setting = |key: &str| repo.settings().get(&format!("branch.{branch}.{key}"));
        let remote = Remote::named(repo, setting("remote").filter(|it| *it != "."))?;
        let there = setting("merge").and_then(|it| it.strip_prefix("refs/heads/"));
        Ok((remote, there.unwrap_or(branch).into()))
    }

    /// The one that work on the branch is pushed to, which may be a fork.
    pub fn for_pushing(repo: &'a Repo, branch: &str) -> Result<Remote<'a>> {
        let keys = [
            format!("branch.{branch}.pushremote"),
            "remote.pushdefault".into(),
        ];
        let chosen = keys.iter().find_map(|key| repo.settings().get(key));
        let has_origin = repo.settings().get("remote.origin.url").is_some();
        match chosen.or(has_origin.then_some("origin")) {
            Some(name) => Remote::named(repo, Some(name)),
            None => Ok(Remote::followed_by(repo, branch)?.0),
        }
    }

    /// The one whose URL ends in this `OWNER/NAME`.
    pub fn of_repository(repo: &'a Repo, repository: &str) -> Result<Option<Remote<'a>>> {
        let names = repo.git(["remote"]).line()?;
        let mut all = names.lines().map(|name| Remote {
            repo,
            name: name.into(),
        });
        Ok(all.find(|remote| {
            let url = remote.url().trim_end_matches(".git");
            url.strip_suffix(repository)
                .is_some_and(|it| it.ends_with(['/', ':']))
        }))
    }

    fn url(&self) -> &str {
        let url = self
            .repo
            .settings()
            .get(&format!("remote.{}.url", self.name));
        url.unwrap_or_default().trim_end_matches('/')
    }

    fn named(repo: &'a Repo, name: Option<&str>) -> Result<Remote<'a>> {
        let all = repo.git(["remote"]).line()?;
        let default = all
            .lines()
            .find(|it| *it == "origin")
            .or(all.lines().next());
        let name = name.or(default).ok_or_else(|| {
            refuse(
                "the repository has no remote to push to",
                "add one with `git remote add origin URL`",
            )
        })?;
        Ok(Remote {
            repo,
            name: name.into(),
        })
    }

    /// The account in its URL, as in `git@github.com:OWNER/name.git`.
    pub fn owner(&self) -> Option<&str> {
        self.url().rsplit(['/', ':']).nth(1)
    }

    /// The tip of a branch there, which is fetched. No ref moves here.
    pub fn tip(&self, branch: &str) -> Result<Option<CommitId>> {
        let name = format!("refs/heads/{branch}");
        let listed = self.ask(&["ls-remote", "--", &self.name, &name])?;
        let Some(id) = listed.lines().find_map(|it| it.strip_suffix(&name)) else {
            return Ok(None);
        };
        let commit = CommitId::new(id.trim());
        if self.repo.tree_of(&commit).is_err() {
            self.ask(&[
                "fetch",
                "--no-tags",
                "--no-recurse-submodules",
                "--no-write-fetch-head",
                "--refmap=",
                "--",
                &self.name,
                &name,
            ])?;
        }
        Ok(Some(commit))
    }

    /// Refuses if the user may not push there.
    pub fn verify_writable(&self, commit: &CommitId) -> Result<()> {
        let probe = format!("{commit}:refs/heads/cargo-ralph-probe");
        self.ask(&["push", "--dry-run", "--no-verify", "--", &self.name, &probe])
            .map(drop)
    }

    pub fn push(&self, commit: &CommitId, branch: &str) -> Result<()> {
        let refspec = format!("{commit}:refs/heads/{branch}");
        self.ask(&["push", "--no-follow-tags", "--", &self.name, &refspec])
            .map(drop)
    }

    fn ask(&self, args: &[&str]) -> Result<String> {
        let printed = self.repo.git(args).attended().map_err(|error| {
            refuse(
                format!("with the remote `{}`, {error:#}", self.name),
                "put that right, and give the same command again",
            )
        })?;
        Ok(String::from_utf8_lossy(&printed).into_owned())
    }
}
