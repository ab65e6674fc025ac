//! Runs the stages of a pipeline on one branch, in the user's checkout or in a worktree.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use super::open::{self, START_SUBJECT, Work};
use super::{finished, recover};
use crate::cargo::Isolation;
use crate::change::Id;
use crate::error::{Interrupted, refuse};
use crate::event::{Closing, Event, Origin, Outcome, Record};
use crate::git::Repo;
use crate::journal::{self, Journal, Stored};
use crate::judge::{Rig, scratch};
use crate::paths::Globs;
use crate::progress::Progress;
use crate::project::Project;
use crate::queue::{self, Pipeline};
use crate::state::State;
use crate::task::Task;
use crate::untracked::Untracked;

/// What a worktree takes over from the user's checkout.
pub struct Handover {
    pub(super) origin: Origin,
    pub(super) adopted: Vec<String>,
    pub(super) left_out: Vec<String>,
    root: PathBuf,
    untracked: Vec<String>,
    home: PathBuf,
    outward_reach: usize,
}

impl Handover {
    pub fn take(project: &Project, tasks: &[&Task]) -> Result<Handover> {
        let head = project.repo.head()?;
        let mut rig = project.rig(&head.commit)?;
        let Work { commit, adopted, left_out } =
            Work::commit(&mut rig, &head.commit, tasks, &Untracked::default(), START_SUBJECT)?;
        Ok(Handover {
            origin: Origin { branch: head.branch, commit: head.commit, work: commit },
            adopted,
            left_out,
            root: project.repo.root().into(),
            untracked: scratch::untracked_files(&rig),
            home: scratch::home(&project.repo),
            outward_reach: project.workspace.outward_reach(),
        })
    }
}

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
        let isolation = if self.handover.is_some() { Isolation::Inside } else { Isolation::Subfolder };
        Project::load(self.repo.clone(), &self.repo.path(&task.workspace).join("Cargo.toml"), isolation)
    }

    pub fn rig(&self, project: &Project, commit: &Id) -> Result<Rig> {
        let mut rig = project.rig(commit)?;
        rig.checkout.lender = self.handover.map(|handover| handover.root.clone());
        rig.checkout.borrow_submodules()?;
        crate::untracked::reveal(&rig.checkout)?;
        Ok(rig)
    }

    fn run(&self, progress: &dyn Progress) -> Result<Outcome> {
        let on_branch = |task: &Task| {
            Ok(journal::runs(&self.repo, Some(&task.name))?
                .into_iter()
                .rfind(|run| run.state.closed.is_none() && run.state.started.branch == self.branch))
        };
        let exists = self.repo.branch(&self.branch).is_some();
        let runs: Vec<_> = self
            .stages
            .iter()
            .map(on_branch)
            .map(|run: Result<_>| Ok(run?.filter(|_| exists)))
            .collect::<Result<_>>()?;
        // Once a later stage has begun, those before it are finished.
        let first = runs.iter().rposition(Option::is_some).unwrap_or(0);
        for (task, run) in self.stages.iter().zip(runs).skip(first) {
            let outcome = match run {
                Some(run) => open::resume(self, task, &run, progress),
                None if task.name != self.goal().name && self.was_finished(task)? => continue,
                None => open::begin(self, task, self.run_underfoot()?.as_ref(), progress),
            };
            match outcome {
                Ok(Outcome::Complete) => {}
                Err(error) if error.is::<Interrupted>() => {
                    let closing = finished(&State::default(), Outcome::Interrupted, "no agent was called".into());
                    progress.event(&Record::now(&task.name, Event::RunFinished(Box::new(closing))));
                    return Ok(Outcome::Interrupted);
                }
                other => return other,
            }
        }
        Ok(Outcome::Complete)
    }

    /// Whether another run has finished this stage, and its work is here.
    fn was_finished(&self, task: &Task) -> Result<bool> {
        let head = self.repo.head()?.commit;
        let is_here = |run: &Stored| match run.records.last().map(|record| &record.event) {
            Some(Event::RunClosed { commit: Some(merged), .. }) => self.repo.contains(&head, merged),
            _ => self.repo.contains(&head, &run.state.checkpoint),
        };
        Ok(journal::runs(&self.repo, Some(&task.name))?.iter().any(|run| run.state.is_complete() && is_here(run)))
    }

    /// The complete run on whose branch HEAD is. A run on top of it returns to the same place.
    fn run_underfoot(&self) -> Result<Option<Stored>> {
        let branch = self.repo.current_branch();
        match journal::open_runs(&self.repo)?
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
}

