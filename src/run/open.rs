//! Starts a run, or resumes one that has no unfinished iteration.

use anyhow::Result;

use super::pipeline::Site;
use super::{Run, commit_message, finished, flaky, score};
use crate::change::Id;
use crate::event::{Event, Finished, Origin, Outcome, Record, Started, Terms};
use crate::git::Repo;
use crate::journal::{self, Address, Journal, Stored};
use crate::judge::{Assessment, Judge, Rig};
use crate::progress::Progress;
use crate::project::Project;
use crate::prompt::{self, Briefing};
use crate::state::State;
use crate::task::Task;
use crate::untracked::Untracked;
use crate::{agent, error, paths, rules};

/// The tree from which the rules count: the start, with each file that a person has edited since.
pub fn rules_base(repo: &Repo, state: &State) -> Result<Id> {
    state.edits.iter().try_fold(
        repo.tree_of(&state.started.start)?,
        |base, (before, after)| {
            let changes = repo.changes(&repo.tree_of(before)?, &repo.tree_of(after)?)?;
            repo.overlay(
                &base,
                changes
                    .into_iter()
                    .map(|change| (change.path, change.after)),
            )
        },
    )
}

/// A person's uncommitted work.
pub(super) struct Work {
    /// HEAD itself, if there is none.
    pub commit: Id,
    pub adopted: Vec<String>,
    pub left_out: Vec<String>,
}

impl Work {
    pub fn commit(
        rig: &mut Rig,
        head: &Id,
        tasks: &[&Task],
        earlier: &Untracked,
        subject: &str,
    ) -> Result<Work> {
        let (repo, tree) = (rig.repo(), rig.snapshot_users_work(tasks, earlier)?);
        let manifest = paths::join(&rig.workspace.folder, "Cargo.toml");
        if repo.files(&tree)?.entry(&manifest).is_none() {
            return Err(error::refuse(
                format!("git ignores `{manifest}`, so no work on this project could be committed"),
                "run `git init` in the project, or stop ignoring it",
            ));
        }
        let adopted: Vec<_> = repo
            .changes(&repo.tree_of(head)?, &tree)?
            .into_iter()
            .map(|change| change.path)
            .collect();
        let commit = if adopted.is_empty() {
            head.clone()
        } else {
            repo.commit(
                &tree,
                &[head],
                &commit_message(&tasks[0].name, subject, "", &[]),
            )?
        };
        let visible = rig
            .checkout
            .loose
            .iter()
            .filter(|loose| !loose.ignored && !earlier.is_leftover(&repo, &loose.path));
        Ok(Work {
            commit,
            adopted,
            left_out: visible.map(|loose| loose.path.clone()).collect(),
        })
    }
}

pub(super) const START_SUBJECT: &str = "uncommitted work at the start";
pub(super) const EDITS_SUBJECT: &str = "a person's edits";
const HOLDS_ALREADY: &str = "every condition holds already, so no agent was called";

fn guard_untracked(rig: &mut Rig, task: &Task, earlier: Untracked) -> Result<()> {
    rig.untracked = Some(Untracked::survey(
        &rig.checkout,
        &rules::protected(task),
        earlier,
    )?);
    Ok(())
}

/// Surveys the checkout, and refuses a task that cannot be judged.
fn survey(judge: &mut Judge) -> Result<Assessment> {
    let surveyed = judge
        .verify()
        .and_then(|()| judge.survey())
        .and_then(|standing| judge.verify_goal(&standing.evidence).map(|()| standing));
    if let (Err(_), Some(untracked)) = (&surveyed, &judge.rig.untracked) {
        untracked.release(&judge.rig.checkout.repo)?;
    }
    surveyed
}

