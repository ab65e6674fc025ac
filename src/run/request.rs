//! Works out what a `cargo ralph task` command means: which tasks, and which open run.

use anyhow::Result;

use super::branch::resumable_runs;
use crate::config::{Catalog, Overrides};
use crate::git::Repo;
use crate::journal::{self, Heading, StoredRun};

use crate::model::pipeline::Pipeline;
use crate::model::task::Task;
use crate::util::error::refuse;
use crate::util::text;

/// The part of the command line that chooses tasks.
pub struct Request<'a> {
    pub names: &'a [String],
    pub all: bool,
    pub package: Option<&'a str>,
    /// The goal and the test filters of a one-off task.
    pub goal: Option<&'a str>,
    pub tests: &'a [String],
    /// The URL of the issue that the goal is.
    pub issue: Option<&'a str>,
}

/// A request, with the names that it implies and the open run that it goes on with.
pub struct Resolved<'a> {
    request: Request<'a>,
    names: Vec<String>,
    open_run: Option<StoredRun>,
}

impl<'a> Resolved<'a> {
    pub fn new(repo: &Repo, request: Request<'a>) -> Result<Resolved<'a>> {
        let mut names = request.names.to_vec();
        if let Some(goal) = request.goal
            && names.is_empty()
            && !request.all
        {
            names.push(free_name_for(repo, goal)?);
        }
        let open_run = find_open_run(repo, &names, &request)?;
        if names.is_empty() && !request.all {
            names.extend(open_run.as_ref().map(|run| run.state.pipeline().to_owned()));
        }
        Ok(Resolved {
            request,
            names,
            open_run,
        })
    }

    pub fn open_run(&self) -> Option<&StoredRun> {
        self.open_run.as_ref()
    }

    /// A `--config` stays with its run.
    pub fn go_on_with(&self, repo: &Repo, overrides: &mut Overrides) -> Result<()> {
        let open = resumable_runs(repo)?;
        let is_meant = |run: &&Heading| {
            self.names.is_empty() || self.names.iter().any(|it| run.answers_to(it))
        };
        let branches = Vec::from_iter(open.iter().filter(is_meant).map(|run| &run.branch));
        let on_those = open.iter().filter(|run| branches.contains(&&run.branch));
        // A damaged journal is reported when its own task's turn comes.
        for run in on_those.flat_map(|run| run.load(repo)) {
            overrides.go_on_from(run.state.task());
        }
        Ok(())
    }

    pub fn pipelines(&self, repo: &Repo, catalog: &Catalog) -> Result<Vec<Pipeline>> {
        let mut tasks = self.tasks(catalog)?;
        if let ([goal], Some(open)) = (tasks.as_slice(), self.open_run()) {
            let mut stages = stages_begun_before(repo, catalog, open.state.branch(), goal)?;
            stages.append(&mut tasks);
            tasks = stages;
        }
        catalog.pipelines(tasks)
    }

    fn tasks(&self, catalog: &Catalog) -> Result<Vec<Task>> {
        let is_declared = |name: &str| catalog.names().any(|(declared, _)| declared == name);
        if let Some(goal) = self.request.goal {
            let [name] = self.names.as_slice() else {
                return Err(refuse("`--goal` makes one task", "give at most one name"));
            };
            if is_declared(name) {
                return Err(refuse(
                    format!("the task `{name}` is declared in the manifest, with its own goal"),
                    "give the one-off task another name",
                ));
            }
            let issue = self.request.issue.map(String::from);
            return Ok(vec![Task {
                issue,
                ..catalog.one_off(name, goal, self.request.tests)?
            }]);
        }
        // A one-off task can be resumed by its name alone.
        if let Some(task) = self.open_run().map(|run| run.state.task())
            && task.is_one_off
            && self.names == [task.name.as_str()]
            && !is_declared(&task.name)
        {
            let again = catalog.one_off(&task.name, &task.goal, &task.conditions.tests)?;
            return Ok(vec![Task {
                issue: task.issue.clone(),
                ..again
            }]);
        }
        let names = if self.names.is_empty() {
            self.all_declared(catalog)?
        } else {
            self.names.clone()
        };
        names
            .iter()
            .map(|name| catalog.task(name, self.request.package))
            .collect()
    }

    /// The tasks that are meant when none is named: the only one, or with `--all` every one.
    fn all_declared(&self, catalog: &Catalog) -> Result<Vec<String>> {
        let mut names: Vec<String> = Vec::new();
        for (name, package) in catalog.names() {
            if self.request.package.is_none() || package == self.request.package {
                names.push(name.to_owned());
            }
        }
        if names.is_empty() {
            return Err(refuse(
                "the manifest declares no task",
                "let `cargo ralph init` propose one, or pass `--goal`",
            ));
        }
        if names.len() > 1 && !self.request.all {
            return Err(refuse(
                "name a task, or pass `--all`",
                format!("the tasks are {}", text::listing(names)),
            ));
        }
        for (position, name) in names.iter().enumerate() {
            if names[..position].contains(name) {
                return Err(refuse(
                    format!(
                        "two manifests declare a task `{name}`, and each would need the \
                         branch `ralph/{name}`"
                    ),
                    "rename one, or run one package's tasks at a time with `-p`",
                ));
            }
        }
        Ok(names)
    }
}

/// The same goal gives the same name, so that the same command resumes the run. Another goal that
/// begins alike gets a number, or it would be called done on the first one's evidence.
fn free_name_for(repo: &Repo, goal: &str) -> Result<String> {
    let (mut open, plain) = (journal::open_runs(repo)?, name_for_goal(goal));
    open.retain(|run| run.name().starts_with(&plain));
    for run in open.iter().rev().flat_map(|run| run.load(repo)) {
        let task = run.state.task();
        if task.is_one_off && task.goal.trim() == goal.trim() {
            return Ok(task.name.clone());
        }
    }
    let (mut name, mut number) = (plain.clone(), 1);
    while open.iter().any(|run| run.name() == name) {
        number += 1;
        name = format!("{plain}-{number}");
    }
    Ok(name)
}

fn name_for_goal(goal: &str) -> String {
    let words: Vec<&str> = goal
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .take(5)
        .collect();
    // Lower case can turn a letter into a letter and an accent, which no name may hold.
    let lower_case = words.join("-").to_lowercase();
    let name: String = lower_case
        .chars()
        .filter(|c| c.is_alphanumeric() || *c == '-')
        .take(20)
        .collect();
    if name.is_empty() {
        return "one-off".into();
    }
    name.trim_end_matches('-').into()
}

/// The open run that the command goes on with, if it is about just one.
fn find_open_run(repo: &Repo, names: &[String], request: &Request) -> Result<Option<StoredRun>> {
    let open = resumable_runs(repo)?;
    let meant = match names {
        [name] => open.iter().rfind(|run| run.answers_to(name)),
        [] if !request.all => open
            .last()
            .filter(|last| open.iter().all(|it| it.branch == last.branch)),
        // Several tasks run side by side, and each finds its own run.
        _ => None,
    };
    // A later stage may have taken over that branch.
    let latest = meant.and_then(|meant| open.iter().rfind(|run| run.branch == meant.branch));
    latest.map(|run| run.load(repo)).transpose()
}

/// Tasks that share a need share a branch. So resuming one of them means first finishing those
/// that began there before it.
fn stages_begun_before(
    repo: &Repo,
    catalog: &Catalog,
    branch: &str,
    goal: &Task,
) -> Result<Vec<Task>> {
    let mut stages = Vec::new();
    for run in journal::open_runs(repo)?
        .iter()
        .filter(|run| run.branch == branch)
    {
        if run.name() == goal.name {
            break;
        }
        let run = run.load(repo)?;
        let task = run.state.task();
        // The manifest may no longer declare it.
        stages.extend(
            catalog
                .for_earlier_stages()
                .task(&task.name, task.package.as_deref())
                .ok(),
        );
    }
    Ok(stages)
}

#[cfg(test)]
mod tests {
    use super::name_for_goal;

    #[test]
    fn a_goal_gives_a_short_name_that_can_name_a_branch() {
        assert_eq!(
            name_for_goal("Refuse expired tokens."),
            "refuse-expired-token"
        );
        assert_eq!(name_for_goal("Fix `a::b`, then go on"), "fix-a-b-then-go");
        assert_eq!(name_for_goal("?!"), "one-off");
    }
}