/// The branch for a pipeline, and the last open run on it.
fn branch_for(repo: &Repo, stages: &Pipeline, chosen: Option<&str>) -> Result<(String, Option<Stored>)> {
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

    let own = open.iter().rfind(|run| run.state.name() == goal.name || run.state.terms().pipeline == goal.name);
    let branch = own
        .map(|run| run.state.started.branch.as_str())
        .or(chosen)
        .map_or_else(|| format!("ralph/{}", goal.name), String::from);
    let end_it = |name: &str| format!("end it first, with `cargo ralph merge {name}` or `cargo ralph abort {name}`");
    let clashes = |run: &&Stored| {
        let theirs = &run.state.terms().task;
        let elsewhere = run.state.started.branch != branch && !repo.contains(&head.commit, &run.state.checkpoint);
        stages.iter().any(|stage| {
            stage.name == theirs.name
                && (elsewhere || (&stage.package, &stage.workspace) != (&theirs.package, &theirs.workspace))
        })
    };
    if let Some(run) = open.iter().find(clashes).or(own.filter(|_| chosen.is_some_and(|chosen| chosen != branch))) {
        return Err(refuse(
            format!("another run of `{}` is open, on the branch `{}`", run.state.name(), run.state.started.branch),
            end_it(run.state.name()),
        ));
    }
    if !crate::git::is_valid_branch(&branch) {
        return Err(refuse(format!("`{branch}` cannot be a branch's name"), "choose another with `--branch`"));
    }
    let is_new = own.is_none();
    if let Some(other) = repo.branch_in_the_way(&branch)?.filter(|other| is_new && repo.worktree(other).is_none()) {
        return Err(refuse(
            format!("the branch `{other}` exists and belongs to no run of this task"),
            "delete or rename it, or choose another with `--branch`",
        ));
    }
    let last = open.into_iter().rfind(|run| run.state.started.branch == branch);
    match last {
        Some(run) if is_new => Err(refuse(
            format!("the branch `{branch}` belongs to a run of `{}`", run.state.name()),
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
    let run = journal::runs(repo, Some(&queue::goal(stages).name))?.pop().filter(|run| run.state.is_complete());
    let run = run.ok_or_else(|| {
        refuse("the open run has stages that the manifest no longer has", "end it with `cargo ralph abort`")
    })?;
    open::restate(repo, Journal::open(repo, &run.address)?, progress)
}

/// The caller holds the checkout's lock, and has reopened the run if there is one.
pub fn in_place(repo: Rc<Repo>, stages: &Pipeline, chosen: Option<&str>, progress: &dyn Progress) -> Result<Outcome> {
    let (branch, last) = branch_for(&repo, stages, chosen)?;
    match last {
        Some(last) if is_overtaken(stages, &last) => restate(&repo, stages, progress),
        _ => {
            if last.is_none() && repo.branch(&branch).is_some() {
                discard_worktree(&repo, &branch)?;
            }
            Site { repo, branch, stages, handover: None }.run(progress)
        }
    }
}

pub fn in_worktree(
    handover: &Handover,
    stages: &Pipeline,
    chosen: Option<&str>,
    progress: &dyn Progress,
) -> Result<Outcome> {
    let main = Repo::open(&handover.root)?;
    let (branch, last) = branch_for(&main, stages, chosen)?;
    let is_untouched = |run: &&Stored| {
        main.branch(&branch).as_ref() == Some(&run.state.checkpoint)
            && run.state.terms().task.conditions == queue::goal(stages).conditions
    };
    let is_over = |run: &&Stored| {
        is_overtaken(stages, run)
            || run.state.is_complete() && run.state.name() == queue::goal(stages).name && is_untouched(run)
    };
    if last.as_ref().filter(is_over).is_some() {
        return restate(&main, stages, progress);
    }
    let repo = Rc::new(match main.worktree(&branch) {
        Some(repo) => repo,
        None => add_worktree(&main, handover, &branch, last.is_none())?,
    });
    let lock = journal::lock_checkout(&repo)?;
    let copies = Globs::new(stages.iter().flat_map(|stage| &stage.copy));
    let wanted =
        handover.untracked.iter().filter(|path| copies.matches(path) || crate::paths::file_name(path) == "Cargo.lock");
    scratch::copy_missing(&main, &repo, wanted)?;
    let site = Site { repo: repo.clone(), branch: branch.clone(), stages, handover: Some(handover) };
    let outcome =
        last.map_or(Ok(()), |last| recover::recover(&repo, &last, progress)).and_then(|()| site.run(progress));
    drop(lock);
    let has_run = journal::open_runs(&main)?.iter().any(|run| run.state.started.branch == branch);
    match outcome {
        _ if !has_run => discard_worktree(&main, &branch)?,
        // All of its work is on the branch, which a person can now check out.
        Ok(Outcome::Complete) => main.remove_worktree(&branch)?,
        Ok(_) => progress.warn(&format!("the worktree stays at {}", repo.root().display())),
        Err(_) => {}
    }
    outcome
}

fn add_worktree(main: &Repo, handover: &Handover, branch: &str, is_new: bool) -> Result<Repo> {
    if let Some(other) = main
        .checked_out_elsewhere(branch)
        .or_else(|| (main.current_branch().as_deref() == Some(branch)).then(|| main.root().into()))
    {
        return Err(refuse(
            format!("the branch `{branch}` is checked out in {}", other.display()),
            "resume the task there by itself, or switch that checkout to another branch",
        ));
    }
    let folder = scratch::place(
        &handover.home.join("worktrees").join(branch.replace('/', "+")),
        main.root(),
        handover.outward_reach,
    )?;
    if is_new {
        main.set_branch(branch, &handover.origin.work)?;
    }
    main.add_worktree(&folder, branch)
}

/// For a worktree in which no run began.
fn discard_worktree(main: &Repo, branch: &str) -> Result<()> {
    main.remove_worktree(branch)?;
    main.delete_reference(&format!("refs/heads/{branch}"))
}
