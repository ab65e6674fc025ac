//! Finds out where a task stands before any agent is called.

use anyhow::Result;

use super::commits::{Message, WORK_AT_START};
use super::lookup;
use super::one_off;
use super::persons_work::start_with_edits;
use crate::checkout::Project;
use crate::checks::conditions;
use crate::evaluate::{Evaluation, Judge, Start};
use crate::git::Repo;
use crate::journal::State;
use crate::model::change::Change;
use crate::model::event::Origin;
use crate::model::id::{CommitId, TreeId};
use crate::model::task::{Conditions, Task};

/// Where the user is, with their uncommitted work as a commit on top. No ref moves.
pub fn origin(repo: &Repo, project: &Project, task: &Task) -> Result<Origin> {
    let head = project.head.clone();
    let mut work = head.commit.clone();
    if repo.tree_of(&work)? != project.work {
        let message = Message::new(&task.name, WORK_AT_START).to_string();
        work = repo.write_commit(&project.work, &[&work], &message)?;
    }
    Ok(Origin {
        branch: head.branch,
        commit: head.commit,
        work,
    })
}

/// The start for a task that has no run yet. `commit` tells which earlier stages are complete.
pub fn start_at(repo: &Repo, task: &Task, tree: &TreeId, commit: &CommitId) -> Result<Start> {
    let mut start = Start::at(tree);
    for (stage, _) in task.metrics().filter(|(stage, _)| *stage != task.name) {
        if let Some(run) = lookup::completed_in(repo, stage, commit)?.next() {
            let began = repo.tree_of(&run.state.start.start)?;
            start.metric_starts.insert(stage.to_owned(), began);
        }
    }
    Ok(start)
}

/// A run's start, with the edits that a person has made since.
pub fn start_of_run(repo: &Repo, state: &State, task: &Task) -> Result<Start> {
    let (commit, setup) = (&state.start.start, state.setup());
    let tree = start_with_edits(repo, commit, &state.edits)?;
    let mut start = start_at(repo, task, &tree, commit)?;
    start
        .metric_starts
        .insert(task.name.clone(), repo.tree_of(commit)?);
    start.layout = (!state.has_new_edits).then(|| setup.layout.clone());
    start.results = Some(setup.start_results.clone());
    start.committed = without_uncommitted_work(repo, &setup.origin, &tree)?;
    start.grants = state.findings.grants(None);
    let failing = state.reviewed_tests.iter().filter(|it| it.fails());
    start.reviewers_tests = failing.map(|it| it.test.clone()).collect();
    let reasons = state.iterations().iter().flat_map(|it| &it.reasons);
    start.failed_since = reasons.filter_map(|it| it.test.clone()).collect();
    Ok(start)
}

/// `None` if the user had none. The tree may have more on top of that work, such as an earlier stage.
pub fn without_uncommitted_work(
    repo: &Repo,
    origin: &Origin,
    tree: &TreeId,
) -> Result<Option<TreeId>> {
    if origin.work == origin.commit {
        return Ok(None);
    }
    let changes = repo.changes(&origin.commit, &origin.work)?;
    let undone = changes.iter().map(Change::to_undo);
    repo.objects().edit_tree(tree, undone).map(Some)
}

/// Also measures the task's metric, and refuses a task that could never be judged.
pub fn survey(judge: &mut Judge, tree: &TreeId) -> Result<Evaluation> {
    judge.validate_task()?;
    let mut survey = judge.judge(tree, None)?;
    survey.verify_set_up()?;
    judge.validate_goal(&survey)?;
    judge.measure(&mut survey)?;
    Ok(survey)
}

/// Whether the task is done without any call. If it looks so, this proves it.
pub fn holds_already(judge: &mut Judge, survey: &mut Evaluation) -> Result<bool> {
    if conditions::need_a_call(judge.baseline().task()) {
        return Ok(false);
    }
    if survey.awaits_proof() {
        judge.prove(survey, None)?;
    }
    Ok(survey.remaining.is_empty())
}

/// Whether the commit has a run of the task under the same terms, and all holds that can without a new change.
pub fn is_merged_and_holds(
    repo: &Repo,
    judge: &mut Judge,
    survey: &mut Evaluation,
    commit: &CommitId,
) -> Result<bool> {
    let task = judge.baseline().task().clone();
    let mut runs = lookup::completed_in(repo, &task.name, commit)?;
    if !runs.any(|run| run.state.task().means_same_by_done(&task)) {
        return Ok(false);
    }
    let mut lasting = task.clone();
    lasting.conditions = Conditions {
        reproduce: false,
        require_signal: false,
        fixed_point: false,
        reviewer: None,
        metric: None,
        ..lasting.conditions
    };
    judge.set_task(&lasting, survey);
    let holds = holds_already(judge, survey)?;
    if !holds {
        judge.set_task(&task, survey);
    }
    Ok(holds)
}

/// The survey of a new run's start. It refuses a task that could never be won, and returns the task
/// as it is to be run.
pub fn survey_start(repo: &Repo, judge: &mut Judge, task: &Task) -> Result<(Task, Evaluation)> {
    let tree = judge.baseline().tree().clone();
    let mut survey = survey(judge, &tree)?;
    conditions::verify_winnable(&survey.remaining)?;
    // A reviewer is a second opinion, and does not say what done means.
    let asks_for_a_word = task.conditions.require_signal || task.conditions.fixed_point;
    let hold_already = survey.remaining.is_empty() && !asks_for_a_word;
    if let Some(stricter) = one_off::with_conditions(task, repo, &tree, hold_already)? {
        judge.set_task(&stricter, &mut survey);
        return Ok((stricter, survey));
    }
    Ok((task.clone(), survey))
}
