//! Judges a person's files with no agent and no run, for `check` and `hook`.

use anyhow::Result;

use super::{lookup, opening};
use crate::cargo::Workspace;
use crate::checkout::{Checkout, Project};
use crate::config::{Catalog, Overrides, Terms};
use crate::evaluate::{Evaluation, Judge};
use crate::git::Repo;
use crate::journal::State;
use crate::model::change::Files;
use crate::model::id::{CommitId, TreeId};
use crate::model::path::RepoPath;
use crate::model::progress::Progress;
use crate::model::reason::Kind;
use crate::model::rules::Level;
use crate::model::task::Task;
use crate::util::error::refuse;
use crate::util::text;

/// The name of the task that is judged when the user means none in particular.
const DEFAULTS: &str = "defaults";

pub struct Gate<'a> {
    pub repo: &'a Repo,
    pub workspace: &'a Workspace,
    /// The task that the user named, and the value of `-p`.
    pub name: Option<&'a str>,
    pub package: Option<&'a str>,
    /// The kinds that `--allow` names.
    pub allowed: &'a [Kind],
    /// The values of `--config`.
    pub config: &'a [String],
    pub progress: &'a dyn Progress,
}

/// Who wrote the uncommitted files.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    /// A person may change the task itself.
    Person,
    /// An agent is held to the task as it is committed.
    Agent,
}

pub struct Ruling {
    pub task: Task,
    pub tree: TreeId,
    pub evaluation: Evaluation,
}

