//! `holdout`: tests that the agent never sees, against answers made to fit the visible ones.

use std::path::Path;

use anyhow::{Context, Result};

use super::Judge;
use crate::cargo::Workspace;
use crate::change::Files;
use crate::error::refuse;
use crate::evidence::{Evidence, Status, TargetState};
use crate::layout::{Package, Role, TargetId};
use crate::reason::{Kind, Reason};
use crate::task::Task;
use crate::{paths, text};

pub(super) fn verify(task: &Task, workspace: &Workspace) -> Result<()> {
    let Some(folder) = &task.conditions.holdout else {
        return Ok(());
    };
    if folder.starts_with(&workspace.root) {
        return Err(refuse(
            format!(
                "the `holdout` folder {} is inside the repository, where the agent reads",
                folder.display()
            ),
            "move it outside",
        ));
    }
    if !contents(folder, "")
        .is_ok_and(|files| files.iter().any(|(path, _)| test_root(path).is_some()))
    {
        return Err(refuse(
            format!("the `holdout` folder {} has no test file", folder.display()),
            "put .rs files there, as they would lie in tests/",
        ));
    }
    host(task, workspace).map(drop)
}

/// The package into whose tests/ the files go.
fn host<'a>(task: &Task, workspace: &'a Workspace) -> Result<&'a Package> {
    let selected: Vec<_> = workspace
        .layout
        .packages
        .iter()
        .filter(|package| task.selection.includes(&package.name))
        .collect();
    let declaring = selected
        .iter()
        .find(|package| package.folder == task.folder);
    declaring
        .or(selected.first().filter(|_| selected.len() == 1))
        .copied()
        .ok_or_else(|| {
            refuse(
                "`holdout` cannot tell which package its tests belong to",
                "declare the task in that package, or list only it in `packages`",
            )
        })
}

fn contents(folder: &Path, prefix: &str) -> Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        let name = paths::from_bytes(entry.file_name().as_encoded_bytes());
        match entry.path() {
            _ if name.starts_with('.') => {}
            inner if inner.is_dir() => files.extend(contents(&inner, &paths::join(prefix, &name))?),
            file => files.push((paths::join(prefix, &name), std::fs::read(file)?)),
        }
    }
    Ok(files)
}

/// The name of the test target that cargo would make of this file.
fn test_root(path: &str) -> Option<&str> {
    path.strip_suffix("/main.rs")
        .or(path.strip_suffix(".rs"))
        .filter(|name| !name.contains('/'))
}

impl Judge<'_> {
    pub(super) fn holdout(&mut self, evidence: &Evidence) -> Result<Option<Reason>> {
        let Some(folder) = self.task.conditions.holdout.clone() else {
            return Ok(None);
        };
        let package = host(&self.task, &self.rig.workspace)?.clone();
        let files = contents(&folder, "")
            .with_context(|| format!("could not read {}", folder.display()))?;
        let names: Vec<_> = files
            .iter()
            .filter_map(|(path, _)| {
                test_root(path).map(|name| (name.replace(' ', "_"), format!("tests/{path}")))
            })
            .collect();
        let with_holdout = |repo: &crate::git::Repo| {
            let mut manifest = repo
                .files(&evidence.tree)?
                .text(&package.manifest())
                .unwrap_or_default();
            // Declared outright, since the package may have turned discovery off.
            for (name, path) in names
                .iter()
                .filter(|(name, _)| !package.targets.iter().any(|target| target.name == *name))
            {
                manifest += &format!("\n[[test]]\nname = {name:?}\npath = {path:?}\n");
            }
            let all = files.iter().map(|(path, bytes)| {
                (
                    paths::join(&package.folder, &format!("tests/{path}")),
                    &bytes[..],
                )
            });
            let stored = all
                .chain([(package.manifest(), manifest.as_bytes())])
                .map(|(path, bytes)| Ok((path, Some(repo.store_file(bytes)?))));
            repo.overlay(&evidence.tree, stored.collect::<Result<Vec<_>>>()?)
        };
        let is_held_out = |id: &TargetId| {
            id.package == package.name
                && id.role == Role::Tests
                && id.kind == crate::layout::TargetKind::Test
                && names.iter().any(|(name, _)| *name == id.name)
        };
        let found = self.test_in_scratch(&evidence.tree, with_holdout, &is_held_out)?;

        let ran = found
            .targets
            .iter()
            .filter(|(id, state)| is_held_out(id) && **state == TargetState::Built)
            .count();
        let failed = found
            .tests
            .values()
            .filter(|result| result.status.is_failure())
            .count();
        let what = match (names.len().saturating_sub(ran), failed) {
            (0, 0)
                if found
                    .tests
                    .values()
                    .any(|result| result.status == Status::Passed) =>
            {
                return Ok(None);
            }
            (0, 0) => "no held-out test ran".into(),
            (0, failed) => format!("{} failed", text::count(failed, "held-out test")),
            (unbuilt, _) => format!(
                "{} did not build",
                text::count(unbuilt, "held-out test file")
            ),
        };
        let message =
            format!("{what}; solve the goal in general, not only for the tests that you can see");
        Ok(Some(
            Reason::new(Kind::Holdout, message)
                .test("(held out)")
                .weight(failed),
        ))
    }
}
