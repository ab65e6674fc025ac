//! Runs the stages of a pipeline on one branch.

mod worktree;

use std::rc::Rc;

use anyhow::Result;

use self::worktree::discard_worktree;
pub(super) use self::worktree::rescue_untracked;
pub use self::worktree::{Handover, in_worktree};
use super::{finished, open};
use crate::cargo::Isolation;
use crate::change::Id;
use crate::error::{Interrupted, refuse};
use crate::event::{Closing, Event, Outcome, Record};
use crate::git::Repo;
use crate::journal::{self, Journal, Stored};
use crate::judge::Rig;
use crate::progress::Progress;
use crate::project::Project;
use crate::queue::{self, Pipeline};
use crate::state::State;
use crate::task::Task;
use crate::untracked;

/// Where a pipeline runs.
pub(super) struct Site<'a> {
    repo: Rc<Repo>,
    pub branch: String,
    pub stages: &'a Pipeline,
    pub handover: Option<&'a Handover>,
}

impl Site<'_> {
    pub fn goal(&self) -> &Task {
        queue::goal(self.stages)
    }

    pub fn project(&self, task: &Task) -> Result<Project> {
        let isolation = if self.handover.is_some() {
            Isolation::Inside
        } else {
            Isolation::Subfolder
        };
        Project::load(
            self.repo.clone(),
            &self.repo.path(&task.workspace).join("Cargo.toml"),
            isolation,
        )
    }

    pub fn rig(&self, project: &Project, commit: &Id) -> Result<Rig> {
        let mut rig = project.rig(commit)?;
        rig.checkout.lender = self.handover.map(|handover| handover.root.clone());
        untracked::reveal(&rig.checkout)?;
        Ok(rig)
    }

    fn run(&self, progress: &dyn Progress) -> Result<Outcome> {
        let mut latest = self.latest_run()?;
        let first = latest.as_ref().map_or(Ok(0), |run| self.stage_of(run))?;
        for task in &self.stages[first..] {
            let is_goal = task.name == self.goal().name;
            let outcome = match latest.take() {
                Some(run) => open::resume(self, task, &run, progress),
                None if !is_goal && was_finished(&self.repo, task)? => continue,
                None => open::begin(self, task, run_underfoot(&self.repo)?.as_ref(), progress),
            };
            match outcome {
                Ok(Outcome::Complete) if !is_goal && self.take_stop_request()? => {
                    return Ok(self.interrupt(
                        self.goal(),
                        "`cargo ralph stop` asked for it",
                        progress,
                    ));
                }
                Ok(Outcome::Complete) => {}
                Err(error) if error.is::<Interrupted>() => {
                    return Ok(self.interrupt(task, "no agent was called", progress));
                }
                other => return other,
            }
        }
        Ok(Outcome::Complete)
    }

    /// Says so where no run is under way that could.
    fn interrupt(&self, task: &Task, message: &str, progress: &dyn Progress) -> Outcome {
        let closing = finished(&State::default(), Outcome::Interrupted, message.into());
        progress.event(&Record::now(
            &task.name,
            Event::RunFinished(Box::new(closing)),
        ));
        Outcome::Interrupted
    }

    /// Whether `stop` came during the iteration that completed a stage.
    fn take_stop_request(&self) -> Result<bool> {
        let request = self
            .latest_run()?
            .map(|run| run.address.stop_request())
            .filter(|request| request.exists());
        request
            .iter()
            .try_for_each(|request| crate::files::remove(request))?;
        Ok(request.is_some())
    }

    /// The run of the last stage that has begun on this branch.
    fn latest_run(&self) -> Result<Option<Stored>> {
        let is_ours = |run: &Stored| {
            run.state.started.branch == self.branch
                && self
                    .stages
                    .iter()
                    .any(|stage| stage.name == run.state.name())
        };
        Ok(journal::open_runs(&self.repo)?
            .into_iter()
            .rfind(is_ours)
            .filter(|_| self.repo.branch(&self.branch).is_some()))
    }

    /// The run's place in the pipeline, once all before that is known to be finished.
    fn stage_of(&self, run: &Stored) -> Result<usize> {
        let name = run.state.name();
        let at = self
            .stages
            .iter()
            .position(|stage| stage.name == name)
            .unwrap_or(0);
        let began_after = match run.records.first().map(|record| &record.event) {
            Some(Event::RunStarted(started)) => &started.terms.task.earlier[..],
            _ => &[],
        };
        for stage in &self.stages[..at] {
            if !began_after.iter().any(|known| known.name == stage.name)
                && !was_finished(&self.repo, stage)?
            {
                return Err(refuse(
                    format!(
                        "`{}` comes before `{name}`, whose run began without it",
                        stage.name
                    ),
                    end_it(name),
                ));
            }
        }
        Ok(at)
    }
}

/// Whether some run has finished this task, and its work is in HEAD.
fn was_finished(repo: &Repo, task: &Task) -> Result<bool> {
    let head = repo.head()?.commit;
    Ok(journal::runs(repo, Some(&task.name))?
        .iter()
        .any(|run| run.is_finished_in(repo, &head)))
}

impl Stored {
    /// Whether the run is complete, and the commit has its work, merged in any way or not.
    pub fn is_finished_in(&self, repo: &Repo, commit: &Id) -> bool {
        let merged = match self.records.last().map(|record| &record.event) {
            Some(Event::RunClosed { commit, .. }) => commit.as_ref(),
            _ => None,
        };
        self.state.is_complete()
            && merged
                .into_iter()
                .chain([&self.state.checkpoint])
                .any(|work| repo.contains(commit, work))
    }
}

