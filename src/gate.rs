//! Judges a person's working tree with no agent, and changes nothing in it. Serves `check` and `hook`.

use anyhow::Result;

use crate::change::{Files, Id};
use crate::error::refuse;
use crate::journal::Stored;
use crate::judge::scratch::Scratch;
use crate::judge::{Assessment, Judge, Rig};
use crate::manifest::{self, Catalog, Overrides};
use crate::progress::Progress;
use crate::project::Project;
use crate::reason::Kind;
use crate::task::Task;
use crate::untracked::Untracked;
use crate::{paths, run, text};

const DEFAULTS: &str = "defaults";

/// Which task is meant.
#[derive(Clone, Copy)]
pub struct Choice<'a> {
    pub name: Option<&'a str>,
    pub package: Option<&'a str>,
}

pub struct Ruling {
    pub task: Task,
    pub tree: Id,
    pub assessment: Assessment,
}

impl Choice<'_> {
    /// With no name, the only task, or else all tests under the default rules.
    fn task(self, catalog: &Catalog) -> Result<Task> {
        let names: Vec<_> = catalog.names().map(|(name, _)| name).collect();
        let task = match (self.name, &names[..]) {
            (Some(name), _) | (None, &[name]) => catalog.task(name, self.package)?,
            _ => return catalog.undeclared(DEFAULTS, "All tests pass.", &[]),
        };
        let find = |name: &str, _: &Task| catalog.task(name, None);
        Ok(crate::queue::goal(&crate::queue::pipelines(vec![task], &find)?[0]).clone())
    }
}

/// The rules count from the open run's start, or else from HEAD. With `keep_terms`, so does the task itself.
pub fn working_tree(
    project: &Project,
    choice: Choice,
    open: Option<&Stored>,
    keep_terms: bool,
    progress: &dyn Progress,
) -> Result<Ruling> {
    let (repo, head) = (&project.repo, project.repo.head()?.commit);
    let open = open.filter(|run| choice.name.is_none_or(|name| name == run.state.name()));
    // While a run is live, the manifest may hold an attempt that no rule has seen.
    let task = match open.map(|run| (run, &run.state.terms().task)) {
        Some((run, task)) if task.is_one_off || run.state.pending.is_some() => task.clone(),
        other => Choice {
            name: other.map(|(_, task)| task.name.as_str()).or(choice.name),
            ..choice
        }
        .task(&project.catalog(Overrides::default())?)?,
    };
    let mut rig = project.rig(&head)?;
    let tree = rig.snapshot_users_work(&[&task], &Untracked::default())?;
    let (mut base, layout, baseline) = match open {
        Some(run) => (
            run::rules_base(repo, &run.state)?,
            &run.state.terms().layout,
            Some(run.state.terms().baseline.clone()),
        ),
        None => (repo.tree_of(&head)?, &project.workspace.layout, None),
    };
    // A task that is newer than the base was written by a person, along with its goal file.
    let manifest = paths::join(&task.folder, "Cargo.toml");
    let committed = manifest::to_json(&repo.files(&base)?.text(&manifest).unwrap_or_default());
    let is_committed = ["package", "workspace"]
        .iter()
        .any(|parent| !committed[parent]["metadata"]["ralph"]["tasks"][&task.name].is_null());
    let terms_may_change =
        !(keep_terms && is_committed || open.is_some_and(|run| run.state.pending.is_some()));
    if terms_may_change {
        let files = repo.files(&tree)?;
        base = repo.overlay(
            &base,
            task.goal_file
                .iter()
                .filter(|path| !paths::is_outside(path))
                .map(|path| (path.clone(), files.entry(path))),
        )?;
    }

    let mut judge = Judge::new(rig, task.clone(), &base, layout, baseline, progress)?;
    judge.verify()?;
    let mut violations = judge.broken_rules()?;
    violations.retain(|reason| !(terms_may_change && reason.kind == Kind::Terms));
    if !violations.is_empty() {
        return Ok(Ruling {
            task,
            tree,
            assessment: Assessment {
                violations,
                ..Assessment::default()
            },
        });
    }
    let mut assessment = judge.survey()?;
    judge.verify_goal(&assessment.evidence)?;
    let evidence = &assessment.evidence;
    let has_failures = evidence.broken().next().is_some()
        || evidence
            .tests
            .values()
            .any(|result| result.status.is_failure());
    // Whether a failure outside the goal is new, and whether a test is, only the base can tell.
    let is_unclear = has_failures && assessment.remaining.is_empty()
        || assessment
            .remaining
            .iter()
            .any(|reason| reason.kind == Kind::Reproduce);
    if is_unclear && open.is_none() && base != tree {
        let base = repo.overlay(
            &base,
            [(manifest.clone(), repo.files(&tree)?.entry(&manifest))],
        )?;
        assessment = compare(Scratch::of(&judge.rig, &base)?, &task, &tree, progress)?;
    }
    Ok(Ruling {
        task,
        tree,
        assessment,
    })
}

/// Terms, rules and passing tests all come from the merge base. With no name, only what gets worse counts.
pub fn since(
    project: &Project,
    choice: Choice,
    revision: &str,
    progress: &dyn Progress,
) -> Result<Ruling> {
    let (repo, head) = (&project.repo, project.repo.head()?.commit);
    let base = repo.tree_of(&repo.merge_base(&head, revision)?)?;
    let mut rig = project.rig(&head)?;
    rig.checkout.snapshot(&|_| false)?;
    let scratch = Scratch::of(&rig, &base)?;
    let workspace = &scratch.1.workspace;
    let catalog = Catalog::read(
        &workspace.root,
        &workspace.folder,
        &workspace.layout,
        Overrides::default(),
    )?;
    let mut task = match choice.name {
        Some(name) if !catalog.names().any(|(known, _)| known == name) => {
            let help = format!(
                "a change cannot set its own terms; the tasks there are: {}",
                text::listing(catalog.names().map(|(name, _)| name))
            );
            return Err(refuse(
                format!("the merge base with `{revision}` has no task `{name}`"),
                help,
            ));
        }
        Some(_) => choice.task(&catalog)?,
        None => catalog.undeclared(DEFAULTS, "Nothing gets worse.", &[])?,
    };
    task.conditions.regressions_only = choice.name.is_none();
    // It lies relative to the real checkout.
    if let Some(folder) = task
        .conditions
        .holdout
        .as_mut()
        .filter(|folder| !folder.is_dir())
    {
        let real = repo.root().join(paths::relative(&workspace.root, folder));
        *folder = dunce::canonicalize(&real).unwrap_or(real);
    }
    let tree = rig.snapshot_users_work(&[&task], &Untracked::default())?;
    Ok(Ruling {
        assessment: compare(scratch, &task, &tree, progress)?,
        task,
        tree,
    })
}

/// Judges `tree` as an attempt on what the scratch checkout holds.
fn compare(
    (_scratch, rig): (Scratch, Rig),
    task: &Task,
    tree: &Id,
    progress: &dyn Progress,
) -> Result<Assessment> {
    let (base, layout) = (rig.checkout.tree().clone(), rig.workspace.layout.clone());
    let mut judge = Judge::new(rig, task.clone(), &base, &layout, None, progress)?;
    judge.verify()?;
    let start = judge.survey()?;
    if base == *tree {
        return Ok(start);
    }
    judge.rig.checkout.switch(tree)?;
    judge.assess(&start.evidence)
}