impl Gate<'_> {
    /// The rules count from the start of the run whose branch is checked out, or else from `since`.
    pub fn judge_working_tree(&self, author: Author, since: &TreeId) -> Result<Ruling> {
        let repo = self.repo;
        let run = lookup::checked_out(repo)?.map(|run| run.state);
        let run = run.filter(|state| self.name.is_none_or(|name| name == state.name()));
        let mut task = self.current_task(run.as_ref())?;
        task.rules.waived = self.allowed.into();
        let project = Project::read(repo, self.workspace, &[&task])?;
        let tree = project.work.clone();

        let mut start = opening::start_at(repo, &task, since, &project.head.commit)?;
        if let Some(state) = &run {
            task.confinement.go_on_from(Some(state.task()));
            start = opening::start_of_run(repo, state, &task)?;
        }
        if self.may_terms_change(author, &task, &start.tree)? {
            task.rules.levels.insert(Kind::Terms, Level::Allow);
            if let Some(file) = task
                .goal_file
                .as_ref()
                .filter(|it| !it.is_outside_repository())
            {
                start.tree = self.with_file_from(&start.tree, &tree, file)?;
            }
        }
        let base = self.with_file_from(&start.tree, &tree, &task.manifest())?;
        let work = opening::origin(repo, &project, &task)?.work;
        let checkout = Checkout::for_checks(repo, &project, &work, &task)?;
        let mut judge = Judge::new(checkout, &task, start, self.progress)?;
        judge.validate_task()?;

        let mut evaluation = judge.check_rules(&tree, false)?;
        let mut at_base = None;
        if evaluation.violations.is_empty() {
            evaluation = judge.judge(&tree, None)?;
            if base == tree {
                evaluation.verify_set_up()?;
            }
            judge.validate_goal(&evaluation)?;
            if run.is_none() && base != tree && only_the_base_can_tell(&evaluation) {
                let at_base = at_base.insert(judge.judge(&base, None)?);
                judge.set_start_results(&at_base.evidence);
                judge.reassess(&mut evaluation);
                judge.compare(&mut evaluation, at_base)?;
            }
        }
        if evaluation.awaits_proof() {
            judge.prove(&mut evaluation, at_base.as_ref())?;
        }
        Ok(Ruling {
            task,
            tree,
            evaluation,
        })
    }

    /// The task, the rules and the passing tests all come from the merge base with `revision`.
    /// If no task is named, only what gets worse counts.
    pub fn judge_since(&self, revision: &str) -> Result<Ruling> {
        let repo = self.repo;
        let head = repo.refs().head()?.commit;
        let base = repo.graph().merge_base(&head, revision)?;
        repo.fetch_differences(&base, &head)?;
        let task = self.task_at(&base, revision)?;
        let project = Project::read(repo, self.workspace, &[&task])?;
        let (base_tree, tree) = (repo.tree_of(&base)?, project.work.clone());

        let checkout = Checkout::for_checks(repo, &project, &base, &task)?;
        let start = opening::start_at(repo, &task, &base_tree, &head)?;
        let mut judge = Judge::new(checkout, &task, start, self.progress)?;
        judge.validate_task()?;
        let mut at_base = judge.judge(&base_tree, None)?;
        at_base.verify_set_up()?;
        judge.set_start_results(&at_base.evidence);
        judge.pin_checkpoint()?;
        let (mut evaluation, checkpoint) = if tree == base_tree {
            (at_base, None)
        } else {
            judge.measure(&mut at_base)?;
            (judge.judge(&tree, Some(&at_base))?, Some(&at_base))
        };
        if evaluation.awaits_proof() {
            judge.prove(&mut evaluation, checkpoint)?;
        }
        Ok(Ruling {
            task,
            tree,
            evaluation,
        })
    }

    fn current_task(&self, run: Option<&State>) -> Result<Task> {
        let mut overrides = self.overrides();
        if let Some(state) = run {
            overrides.go_on_from(state.task());
        }
        let catalog = Catalog::read(self.workspace, overrides)?;
        if let Some(task) = run.map(State::task).filter(|task| task.is_one_off) {
            return catalog.one_off(&task.name, &task.goal, &task.conditions.tests);
        }
        let declared: Vec<&str> = catalog.names().map(|(name, _)| name).collect();
        match (run.map(State::name).or(self.name), declared.as_slice()) {
            (Some(name), _) | (None, &[name]) => {
                let of_run = run.and_then(|state| state.task().package.as_deref());
                with_earlier_stages(&catalog, name, self.package.or(of_run))
            }
            _ => catalog.one_off(DEFAULTS, "All tests pass.", &[]),
        }
    }

    /// The task as the manifests of that commit have it.
    fn task_at(&self, base: &CommitId, revision: &str) -> Result<Task> {
        let mut reader = Task::default();
        reader.confinement.sandbox = Some(false);
        let project = Project::read(self.repo, self.workspace, &[])?;
        let mut checkout = Checkout::for_checks(self.repo, &project, base, &reader)?;
        let catalog = Catalog::read(&checkout.workspace(&reader)?, self.overrides())?;

        let mut task = self.task_in(&catalog, revision)?;
        task.rules.waived = self.allowed.into();
        task.rules.other_tasks_may_change = true;
        // A relative path was resolved from that checkout, and is meant from the user's.
        let holdout = task.conditions.holdout.iter_mut();
        for path in holdout.chain(&mut task.confinement.writable) {
            if !path.exists() || path.starts_with(checkout.root()) {
                let meant = self.repo.path(&RepoPath::relative(checkout.root(), path));
                *path = dunce::canonicalize(&meant).unwrap_or(meant);
            }
        }
        Ok(task)
    }

    fn task_in(&self, catalog: &Catalog, revision: &str) -> Result<Task> {
        let Some(name) = self.name else {
            let mut task = catalog.one_off(DEFAULTS, "Nothing gets worse.", &[])?;
            task.conditions.regressions_only = true;
            task.conditions.metric = None;
            return Ok(task);
        };
        let declared: Vec<&str> = catalog.names().map(|(name, _)| name).collect();
        if !declared.contains(&name) {
            return Err(refuse(
                format!("the merge base with `{revision}` has no task `{name}`"),
                format!(
                    "a change cannot set its own terms; the tasks there are: {}",
                    text::listing(declared)
                ),
            ));
        }
        with_earlier_stages(catalog, name, self.package)
    }

    fn overrides(&self) -> Overrides {
        Overrides {
            config: self.config.into(),
            ..Overrides::default()
        }
    }

    fn may_terms_change(&self, author: Author, task: &Task, base: &TreeId) -> Result<bool> {
        // A task that is newer than the base was written by a person, along with its goal file.
        let manifest = self
            .repo
            .files(base)?
            .text(&task.manifest())
            .unwrap_or_default();
        Ok(author == Author::Person || !Terms::of(&manifest).declares(&task.name))
    }

    /// `base`, with one file as `tree` has it.
    fn with_file_from(&self, base: &TreeId, tree: &TreeId, path: &RepoPath) -> Result<TreeId> {
        let entry = self.repo.files(tree)?.entry(path);
        self.repo.objects().edit_tree(base, [(path.clone(), entry)])
    }
}

fn with_earlier_stages(catalog: &Catalog, name: &str, package: Option<&str>) -> Result<Task> {
    let pipelines = catalog.pipelines(vec![catalog.task(name, package)?])?;
    Ok(pipelines[0].last_stage().clone())
}

/// A survey alone cannot tell whether a failure outside the goal is new, or whether a test is.
fn only_the_base_can_tell(survey: &Evaluation) -> bool {
    (survey.remaining.is_empty() && survey.evidence.has_failures())
        || survey
            .remaining
            .iter()
            .any(|reason| reason.kind == Kind::Reproduce)
}
