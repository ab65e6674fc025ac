//! Which tasks, and which open run, a command line means.

use anyhow::Result;

use crate::cli::TaskArgs;
use crate::commands::{Context, is_here, is_named};
use crate::error::refuse;
use crate::git::Repo;
use crate::journal::{self, Stored};
use crate::manifest::Catalog;
use crate::task::Task;
use crate::text;

/// The same goal gives the same name, so that the same command resumes.
pub fn name_for(goal: &str) -> String {
    let words = goal
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .take(5);
    let name: String = words
        .collect::<Vec<_>>()
        .join("-")
        .to_lowercase()
        .chars()
        .filter(|c| c.is_alphanumeric() || *c == '-')
        .take(20)
        .collect();
    if name.is_empty() {
        "one-off".into()
    } else {
        name.trim_end_matches('-').into()
    }
}

/// The open run that this command goes on with, if it is about just one.
pub fn open_run(repo: &Repo, names: &[String], args: &TaskArgs) -> Result<Option<Stored>> {
    let mut open = journal::open_runs(repo)?;
    open.retain(|run| {
        run.address.folder.exists() || repo.branch(&run.state.started.branch).is_some()
    });
    let wanted = match names {
        [name] => open.iter().rfind(|run| is_named(run, name)),
        [] if args.all && open.iter().all(|run| !run.state.terms().worktree) => {
            open.iter().rfind(|run| is_here(repo, run))
        }
        [] if !args.all => open
            .iter()
            .rfind(|run| is_here(repo, run))
            .or(open.last().filter(|_| open.len() == 1)),
        _ => None,
    };
    // A later stage may have taken the branch on.
    let branch = wanted.map(|run| run.state.started.branch.clone());
    Ok(open
        .into_iter()
        .rfind(|run| Some(&run.state.started.branch) == branch.as_ref()))
}

pub fn wanted(
    context: &Context,
    args: &TaskArgs,
    names: &[String],
    catalog: &Catalog,
    open: Option<&Stored>,
) -> Result<Vec<Task>> {
    let package = context.global.package.as_deref();
    let declared: Vec<_> = catalog
        .names()
        .filter(|(_, owner)| package.is_none() || *owner == package)
        .map(|(name, _)| name.to_owned())
        .collect();
    let is_declared = |name: &String| catalog.names().any(|(other, _)| other == name);
    let one_off = open
        .map(|run| &run.state.terms().task)
        .filter(|task| task.is_one_off && names == [task.name.clone()]);
    match (&args.goal, names, one_off) {
        (Some(_), [name], _) if is_declared(name) => Err(refuse(
            format!("the task `{name}` is declared in the manifest, with its own goal"),
            "give the one-off task another name",
        )),
        (Some(goal), [name], _) => Ok(vec![catalog.undeclared(name, goal, &args.tests)?]),
        (Some(_), ..) => Err(refuse("`--goal` makes one task", "give at most one name")),
        (None, [name], Some(task)) if !is_declared(name) => Ok(vec![catalog.undeclared(
            name,
            &task.goal,
            &task.conditions.tests,
        )?]),
        (None, [], _) if declared.is_empty() => Err(refuse(
            "the manifest declares no task",
            "let `cargo ralph init` propose one, or pass `--goal`",
        )),
        (None, [], _) if declared.len() > 1 && !args.all => Err(refuse(
            "name a task, or pass `--all`",
            format!("the tasks are {}", text::listing(declared)),
        )),
        (None, [], _) => match declared
            .iter()
            .enumerate()
            .find(|(at, name)| declared[..*at].contains(name))
        {
            Some((_, name)) => Err(refuse(
                format!(
                    "two manifests declare a task `{name}`, and each would need the branch `ralph/{name}`"
                ),
                "rename one, or run one package's tasks at a time with `-p`",
            )),
            None => declared
                .iter()
                .map(|name| catalog.task(name, package))
                .collect(),
        },
        (None, names, _) => names
            .iter()
            .map(|name| catalog.task(name, package))
            .collect(),
    }
}

/// Tasks that share a need share a branch, so resuming one means first finishing those that began there before it.
pub fn with_begun_stages(
    wanted: Vec<Task>,
    repo: &Repo,
    catalog: &Catalog,
    open: Option<&Stored>,
) -> Result<Vec<Task>> {
    let ([goal], Some(open)) = (&wanted[..], open) else {
        return Ok(wanted);
    };
    let mut runs = journal::open_runs(repo)?;
    runs.retain(|run| run.state.started.branch == open.state.started.branch);
    let begun = runs
        .iter()
        .map(|run| &run.state.terms().task)
        .take_while(|task| task.name != goal.name);
    let begun = begun.filter_map(|task| catalog.task(&task.name, task.package.as_deref()).ok());
    Ok(begun.chain([goal.clone()]).collect())
}

/// A package's own task comes before another of that name.
pub fn needed(catalog: &Catalog, name: &str, needer: &Task) -> Result<Task> {
    let owners: Vec<_> = catalog
        .names()
        .filter(|(other, _)| *other == name)
        .map(|(_, owner)| owner)
        .collect();
    if owners.is_empty() {
        let names = || catalog.names().map(|(name, _)| name);
        let help = match text::nearest(name, names()) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => format!("the tasks are {}", text::listing(names())),
        };
        return Err(refuse(
            format!("`{}` needs `{name}`, which is no task", needer.name),
            help,
        ));
    }
    catalog.task(
        name,
        needer
            .package
            .as_deref()
            .filter(|package| owners.contains(&Some(package))),
    )
}