/// The complete run on whose branch HEAD is. Nothing may start on top of one that is not complete.
fn run_underfoot(repo: &Repo) -> Result<Option<Stored>> {
    let branch = repo.current_branch();
    match journal::open_runs(repo)?
        .into_iter()
        .rfind(|run| branch.as_ref() == Some(&run.state.started.branch))
    {
        Some(run) if !run.state.is_complete() => {
            let name = run.state.name();
            Err(refuse(
                format!("this checkout is in the middle of the task `{name}`"),
                format!("go on with `cargo ralph task {name}`, or end it with `cargo ralph abort`"),
            ))
        }
        run => Ok(run),
    }
}

fn end_it(name: &str) -> String {
    format!("end it first, with `cargo ralph merge {name}` or `cargo ralph abort {name}`")
}

/// The branch for a pipeline, and the last open run on it.
fn branch_for(
    repo: &Repo,
    stages: &Pipeline,
    chosen: Option<&str>,
) -> Result<(String, Option<Stored>)> {
    let goal = queue::goal(stages);
    let head = repo.head()?;
    let mut open = Vec::new();
    for run in journal::open_runs(repo)? {
        let branch = &run.state.started.branch;
        let is_ours = run.state.name() == goal.name || run.state.terms().pipeline == goal.name;
        // A person may have ended it with git alone.
        let ended = match repo.branch(branch) {
            Some(tip)
                if run.state.is_complete()
                    && head.branch.as_ref() != Some(branch)
                    && repo.contains(&head.commit, &tip) =>
            {
                Some(Closing::Merged)
            }
            None if run.address.folder.exists() && !run.address.is_live() => Some(Closing::Aborted),
            None => continue,
            Some(_) => None,
        };
        match ended {
            Some(how) if is_ours && repo.checked_out_elsewhere(branch).is_none() => {
                super::merge::close(repo, &[run], how, None, None)?
            }
            _ => open.push(run),
        }
    }

    let own = open
        .iter()
        .rfind(|run| run.state.name() == goal.name || run.state.terms().pipeline == goal.name);
    let branch = own
        .map(|run| run.state.started.branch.as_str())
        .or(chosen)
        .map_or_else(|| format!("ralph/{}", goal.name), String::from);
    let clashes = |run: &&Stored| {
        let theirs = &run.state.terms().task;
        let elsewhere =
            run.state.started.branch != branch && !run.is_finished_in(repo, &head.commit);
        stages.iter().any(|stage| {
            stage.name == theirs.name
                && (elsewhere
                    || (&stage.package, &stage.workspace) != (&theirs.package, &theirs.workspace))
        })
    };
    if let Some(run) = open
        .iter()
        .find(clashes)
        .or(own.filter(|_| chosen.is_some_and(|chosen| chosen != branch)))
    {
        return Err(refuse(
            format!(
                "another run of `{}` is open, on the branch `{}`",
                run.state.name(),
                run.state.started.branch
            ),
            end_it(run.state.name()),
        ));
    }
    if !crate::git::is_valid_branch(&branch) {
        return Err(refuse(
            format!("`{branch}` cannot be a branch's name"),
            "choose another with `--branch`",
        ));
    }
    let is_new = own.is_none();
    if let Some(other) = repo
        .branch_in_the_way(&branch)?
        .filter(|other| is_new && repo.worktree(other).is_none())
    {
        return Err(refuse(
            format!("the branch `{other}` exists and belongs to no run of this task"),
            "delete or rename it, or choose another with `--branch`",
        ));
    }
    let last = open
        .into_iter()
        .rfind(|run| run.state.started.branch == branch);
    match last {
        Some(run) if is_new => Err(refuse(
            format!(
                "the branch `{branch}` belongs to a run of `{}`",
                run.state.name()
            ),
            end_it(run.state.name()),
        )),
        last => Ok((branch, last)),
    }
}

/// Whether a later stage has taken the branch on from a finished goal, which then has nothing to resume.
fn is_overtaken(stages: &Pipeline, last: &Stored) -> bool {
    !stages.iter().any(|stage| stage.name == last.state.name())
}

fn restate(repo: &Repo, stages: &Pipeline, progress: &dyn Progress) -> Result<Outcome> {
    let run = journal::runs(repo, Some(&queue::goal(stages).name))?
        .pop()
        .filter(|run| run.state.is_complete());
    let run = run.ok_or_else(|| {
        refuse(
            "the open run has stages that the manifest no longer has",
            "end it with `cargo ralph abort`",
        )
    })?;
    open::restate(repo, Journal::open(repo, &run.address)?, progress)
}

/// The caller holds the checkout's lock, and has reopened the run if there is one.
pub fn in_place(
    repo: Rc<Repo>,
    stages: &Pipeline,
    chosen: Option<&str>,
    progress: &dyn Progress,
) -> Result<Outcome> {
    let (branch, last) = branch_for(&repo, stages, chosen)?;
    match last {
        Some(last) if is_overtaken(stages, &last) => restate(&repo, stages, progress),
        _ => {
            if last.is_none() && repo.branch(&branch).is_some() {
                discard_worktree(&repo, &branch)?;
            }
            Site {
                repo,
                branch,
                stages,
                handover: None,
            }
            .run(progress)
        }
    }
}
