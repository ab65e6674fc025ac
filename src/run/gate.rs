//! Judges a person's files with no agent and no run, for `check` and `hook`.

use anyhow::Result;

use super::lookup;
use super::persons_work::start_with_edits;
use super::survey::metric_starts;
use crate::cargo::Workspace;
use crate::checks::conditions;
use crate::config::{Catalog, Overrides, Terms};
use crate::evaluate::{Evaluation, Evaluator, Prover};
use crate::git::Repo;
use crate::journal::State;
use crate::model::change::Files;
use crate::model::evidence::StartResults;
use crate::model::id::TreeId;
use crate::model::path::RepoPath;
use crate::model::progress::Progress;
use crate::model::reason::Kind;
use crate::model::rules::Level;
use crate::model::task::Task;
use crate::util::error::refuse;
use crate::util::text;
use crate::worktree::{Access, Scratch, WorkingCopy};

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
    /// The rules count from the start of the run that is checked out, or else from `since`.
    pub fn judge_working_tree(&self, author: Author, since: &TreeId) -> Result<Ruling> {
        let (repo, workspace) = (self.repo, self.workspace);
        let run = lookup::checked_out(repo)?.map(|run| run.state);
        let run = run.filter(|state| self.name.is_none_or(|name| name == state.name()));
        let mut task = self.current_task(run.as_ref())?;
        task.rules.waived = self.allowed.into();
        if let Some(state) = &run {
            task.confinement.go_on_from(&state.task().confinement);
        }
        let mut copy = WorkingCopy::look_at(repo, workspace)?;
        let tree = copy.snapshot_persons_work(workspace.folder(), workspace.layout(), &[&task])?;

        let (mut base, layout) = match &run {
            Some(state) => (
                start_with_edits(repo, &state.start().start, state.persons_edits())?,
                &state.setup().layout,
            ),
            None => (since.clone(), workspace.layout()),
        };
        let terms_may_change = self.may_terms_change(author, run.as_ref(), &task, &base)?;
        if terms_may_change {
            task.rules.levels.insert(Kind::Terms, Level::Allow);
        }
        if terms_may_change
            && let Some(goal_file) = &task.goal_file
            && !goal_file.is_outside_repository()
        {
            base = self.with_file_from(&base, &tree, goal_file)?;
        }
        let mut evaluator = Evaluator::new(&copy, workspace.confined(&task)?, self.progress);
        let start = run.as_ref().map(|state| &state.start().start);
        let mut baseline = evaluator
            .read_baseline(&task, repo, &base, layout)?
            .with_metric_starts(metric_starts(repo, &task, start)?);
        if let Some(state) = &run {
            baseline = baseline.with_results(state.setup().start_results.clone());
            baseline.set_grants(state.findings().grants(None));
        }
        conditions::validate(&task, workspace)?;

        let mut evaluation = evaluator.check_rules(&baseline, &copy)?;
        if !evaluation.violations.is_empty() {
            return Ok(Ruling {
                task,
                tree,
                evaluation,
            });
        }
        evaluation = evaluator.survey(&baseline, &mut copy)?;
        evaluator.validate_goal(&baseline, &evaluation.evidence)?;
        if run.is_none() && base != tree && only_the_base_can_tell(&evaluation) {
            let base = self.with_file_from(&base, &tree, &task.manifest())?;
            let scratch =
                WorkingCopy::scratch(&copy, evaluator.workspace(), &base, task.outward_reach())?;
            // That base has today's manifest, so it hides what was found in there.
            let mut in_manifest = evaluation.findings;
            evaluation = self.compare(&copy, scratch, &task, &tree)?;
            in_manifest.retain(|it| {
                !evaluation
                    .findings
                    .iter()
                    .any(|other| other.is_same_change(it))
            });
            evaluation.findings.extend(in_manifest);
        } else {
            let mut prover = evaluator.prover();
            prover.confirm_findings(&copy, &baseline, &mut evaluation, None)?;
            if evaluation.awaits_proof() {
                prover.prove(&copy, &baseline, &mut evaluation, None)?;
            }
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
        let (repo, workspace) = (self.repo, self.workspace);
        let head = repo.refs().head()?.commit;
        let base = repo.graph().merge_base(&head, revision)?;
        repo.fetch_differences(&base, &head)?;
        let base = repo.tree_of(&base)?;
        let mut copy = WorkingCopy::look_at(repo, workspace)?;
        copy.snapshot_tracked()?;
        let (mut scratch, mut base_workspace) = WorkingCopy::scratch(&copy, workspace, &base, 0)?;
        // Only now do we know whether the task's commands reach above the repository.
        let reach = self
            .task_at_base(&base_workspace, revision)?
            .outward_reach();
        if reach > 0 {
            drop(scratch);
            (scratch, base_workspace) = WorkingCopy::scratch(&copy, workspace, &base, reach)?;
        }

        let mut task = self.task_at_base(&base_workspace, revision)?;
        task.rules.waived = self.allowed.into();
        task.rules.other_tasks_may_change = true;
        // A relative path was resolved from the scratch checkout, and is meant from the user's.
        let holdout = task.conditions.holdout.iter_mut();
        for path in holdout.chain(&mut task.confinement.writable) {
            if !path.exists() {
                let meant = repo.path(&RepoPath::relative(base_workspace.root(), path));
                *path = dunce::canonicalize(&meant).unwrap_or(meant);
            }
        }
        let tree = copy.snapshot_persons_work(workspace.folder(), workspace.layout(), &[&task])?;
        let evaluation = self.compare(&copy, (scratch, base_workspace), &task, &tree)?;
        Ok(Ruling {
            task,
            tree,
            evaluation,
        })
    }

    fn current_task(&self, run: Option<&State>) -> Result<Task> {
        // During an iteration, the manifest may hold an attempt that no rule has seen.
        if let Some(state) = run
            && (state.phase().open_iteration().is_some()
                || (state.task().is_one_off && self.config.is_empty()))
        {
            return Ok(state.task().clone());
        }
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

    fn task_at_base(&self, base: &Workspace, revision: &str) -> Result<Task> {
        let catalog = Catalog::read(base, self.overrides())?;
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
        with_earlier_stages(&catalog, name, self.package)
    }

    fn overrides(&self) -> Overrides {
        Overrides {
            config: self.config.into(),
            ..Overrides::default()
        }
    }

    fn may_terms_change(
        &self,
        author: Author,
        run: Option<&State>,
        task: &Task,
        base: &TreeId,
    ) -> Result<bool> {
        if run.is_some_and(|state| state.phase().open_iteration().is_some()) {
            return Ok(false);
        }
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

    /// Judges `tree` as an attempt on what the scratch checkout holds.
    fn compare(
        &self,
        users_copy: &WorkingCopy<impl Access>,
        (mut scratch, workspace): (WorkingCopy<Scratch>, Workspace),
        task: &Task,
        tree: &TreeId,
    ) -> Result<Evaluation> {
        conditions::validate(task, &workspace)?;
        let mut evaluator = Evaluator::new(&scratch, workspace.confined(task)?, self.progress);
        let baseline = evaluator
            .read_baseline(task, scratch.repo(), scratch.tree(), workspace.layout())?
            .with_metric_starts(metric_starts(self.repo, task, None)?);
        let at_base = evaluator.survey(&baseline, &mut scratch)?;
        let base_evidence = at_base.evidence.clone();
        let baseline = baseline.with_results(StartResults::of(&base_evidence));
        let mut evaluation = at_base;
        if baseline.tree() != tree {
            evaluation = evaluator.evaluate(&baseline, &mut scratch, tree, &base_evidence)?;
        }

        // The proof takes over the scratch checkout's slot, with the dependencies built there.
        drop(scratch);
        evaluation.evidence.tree = tree.clone();
        let mut prover = Prover::new(&self.workspace.confined(task)?, self.progress);
        if evaluation.violations.is_empty() {
            prover.confirm_findings(
                users_copy,
                &baseline,
                &mut evaluation,
                Some(&base_evidence),
            )?;
        }
        if evaluation.awaits_proof() {
            prover.prove(users_copy, &baseline, &mut evaluation, Some(&base_evidence))?;
        }
        Ok(evaluation)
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