/// The prompt that the next call would get.
pub fn preview(
    project: &Project,
    task: &Task,
    open: Option<&Stored>,
    progress: &dyn Progress,
) -> Result<String> {
    let mut rig = project.rig(&project.repo.head()?.commit)?;
    let tree = rig.snapshot_users_work(&[task], &Untracked::default())?;
    let mut judge = Judge::new(
        rig,
        task.clone(),
        &tree,
        &project.workspace.layout,
        None,
        progress,
    )?;
    let standing = survey(&mut judge)?;
    if standing.remaining.is_empty() && !task.conditions.needs_a_call() {
        progress.warn("every condition holds already, so a run would call no agent");
    }
    let remaining = &standing.remaining;
    match open {
        Some(run) => super::call::brief(
            &project.repo,
            &run.address,
            &run.state,
            task,
            Briefing {
                remaining,
                ..Briefing::default()
            },
        ),
        None => Ok(prompt::for_agent(
            task,
            &Briefing {
                remaining,
                notes_path: &super::call::notes_path(),
                ..Briefing::default()
            },
        )),
    }
}

pub(super) fn begin(
    site: &Site,
    task: &Task,
    inherited: Option<&Stored>,
    progress: &dyn Progress,
) -> Result<Outcome> {
    let project = site.project(task)?;
    let (repo, layout) = (&project.repo, &project.workspace.layout);
    let head = repo.head()?;
    let mut rig = site.rig(&project, &head.commit)?;
    let roster = agent::roster(task, &project.workspace.directory(), progress)?;
    let tasks: Vec<_> = [task].into_iter().chain(site.stages).collect();
    let earlier = || {
        if inherited.is_some() {
            Untracked::load(repo)
        } else {
            Untracked::default()
        }
    };
    let work = Work::commit(&mut rig, &head.commit, &tasks, &earlier(), START_SUBJECT)?;
    guard_untracked(&mut rig, task, earlier())?;
    let mut judge = Judge::new(
        rig,
        task.clone(),
        &repo.tree_of(&work.commit)?,
        layout,
        None,
        progress,
    )?;
    let standing = survey(&mut judge)?;

    let holds = standing.remaining.is_empty() && !task.conditions.needs_a_call();
    // A stage on a pipeline's branch leaves a run even so, by which `merge` knows that it is finished.
    if holds && inherited.is_none_or(|run| run.state.started.branch != site.branch) {
        judge
            .rig
            .untracked
            .iter()
            .try_for_each(|untracked| untracked.release(repo))?;
        let closing = Finished {
            score: score(&standing),
            flaky: flaky(&standing),
            ..finished(&State::default(), Outcome::Complete, HOLDS_ALREADY.into())
        };
        progress.event(&Record::now(
            &task.name,
            Event::RunFinished(Box::new(closing)),
        ));
        return Ok(Outcome::Complete);
    }

    let own = Origin {
        branch: head.branch,
        commit: head.commit,
        work: work.commit.clone(),
    };
    let (origin, lists) = match (inherited, site.handover) {
        (Some(run), _) => (
            run.state.terms().origin.clone(),
            (work.adopted, work.left_out),
        ),
        (None, Some(handover)) => (
            handover.origin.clone(),
            (handover.adopted.clone(), handover.left_out.clone()),
        ),
        (None, None) => (own, (work.adopted, work.left_out)),
    };
    journal::sweep_false_starts(repo, &task.name)?;
    let address = Address::fresh(repo, &task.name);
    let journal = Journal::open(repo, &address)?;
    match inherited
        .map(|run| run.address.saved_index())
        .filter(|saved| saved.exists())
    {
        Some(saved) => crate::files::copy(&saved, &address.saved_index())?,
        None => repo.save_index(&address.saved_index())?,
    }
    repo.set_reference(&address.reference("start"), &work.commit)?;
    let terms = Terms {
        task: task.clone(),
        layout: layout.clone(),
        baseline: judge.base.baseline().clone(),
        origin,
        worktree: site.handover.is_some(),
        pipeline: site.goal().name.clone(),
    };
    let started = Started {
        run: address.run,
        branch: site.branch.clone(),
        start: work.commit.clone(),
        resumed: false,
        adopted: lists.0,
        left_out: lists.1,
        score: score(&standing),
        terms,
    };
    let mut run = Run {
        journal,
        judge,
        standing,
        roster,
        veto: None,
        progress,
    };
    run.emit(Event::RunStarted(Box::new(started)))?;
    run.attach(&work.commit)?;
    if holds {
        return run.finish(Outcome::Complete, HOLDS_ALREADY.into());
    }
    run.pin()?;
    run.drive()
}

