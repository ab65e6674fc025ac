//! Finds the run that a command means.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::git::Repo;
use crate::journal::{self, StoredRun};
use crate::util::error::refuse;
use crate::util::text;

/// The open runs on one branch, oldest first: one for each stage that has begun. Never empty.
pub struct BranchRuns(Vec<StoredRun>);

impl BranchRuns {
    pub fn all(&self) -> &[StoredRun] {
        &self.0
    }

    /// The stage that has come furthest.
    pub fn last(&self) -> &StoredRun {
        &self.0[self.0.len() - 1]
    }
}

/// The open run on whose branch this checkout is.
pub fn checked_out(repo: &Repo) -> Result<Option<StoredRun>> {
    Ok(journal::open_runs(repo)?
        .into_iter()
        .rfind(|run| run.is_checked_out(repo)))
}

/// The runs that a process is working on right now, of the named task or of any.
pub fn live(repo: &Repo, name: Option<&str>) -> Result<Vec<StoredRun>> {
    let mut runs = journal::open_runs(repo)?;
    runs.retain(|run| run.folder.is_live() && name.is_none_or(|name| run.state.answers_to(name)));
    Ok(runs)
}

/// The run to read, open or closed. Of those that fit, it is the current branch's or the latest.
pub fn to_read(repo: &Repo, name: Option<&str>, run_id: Option<&str>) -> Result<StoredRun> {
    let mut runs = journal::runs(repo, name)?;
    if runs.is_empty() {
        // A pipeline may have stopped before its last stage began.
        runs = journal::runs(repo, None)?;
        runs.retain(|run| Some(run.state.pipeline()) == name);
    }
    let fitting = || {
        runs.iter()
            .filter(|run| run_id.is_none_or(|id| run.folder.run_id() == id))
    };
    if let Some(run) = fitting()
        .rfind(|run| run.is_checked_out(repo))
        .or(fitting().next_back())
    {
        return Ok(run.clone());
    }
    if let Some(id) = run_id
        && !runs.is_empty()
    {
        let ids = text::listing(runs.iter().rev().map(|run| run.folder.run_id()));
        return Err(refuse(
            format!("there is no run {id}"),
            format!("the runs are {ids}"),
        ));
    }

    let cause = match name {
        Some(name) => format!("there is no run of `{name}`"),
        None => "no task has been run here".into(),
    };
    let all = journal::runs(repo, None)?;
    let tasks: BTreeSet<&str> = all.iter().map(|run| run.folder.task()).collect();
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
    let is_before = |other: &StoredRun| {
        other.state.branch() == run.state.branch()
            && other.state.setup().origin == run.state.setup().origin
            && other.state.began() <= run.state.began()
    };
    let mut stages = Vec::new();
    for stage in &run.state.task().earlier {
        let runs = journal::runs(repo, Some(&stage.name))?;
        stages.extend(runs.into_iter().rfind(is_before));
    }
    stages.push(run.clone());
    Ok(stages)
}

/// What the agent says that it did in these stages.
pub fn summaries(stages: &[StoredRun]) -> Vec<String> {
    let histories = stages.iter().map(|run| run.state.history());
    histories
        .flat_map(|it| it.summaries())
        .map(String::from)
        .collect()
}

/// The open runs of the named task. With no name, those of the current branch or the only ones.
pub fn open_branch(repo: &Repo, name: Option<&str>) -> Result<BranchRuns> {
    let open = journal::open_runs(repo)?;
    let pipelines: BTreeSet<&str> = open.iter().map(|run| run.state.pipeline()).collect();
    let is_meant = |run: &&StoredRun| match name {
        Some(name) => run.state.answers_to(name),
        None => pipelines.len() == 1 || run.is_checked_out(repo),
    };
    let is_local = |run: &&StoredRun| {
        run.folder.is_local() && repo.refs().branch(run.state.branch()).is_some()
    };
    let meant = || open.iter().filter(is_meant);
    let Some(last) = meant().rfind(is_local).or(meant().next_back()) else {
        return Err(no_such_open_run(name, &pipelines));
    };
    let together = open.iter().filter(|run| {
        run.folder.run_id() == last.folder.run_id() || is_other_stage(repo, run, last)
    });
    Ok(BranchRuns(together.cloned().collect()))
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

/// Runs from other clones may share a branch's name and nothing else, so history has to agree too.
fn is_other_stage(repo: &Repo, run: &StoredRun, of: &StoredRun) -> bool {
    let (run, of) = (&run.state, &of.state);
    run.branch() == of.branch()
        && run.name() != of.name()
        && (repo.graph().contains(of.checkpoint(), run.checkpoint())
            || repo.graph().contains(&run.start().start, of.checkpoint()))
}

/// The runs that `merge` or `abort` is to end.
pub fn to_close(repo: &Repo, name: Option<&str>) -> Result<BranchRuns> {
    let runs = open_branch(repo, name)?;
    if let Some(live) = runs.all().iter().find(|run| run.folder.is_live()) {
        return Err(refuse(
            format!("the run of `{}` is still at work", live.state.name()),
            "wait for it, or end it with `cargo ralph stop`",
        ));
    }
    if repo
        .worktrees()
        .folder(runs.last().state.branch())
        .as_deref()
        == Some(repo.root())
    {
        return Err(refuse(
            "this is the run's own worktree, which is about to be removed",
            "run this command in your checkout",
        ));
    }
    Ok(runs)
}
