//! Replays a run onto the remote's branch, pushes that, and opens or updates a draft.

use anyhow::Result;

use super::execute::faults_of;
use super::replay::{Replay, squash_message};
use crate::git::{Github, Head, Remote, Repo};
use crate::journal::{RunRef, StoredRun};
use crate::model::id::CommitId;
use crate::model::progress::Progress;
use crate::run::lookup;
use crate::run::persons_work::with_commits;
use crate::util::error::{decline, refuse};
use crate::util::text;

/// GitHub takes no longer description, in characters.
const LONGEST_BODY: usize = 65_000;

/// Where a pull request goes.
pub struct Destination<'a> {
    repo: &'a Repo,
    github: Github<'a>,
    /// As `OWNER/NAME`.
    repository: String,
    push_to: Remote<'a>,
    base: String,
    base_tip: CommitId,
}

pub struct PullRequest {
    pub url: String,
    pub commit: CommitId,
    pub is_new: bool,
}

impl<'a> Destination<'a> {
    /// Refuses whatever would stop a pull request for a run that began on this branch of the user's.
    pub fn find(repo: &'a Repo, branch: Option<&str>) -> Result<Destination<'a>> {
        let branch = branch.ok_or_else(|| {
            refuse(
                "a pull request needs a branch to go into, and the run begins on none",
                "switch to one before you start the run",
            )
        })?;
        let (remote, base) = Remote::followed_by(repo, branch)?;
        let github = Github::open(repo.root())?;
        let repository = github.repository()?;
        // The branch may follow a fork, which has commits that the pull request must not bring along.
        let remote = Remote::of_repository(repo, &repository)?.unwrap_or(remote);
        let base_tip = remote.tip(&base)?.ok_or_else(|| {
            refuse(
                format!(
                    "the remote `{}` has no branch `{base}` for a pull request to go into",
                    remote.name
                ),
                format!("push it first, with `git push -u {} {branch}`", remote.name),
            )
        })?;
        let push_to = Remote::for_pushing(repo, branch)?;
        push_to.verify_writable(&base_tip)?;
        Ok(Destination {
            repo,
            github,
            repository,
            push_to,
            base,
            base_tip,
        })
    }

    /// The caller must hold the lock on the run's branch.
    pub fn offer(
        &self,
        run: &StoredRun,
        report: &str,
        progress: &dyn Progress,
    ) -> Result<PullRequest> {
        let summaries = lookup::summaries(&lookup::with_earlier_stages(self.repo, run)?);
        let commit = self.push(
            run,
            &squash_message(&run.state, &summaries).to_string(),
            progress,
        )?;

        let (branch, task) = (run.state.branch(), run.state.task());
        let is_fork = |owner: &&str| {
            self.repository
                .split_once('/')
                .is_some_and(|it| !it.0.eq_ignore_ascii_case(owner))
        };
        let head = self
            .push_to
            .owner()
            .filter(is_fork)
            .map_or(branch.into(), |owner| format!("{owner}:{branch}"));
        let closes = task
            .issue
            .as_deref()
            .map(|url| format!("Closes {}\n\n", self.reference_to(url)));
        let body = closes.unwrap_or_default() + &text::clip(report, LONGEST_BODY);
        let title = match summaries.as_slice() {
            [only] => only,
            _ => task.goal.lines().next().unwrap_or_default(),
        };
        let title = text::one_line(title, 100);
        let open = self.github.open_pull_request(&head);
        let is_new = open.is_none();
        let url = match open {
            Some(url) => self.github.set_body(&url, &body).map(|()| url)?,
            None => self.github.create_draft(&head, &self.base, &title, &body)?,
        };
        Ok(PullRequest {
            url,
            commit,
            is_new,
        })
    }

    /// `#N`, unless that would be another issue here.
    fn reference_to(&self, url: &str) -> String {
        let number = url.rsplit('/').next().unwrap_or_default();
        match self.github.issue(number) {
            Ok(here) if here.url == url => format!("#{number}"),
            _ => url.into(),
        }
    }

    fn not_this_runs(&self, branch: &str) -> anyhow::Error {
        let remote = &self.push_to.name;
        decline(
            format!("`{remote}` has a branch `{branch}` that is not this run's"),
            format!(
                "if that has served its purpose, `git push {remote} --delete {branch}` makes room"
            ),
        )
    }

    /// The run's own commits go on top of the remote's, so neither the user's unpushed work goes along, nor
    /// is anyone else's lost. `message` is for a single commit, if they do not apply one by one.
    fn push(&self, run: &StoredRun, message: &str, progress: &dyn Progress) -> Result<CommitId> {
        let (repo, state, branch) = (self.repo, &run.state, run.state.branch());
        let tip = with_commits(
            repo,
            &run.folder,
            state,
            repo.refs().branch(branch).as_ref(),
        )?;
        let there = self.push_to.tip(branch)?;
        let pushed_ref = run.folder.ref_name(RunRef::Pushed);
        let is_within_the_run = |commit| {
            repo.graph().contains(&tip, commit) && repo.graph().contains(commit, &state.start.start)
        };
        let pushed = match &there {
            None => None,
            Some(there) if is_within_the_run(there) => Some(there.clone()),
            Some(_) => {
                let recorded = repo.refs().get(&pushed_ref);
                Some(recorded.ok_or_else(|| self.not_this_runs(branch))?)
            }
        };
        let onto = there.as_ref().unwrap_or(&self.base_tip);
        let replay = Replay {
            repo,
            state,
            tip: &tip,
            onto,
            pushed: pushed.as_ref(),
        };

        let result = replay.result()?;
        let mut faults = String::from_iter(
            result
                .conflicts
                .iter()
                .map(|it| format!("\n  - `{it}` conflicts")),
        );
        if faults.is_empty() && result.tree != repo.tree_of(onto)? {
            faults = faults_of(repo, state, &Head::on(branch, onto), &result.tree, progress)?;
        }
        if !faults.is_empty() {
            let onto = if there.is_some() { branch } else { &self.base };
            let help = match replay.still_uncommitted()?.as_slice() {
                [] => format!(
                    "nothing was pushed. Push any commits of yours that the run rests on, or merge the remote's `{onto}` into `{branch}` here and mend that"
                ),
                files => format!(
                    "nothing was pushed. The run began with your uncommitted work in {}; commit and push that first",
                    text::listing(files)
                ),
            };
            return Err(decline(
                format!("the run's work does not fit on the remote's `{onto}`:{faults}"),
                help,
            ));
        }
        let commit = replay.commits(&result.tree, message)?;
        if commit == self.base_tip {
            return Err(decline(
                format!("`{}` has all of the run's work already", self.base),
                format!(
                    "close the run with `cargo ralph abort {}`",
                    state.pipeline()
                ),
            ));
        }
        progress.step("Pushing", branch);
        if there.is_none() {
            // After a crash right behind the push, the branch must not pass for someone else's.
            repo.refs().set(&pushed_ref, &tip)?;
        }
        self.push_to.push(&commit, branch)?;
        repo.refs().set(&pushed_ref, &tip)?;
        Ok(commit)
    }
}