pub(super) fn resume(
    site: &Site,
    task: &Task,
    stored: &Stored,
    progress: &dyn Progress,
) -> Result<Outcome> {
    let project = site.project(task)?;
    let repo = &project.repo;
    let mut journal = Journal::open(repo, &stored.address)?;
    let tip = repo.head()?.commit;
    let mut rig = site.rig(&project, &tip)?;
    let earlier = Untracked::load(repo);
    let work = Work::commit(&mut rig, &tip, &[task], &earlier, EDITS_SUBJECT)?;
    let before = journal.state.clone();
    let is_edited = work.commit != before.checkpoint;
    let old = &before.terms().task;
    let same_terms = (&old.goal, &old.conditions, &old.selection)
        == (&task.goal, &task.conditions, &task.selection);
    if !is_edited
        && same_terms
        && (before.is_complete() || before.last_word().is_some_and(|last| last.done))
    {
        return restate(repo, journal, progress);
    }

    let roster = agent::roster(task, &project.workspace.directory(), progress)?;
    guard_untracked(&mut rig, task, earlier)?;
    let edits = Event::EditsCommitted {
        commit: work.commit.clone(),
    };
    let mut after = before.clone();
    after.apply(&Record::now(&task.name, edits.clone()));
    let layout = if is_edited {
        &project.workspace.layout
    } else {
        &before.terms().layout
    };
    let mut judge = Judge::new(
        rig,
        task.clone(),
        &rules_base(repo, &after)?,
        layout,
        Some(before.terms().baseline.clone()),
        progress,
    )?;
    let mut standing = survey(&mut judge)?;
    if is_edited || !same_terms {
        standing.remaining = judge.accept_edits(&mut standing.evidence)?;
    }
    if is_edited {
        repo.set_reference(
            &stored
                .address
                .reference(&format!("edits/{}", after.edits.len())),
            &work.commit,
        )?;
        repo.set_branch(&site.branch, &work.commit)?;
        progress.event(&journal.append(edits)?);
    }

    let terms = Terms {
        task: task.clone(),
        layout: layout.clone(),
        baseline: judge.base.baseline().clone(),
        ..before.terms().clone()
    };
    let started = Started {
        resumed: true,
        adopted: work.adopted,
        left_out: work.left_out,
        score: score(&standing),
        terms,
        ..before.started
    };
    let mut run = Run {
        journal,
        judge,
        standing,
        roster,
        veto: None,
        progress,
    };
    run.emit(Event::RunStarted(Box::new(started)))?;
    run.attach(&work.commit)?;
    if run.standing.remaining.is_empty() && !task.conditions.needs_a_call() {
        return run.finish(Outcome::Complete, String::new());
    }
    run.pin()?;
    run.drive()
}

/// Says again that a run is complete.
pub(super) fn restate(
    repo: &Repo,
    mut journal: Journal,
    progress: &dyn Progress,
) -> Result<Outcome> {
    let closing = Event::RunFinished(Box::new(Finished {
        seconds: 0.0,
        ..finished(&journal.state, Outcome::Complete, String::new())
    }));
    let record = if journal.state.is_complete() {
        Record::now(journal.state.name(), closing)
    } else {
        journal.append(closing)?
    };
    journal.publish(repo)?;
    progress.event(&record);
    Ok(Outcome::Complete)
}
