//! Finds the run that a command means, and reads no other run's journal.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::git::Repo;
use crate::journal::{self, Heading, StoredRun};
use crate::model::id::CommitId;
use crate::util::error::refuse;
use crate::util::lock::Lock;
use crate::util::text;

/// The open runs on one branch: one for each stage that has begun.
pub struct BranchRuns {
    /// The oldest comes first.
    pub all: Vec<Heading>,
    /// The stage that has come furthest.
    pub last: StoredRun,
}

/// The open run on whose branch this checkout is.
pub fn checked_out(repo: &Repo) -> Result<Option<StoredRun>> {
    repo.refs()
        .current_branch()
        .map_or(Ok(None), |it| on_branch(repo, &it))
}

/// The latest open run on the branch.
pub fn on_branch(repo: &Repo, branch: &str) -> Result<Option<StoredRun>> {
    let run = journal::open_runs(repo)?
        .into_iter()
        .rfind(|run| run.branch == branch);
    run.map(|run| run.load(repo)).transpose()
}

/// The runs that a process is working on right now, of the named task or of any.
pub fn live(repo: &Repo, name: Option<&str>) -> Result<Vec<Heading>> {
    let mut runs = journal::open_runs(repo)?;
    runs.retain(|run| run.folder.is_live() && name.is_none_or(|name| run.answers_to(name)));
    Ok(runs)
}

/// The run to read, open or closed. Of those that fit, it is the current branch's or the latest.
pub fn to_read(repo: &Repo, name: Option<&str>, run_id: Option<&str>) -> Result<StoredRun> {
    let mut runs = journal::runs(repo, name)?;
    let mut tasks = BTreeSet::new();
    if runs.is_empty() {
        // A pipeline may have stopped before its last stage began.
        runs = journal::runs(repo, None)?;
        tasks.extend(runs.iter().map(|run| run.name().to_owned()));
        runs.retain(|run| Some(run.pipeline.as_str()) == name);
    }
    let fitting = || {
        runs.iter()
            .filter(|run| run_id.is_none_or(|id| run.folder.run_id == id))
    };
    let checked_out = fitting().rfind(|run| run.closed.is_none() && repo.refs().is_on(&run.branch));
    if let Some(run) = checked_out.or(fitting().next_back()) {
        return run.load(repo);
    }

    if let Some(id) = run_id
        && !runs.is_empty()
    {
        let ids = text::listing(runs.iter().rev().map(|run| &run.folder.run_id));
        return Err(refuse(
            format!("there is no run {id}"),
            format!("the runs are {ids}"),
        ));
    }
    let cause = match name {
        Some(name) => format!("there is no run of `{name}`"),
        None => "no task has been run here".into(),
    };
    if tasks.is_empty() {
        let help = "start one with `cargo ralph task NAME`, or fetch those of another clone: \
                    `git fetch origin 'refs/ralph/*:refs/ralph/*'`";
        return Err(refuse(cause, help));
    }
    Err(refuse(
        cause,
        format!("there are runs of {}", text::listing(tasks)),
    ))
}

/// The stages that ran before this run on its branch, and then the run. A merge takes them all.
pub fn with_earlier_stages(repo: &Repo, run: &StoredRun) -> Result<Vec<StoredRun>> {
    let mut stages = Vec::new();
    for stage in &run.state.task().earlier {
        let mut runs = journal::runs(repo, Some(&stage.name))?;
        runs.retain(|it| it.branch == run.state.branch() && it.began <= run.state.began);
        // Runs from other clones may share a branch's name and nothing else.
        let mut newest_first = runs.iter().rev().flat_map(|it| it.load(repo));
        stages.extend(newest_first.find(|it| it.state.setup().origin == run.state.setup().origin));
    }
    stages.push(run.clone());
    Ok(stages)
}

/// The runs that have completed the task and whose work the commit has, newest first.
pub fn completed_in(
    repo: &Repo,
    task: &str,
    commit: &CommitId,
) -> Result<impl Iterator<Item = StoredRun>> {
    let runs = journal::runs(repo, Some(task))?.into_iter().rev();
    let runs = runs.flat_map(|run| run.load(repo));
    Ok(runs.filter(|run| run.is_complete_in(repo, commit)))
}

/// What the agent says that it did in these stages.
pub fn summaries(stages: &[StoredRun]) -> Vec<String> {
    let histories = stages.iter().map(|run| &run.state.history);
    histories
        .flat_map(|it| it.summaries())
        .map(String::from)
        .collect()
}

/// The open runs of the named task. With no name, those of the current branch or the only ones.
pub fn open_branch(repo: &Repo, name: Option<&str>) -> Result<BranchRuns> {
    let open = journal::open_runs(repo)?;
    let pipelines: BTreeSet<&str> = open.iter().map(|run| run.pipeline.as_str()).collect();
    let is_meant = |run: &&Heading| match name {
        Some(name) => run.answers_to(name),
        None => pipelines.len() == 1 || repo.refs().is_on(&run.branch),
    };
    let is_local =
        |run: &&Heading| run.folder.is_local() && repo.refs().branch(&run.branch).is_some();
    let meant = || open.iter().filter(is_meant);
    let Some(named) = meant().rfind(is_local).or(meant().next_back()) else {
        return Err(no_such_open_run(name, &pipelines));
    };

    let mut runs = BranchRuns {
        all: Vec::new(),
        last: named.load(repo)?,
    };
    for run in open.iter().filter(|run| run.branch == named.branch) {
        if run.name() != named.name() {
            let other = run.load(repo)?;
            // Runs from other clones may share a branch's name and nothing else.
            if other.state.setup().origin != runs.last.state.setup().origin {
                continue;
            }
            if run.began > named.began {
                runs.last = other;
            }
        } else if run.folder.run_id != named.folder.run_id {
            continue;
        }
        runs.all.push(run.clone());
    }
    Ok(runs)
}

fn no_such_open_run(name: Option<&str>, pipelines: &BTreeSet<&str>) -> anyhow::Error {
    let cause = match name {
        Some(name) => format!("no run of `{name}` is open"),
        None if pipelines.is_empty() => "no run is open".into(),
        None => "several runs are open".into(),
    };
    if pipelines.is_empty() {
        return refuse(cause, "start one with `cargo ralph task NAME`");
    }
    refuse(cause, format!("name one of {}", text::listing(pipelines)))
}

/// The runs that a person's command is to change, with their branch's lock.
pub fn at_rest(repo: &Repo, name: Option<&str>) -> Result<(BranchRuns, Lock)> {
    let runs = open_branch(repo, name)?;
    if let Some(live) = runs.all.iter().find(|run| run.folder.is_live()) {
        return Err(refuse(
            format!("the run of `{}` is still at work", live.name()),
            "wait for it, or end it with `cargo ralph stop`",
        ));
    }
    let lock = journal::lock_branch(repo, runs.last.state.branch())?;
    Ok((runs, lock))
}
